package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/record"
)

// tellFacts tells the model whatever differs from what its history says: the
// agent's instructions and tools, the run's context, and the state of the tools.
// The prefix stays as recorded, since changing it would void all thinking and the cache.
func tellFacts(r *Run) []record.Entry {
	entries := r.agentChanges()
	allowed := ""
	if names := r.allowed(); names != nil {
		allowed = "For this request you may use only these tools: " + cmp.Or(strings.Join(names, ", "), "none") + "."
	}
	entries = r.tell(entries, record.Fact{Key: "allowed", Digest: catalog.Digest(allowed), Text: cmp.Or(allowed, "You may use all the tools again.")})
	entries = r.tell(entries, record.Fact{Key: "context", Digest: catalog.Digest(r.Context()), Text: r.Context()})
	schema := r.schemaInWords()
	entries = r.tell(entries, record.Fact{Key: "schema", Digest: catalog.Digest(schema), Text: cmp.Or(schema, "The JSON Schema that you were given for your answer no longer applies.")})
	if r.TellDate {
		today := "Today is " + r.Now().Format("Monday, 2 January 2006") + "."
		entries = r.tell(entries, record.Fact{Key: "date", Digest: catalog.Digest(today), Text: today})
	}
	for _, state := range r.States {
		entries = r.tell(entries, state)
	}
	return entries
}

// schemaInWords returns what the model is told of a typed answer whose schema the
// server does not enforce, or may ignore without a word. It is "" for any other answer.
func (r *Run) schemaInWords() string {
	q := r.Question()
	if q.Format == nil && q.Schema == nil || q.Format != nil && r.Allows(record.StructuredOutput) && r.Model().IsClaude() {
		return ""
	}
	return "Your final answer must be one JSON value that fits this JSON Schema, with no other text and no code fence:\n" + cmp.Or(string(q.Schema), string(q.Format))
}

// tell adds an entry for a fact, unless the history has it.
func (r *Run) tell(entries []record.Entry, fact record.Fact) []record.Entry {
	if r.Told(fact.Key).Digest == fact.Digest {
		return entries
	}
	told := fact // so that only a fact that is told is allocated
	told.AsUser = !r.Model().SystemMessages
	return append(entries, record.Entry{Fact: &told})
}

// agentChanges returns the entries that say how this agent differs from the one that began the conversation.
func (r *Run) agentChanges() (entries []record.Entry) {
	prefix, added := &r.Settings().Prefix, r.AddedTools()
	if r.Tools.Is(prefix) && len(added) == 0 && r.Told("tools").Digest+r.Told("system").Digest == "" {
		return nil
	}
	changes := r.Tools.Compare(prefix, added)
	entries = r.tell(r.tell(nil, changes.System), changes.Tools)

	// Where a message cannot add a tool, the only way to offer it is the
	// request's list, which costs the cache once. A deferred tool is no part of
	// the prefix, but needs a tool in that list that is not deferred.
	deferred := func(f record.Fact) bool { return gjson.GetBytes(f.Tool, "defer_loading").Bool() }
	byMessage := r.Platform.ToolChanges && r.Model().SystemMessages && r.Allows(record.InlineTools) &&
		(len(prefix.Tools) > 0 && r.Allows(record.DeferredTools) || !slices.ContainsFunc(changes.Added, deferred))
	for _, fact := range changes.Added {
		fact.Inline = byMessage && !deferred(fact)
		entries = r.tell(entries, fact)
	}
	if len(entries) > 0 && changes.Summary != "" {
		entries[0].Note = &record.Note{Topic: record.TopicTools, Text: changes.Summary}
	}
	if len(changes.Added) > 0 && !byMessage {
		entries = append(r.Unbind("a tool was added"), entries...)
	}
	return entries
}
