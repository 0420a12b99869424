package transcript

import (
	"slices"

	"github.com/reckon/reckon/record"
)

// An Effect counts the calls of one tool that is not read-only.
type Effect struct {
	Tool             string
	Finished, Failed int
}

// Declined reports whether the latest run was declined, and more than its question may be
// to blame: its own rounds, or what earlier runs have left since the last answer. If so, it
// returns what the calls since that answer may have changed, those from code included.
func (t *Transcript) Declined() (effects []Effect, ok bool) {
	return t.unfinished.effects, t.ended == record.Refused && (t.answered || t.unfinished.from != t.start)
}

func (t *Transcript) countEffect(c *record.Call, r *record.Result) {
	if c == nil || c.ReadOnly {
		return
	}
	s := &t.unfinished
	i := slices.IndexFunc(s.effects, func(e Effect) bool { return e.Tool == c.Tool })
	if i < 0 {
		i, s.effects = len(s.effects), append(s.effects, Effect{Tool: c.Tool})
	}
	if r.IsError {
		s.effects[i].Failed++
	} else {
		s.effects[i].Finished++
	}
}
