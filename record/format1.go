package record

import (
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/reckon/reckon/claude"
)

// lenient takes any JSON that encoding/json takes, and keeps raw values byte for byte.
var lenient = jsonv2.JoinOptions(jsonv1.FormatDurationAsNano(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// UnmarshalJSON reads an entry of any format, wherever it was stored.
func (e *Entry) UnmarshalJSON(data []byte) error {
	type fields Entry // without this method
	var stored struct {
		fields
		Note *note1 `json:"note"`
	}
	if err := jsonv2.Unmarshal(data, &stored, lenient); err != nil {
		return err
	}
	*e = Entry(stored.fields)
	if stored.Note != nil {
		if e.Kind() == "" {
			stored.Note.upgrade(e)
		}
		e.Note = &stored.Note.Note
	}
	return nil
}

// A note1 is a note of format 1, whose topic also said how the run changed.
type note1 struct {
	Note
	Say      string           `json:"say"`
	Steer    string           `json:"steer"`
	AsUser   bool             `json:"as_user"`
	Model    string           `json:"model"`
	Thinking *claude.Thinking `json:"thinking"`
	Effort   claude.Effort    `json:"effort"`
	Subagent string           `json:"subagent"`
	Call     string           `json:"call"`
	Worst    *Spend           `json:"worst"`
	Spend    *Spend           `json:"spend"`
}

// upgrade gives e the type that makes the same change, with the same words for the model.
func (n *note1) upgrade(e *Entry) {
	switch n.Topic {
	case TopicDepth:
		e.Depth = &Depth{Model: n.Model, Thinking: n.Thinking, Effort: n.Effort, Say: n.Say}
	case TopicPlan, TopicGoOn, TopicLastRound, TopicCutCall, TopicStuck, TopicSilent, TopicTools:
		e.Prompt = &Prompt{Reason: Reason(n.Topic), Text: n.Say + n.Steer, Instruction: n.Steer != "", AsUser: n.AsUser}
	case TopicUnbind, TopicStrip, TopicStripMedia, TopicContainer, TopicOverflow, TopicOwnSummary, TopicDropRound:
		e.Repair = &Repair{Kind: n.Topic, Say: n.Say}
	case TopicCompacted:
		e.Summary = &Summary{Say: n.Say, Thinking: n.Thinking}
	case TopicSubagent:
		e.Subagent = &Subagent{ID: n.Subagent, Call: n.Call, Worst: n.Worst, Spend: n.Spend}
	}
}
