package reckon

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// noteChangedTools tells the model and the user how this agent differs from the
// one that began the conversation, and reports whether it had to. The prefix
// stays as recorded, since changing it would void all thinking and the cache.
func (r *run) noteChangedTools() bool {
	s := r.state
	if r.compared && s.digest == r.digest || s.settings == r.tools.settings {
		return false
	}
	forUser, forModel := differences(&s.settings.Prefix, &r.tools.settings.Prefix)
	if r.compared, r.digest = true, ""; len(forUser) > 0 {
		r.digest = fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(slices.Concat(forUser, forModel), "\n"))))
	}
	if r.digest == s.digest {
		return false
	}
	n := record.Note{Topic: record.TopicTools, Digest: r.digest}
	if r.digest == "" {
		n.Say = "The tools and instructions are again those that this conversation began with."
	} else {
		n.Text = "the agent has changed since this conversation began: " + strings.Join(forUser, "; ")
		n.Say = strings.Join(forModel, "\n\n")
	}
	r.note(n)
	return true
}

func differences(then, now *claude.Prefix) (forUser, forModel []string) {
	current := map[string]json.RawMessage{}
	for _, t := range slices.Concat(now.Tools, now.Deferred) {
		current[toolName(t)] = t
	}
	for _, old := range slices.Concat(then.Tools, then.Deferred) {
		name := toolName(old)
		switch t, ok := current[name]; {
		case !ok:
			forUser = append(forUser, name+" is gone")
			forModel = append(forModel, "The tool "+name+" is no longer available.")
		case !sameJSON(old, t):
			forUser = append(forUser, name+" has changed")
			forModel = append(forModel, "The tool "+name+" has changed. Its definition is now: "+string(t))
		}
		delete(current, name)
	}
	for _, t := range slices.Concat(now.Tools, now.Deferred) {
		if name := toolName(t); current[name] != nil {
			forUser = append(forUser, name+" is new, and needs a new conversation")
		}
	}
	if system := gjson.GetBytes(now.System, "text").Str; system != gjson.GetBytes(then.System, "text").Str {
		forUser = append(forUser, "the system prompt has changed")
		if system != "" {
			forModel = append(forModel, "Your instructions have changed. They are now:\n"+system)
		}
	}
	return forUser, forModel
}

// sameJSON reports whether a and b differ at most in spacing and escapes.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return x.Format() == nil && y.Format() == nil && bytes.Equal(x, y)
}
