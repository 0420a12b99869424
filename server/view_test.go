package server

import (
	"context"
	"encoding/json"
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// painted returns each run's HTML as the page has it after a stream of scenes.
func painted(t *testing.T, stream string) map[int]string {
	runs, pieces := map[int]string{}, map[int]map[string]string{}
	for line := range strings.Lines(stream) {
		var s scene
		if data, ok := strings.CutPrefix(line, "data: "); !ok {
			continue
		} else if err := json.Unmarshal([]byte(data), &s); err != nil {
			t.Fatal(err)
		}
		before := pieces[s.Run]
		runs[s.Run], pieces[s.Run] = "", map[string]string{}
		for _, p := range s.Pieces {
			if p.HTML == "" {
				p.HTML = before[p.Key]
			}
			runs[s.Run], pieces[s.Run][p.Key] = runs[s.Run]+p.HTML, p.HTML
		}
	}
	return runs
}

func TestWatchingEndsLikeLookingBack(t *testing.T) {
	step := reckon.NewTool("step", "Steps.", func(context.Context, struct{ N int }) (string, error) { return "stepped", nil })
	script := reckon.NewTool("script", "Runs code.", func(ctx context.Context, _ struct{}) (string, error) {
		for range shownCalls + 50 {
			if _, err := reckon.ScopeOf(ctx).Call(ctx, "step", json.RawMessage(`{"N":0}`)); err != nil {
				return "", err
			}
		}
		return "ran", nil
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	model := reckontest.Config{FaultRate: 0.2, Seed: 3}.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		turn := reckontest.Reply(reckontest.Think("Next."), reckontest.Text("Going on."), reckontest.Call("step", struct{ N int }{r.Round}))
		switch r.Round {
		case 3:
			turn = reckontest.Reply(reckontest.Call("script", nil))
		case 7:
			turn = reckontest.Say("The **end**.")
		}
		return turn.Pace(5 * time.Millisecond)
	}))
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{step, script}, RetryDelay: 1, Retries: 50}})
	run := s.ask("first")
	watched := painted(t, s.get(run+"/view").is(http.StatusOK).body)
	s.post(run+"/messages", `{"question":"second"}`).is(http.StatusAccepted)
	later := painted(t, s.get(run+"/view?from=1").body)
	past := painted(t, s.get(run+"/view").body)

	if len(later) != 1 || watched[0] != past[0] || later[1] != past[1] {
		t.Errorf("watched:\n%.3000s\nlooking back:\n%.3000s", watched[0], past[0])
	}
	if strings.Count(past[0], "<strong>end</strong>") != 1 || !strings.Contains(past[0], "first 200 of its 250 calls") {
		t.Errorf("the run: %.3000s", past[0])
	}
}

func TestALongRunShowsItsLastRounds(t *testing.T) {
	s := serve(t, echo(t), options{})
	page := painted(t, s.get(s.record(shape{runs: 1, rounds: shownRounds + 50})+"/view").body)[0]
	if n := strings.Count(page, `id="round-`); n != shownRounds || !strings.Contains(page, "shown from round 51;") || !strings.Contains(page, "Answer 1.") {
		t.Errorf("%d rounds: %.1000s", n, page)
	}
}

func TestARunWithNoWordsSaysSo(t *testing.T) {
	model := reckontest.Start(t, reckontest.Reply(reckontest.Call("query", `{}`)), reckontest.Reply(), reckontest.Reply())
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{querier(t, 3)}}})
	page := painted(t, s.get("/v1/runs/"+s.converse("Well?")+"/view").body)[0]
	if !strings.Contains(page, "ended without an answer") || strings.Contains(page, "Copy the answer") {
		t.Errorf("the run: %s", page)
	}
}

func TestAQuestionIsEditedAsItWasAsked(t *testing.T) {
	const question = "Is 10.1.2.3 up?"
	s := serve(t, reckontest.Start(t, reckontest.Say("Yes.")), options{})
	id := s.converse(question)
	if page := painted(t, s.get("/v1/runs/"+id+"/view").body)[0]; !strings.Contains(page, `data-edit="`+question) || strings.Count(page, question) != 1 {
		t.Errorf("its owner has %s", page)
	}
	if page := s.as(bob).get("/v1/shared/" + s.arrange(id, `{"shared":true}`).Link + "/view").body; strings.Contains(page, question) {
		t.Errorf("the holder of a link has %s", page)
	}
}

// Without "interactive", the model would lose the tools that the page's other questions give it.
func TestAskingToGoOnIsInteractive(t *testing.T) {
	model, tool := busy(t)
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{tool}, MaxRounds: 1}})
	run := s.ask("q")
	s.await(run, reckon.MaxRounds)
	if page := html.UnescapeString(painted(t, s.get(run+"/view").body)[0]); !strings.Contains(page, `"interactive":true`) {
		t.Errorf("the run: %s", page)
	}
}
