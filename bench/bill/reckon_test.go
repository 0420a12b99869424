package bill

import (
	"context"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	rt "github.com/reckon/reckon/reckontest"
)

// withReckon raises the limits that the long run would reach. It turns threads on, as they are on
// Anthropic's own API. Tuned, it keeps a chat warm and maps the extractions, as `reckon chat` and `reckon map` do.
func withReckon(t *testing.T, srv *rt.Server, j *job, m mode) (finished int) {
	cfg := reckon.Config{
		Model: j.Model, System: j.System, BaseURL: srv.URL, APIKey: "dummy", HTTPClient: srv.Client(),
		Threads: new(true), MaxRounds: 1000, MaxCost: 1000, CompactAt: -1,
	}
	if j.Result != "" {
		cfg.Tools = []reckon.Tool{reckon.NewTool("lookup", lookupDescription, func(_ context.Context, in lookupInput) (string, error) {
			return in.Key + j.Result, nil
		})}
	}
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	if j.Typed && m != plain {
		return inBulk(t, agent, j, m)
	}
	return each(0, j.Runs, j.AtOnce, func(run int) bool {
		if j.Typed {
			answer, _, err := reckon.Ask[invoice](t.Context(), agent, j.question(run, 0))
			return err == nil && answer.Vendor == "Acme"
		}
		conv := agent.NewConversation()
		wait := func(pause time.Duration) {
			if m == tuned && pause > 0 {
				defer conv.KeepWarm(t.Context())()
			}
			time.Sleep(pause)
		}
		defer wait(j.lingers)
		for turn := 0; ; turn++ {
			result, _ := conv.Run(t.Context(), j.question(run, turn))
			if right := result.Status == reckon.Done && result.Answer == j.Answer; !right || turn == len(j.Pauses) {
				return right
			}
			wait(j.Pauses[turn])
		}
	})
}

func inBulk(t *testing.T, agent *reckon.Agent, j *job, m mode) (finished int) {
	items := make([]bulk.Item, j.Runs)
	for run := range items {
		items[run].Question = j.question(run, 0)
	}
	answers, _, err := bulk.MapAs[invoice](t.Context(), agent, bulk.Job{MaxCost: 1e5, Parallel: j.AtOnce, Batch: m == batched}, items)
	if err != nil {
		t.Error(err)
	}
	for _, answer := range answers {
		if answer.Vendor == "Acme" {
			finished++
		}
	}
	return finished
}
