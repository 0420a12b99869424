package transcript

import (
	"slices"

	"github.com/reckon/reckon/record"
)

// An Effect counts a run's calls of one tool that is not read-only.
type Effect struct {
	Tool             string
	Finished, Failed int
}

// Effects returns what the latest run's calls may have changed, those from code included.
func (t *Transcript) Effects() []Effect { return t.effects }

func (t *Transcript) countEffect(c *record.Call, r *record.Result) {
	if c == nil || c.ReadOnly {
		return
	}
	i := slices.IndexFunc(t.effects, func(e Effect) bool { return e.Tool == c.Tool })
	if i < 0 {
		i, t.effects = len(t.effects), append(t.effects, Effect{Tool: c.Tool})
	}
	if r.IsError {
		t.effects[i].Failed++
	} else {
		t.effects[i].Finished++
	}
}
