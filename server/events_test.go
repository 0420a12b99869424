package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestReconnectGetsWholeBlocks(t *testing.T) {
	model, gate := held(t)
	s := serve(t, model, options{})
	run := s.ask("q")
	last := s.untilDelta(run)
	again, late := s.with("Last-Event-ID", strconv.Itoa(last)).events(run), s.events(run)
	close(gate)

	var kinds []reckon.EventKind
	for e := range again {
		if kinds = append(kinds, e.Kind); e.Reply != nil && e.Reply.Parts[0].Text != "First half. " {
			t.Errorf("reply: %+v", e.Reply)
		}
	}
	if !slices.Equal(kinds, []reckon.EventKind{reckon.EventReply, reckon.EventEnd}) {
		t.Errorf("after a reconnect: %q", kinds)
	}
	var text strings.Builder
	for e := range late {
		if e.Kind == reckon.EventText {
			text.WriteString(e.Text)
		}
	}
	if whole := "First half. Second half."; text.Len() < len("First half. ") || !strings.HasPrefix(whole, text.String()) {
		t.Errorf("a client that came late got %q", text.String())
	}
}

func TestStreamResumesFromEveryPlace(t *testing.T) {
	s := serve(t, reading(t, "read"), options{equip: reader})
	run := s.upload("/v1/runs", "one", "a.csv", "1").run()
	s.await(run, reckon.Done)
	s.post(run+"/messages", `{"question":"two"}`).is(http.StatusAccepted)
	s.await(run, reckon.Done)
	all := slices.Collect(s.events(run))
	whole := s.get(run + "/events").body
	for i, e := range all[:len(all)-1] {
		_, rest, _ := strings.Cut(whole, "id: "+strconv.Itoa(all[i+1].Seq)+"\n")
		if got := s.with("Last-Event-ID", strconv.Itoa(e.Seq)).get(run + "/events").body; got != "id: "+strconv.Itoa(all[i+1].Seq)+"\n"+rest {
			t.Errorf("after %d: %s", e.Seq, got)
		}
	}
	end := all[len(all)-1].Seq
	s.with("Last-Event-ID", strconv.Itoa(end)).get(run + "/events").is(http.StatusNoContent)
	for _, id := range []string{strconv.Itoa(end + 1), "-1", "x"} {
		s.with("Last-Event-ID", id).get(run+"/events").is(http.StatusBadRequest, "Last-Event-ID")
	}
}

func TestDeltasAddUpToTheirReply(t *testing.T) {
	gate := make(chan struct{})
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Text("This attempt is lost.").Midway(reckontest.Cut())).Before(reckontest.Wait(gate)),
		reckontest.Reply(reckontest.Think("Hm."), reckontest.Text(strings.Repeat("Many words.\n\n", 50))),
	)
	s := serve(t, model, options{agent: reckon.Config{RetryDelay: 1}})
	events := s.events(s.ask("q"))
	close(gate)
	var text string
	replies := 0
	for e := range events {
		switch e.Kind {
		case reckon.EventText:
			text += e.Text
		case reckon.EventDiscard:
			text = ""
		case reckon.EventReply: // the whole may overtake the last deltas
			if replies++; !strings.HasPrefix(e.Reply.Parts[len(e.Reply.Parts)-1].Text, text) {
				t.Errorf("deltas: %q", text)
			}
		}
	}
	if replies != 1 {
		t.Errorf("%d replies", replies)
	}
}

// stuck is a client that takes nothing until it is let go.
type stuck struct {
	http.ResponseWriter
	writing, free chan struct{}
}

func (w stuck) Write([]byte) (int, error) {
	close(w.writing)
	<-w.free
	return 0, http.ErrHandlerTimeout
}

func TestStuckClientDoesNotStallTheRun(t *testing.T) {
	gate := make(chan struct{})
	model := reckontest.Start(t, reckontest.Reply(reckontest.Wait(gate), reckontest.Text(strings.Repeat("word ", 2000))))
	s := serve(t, model, options{})
	run := s.ask("q")
	w := stuck{httptest.NewRecorder(), make(chan struct{}), make(chan struct{})}
	r := httptest.NewRequest(http.MethodGet, s.url+run+"/events", nil)
	r.Header.Set("Authorization", "Bearer "+ada)
	go s.ServeHTTP(w, r)
	<-w.writing
	s.send("GET", run+"/events", nil).Body.Close() // and one vanishes
	close(gate)
	s.await(run, reckon.Done)
	close(w.free)
	eventually(t, "the feed is dropped", func() bool {
		s.feeds.mu.Lock()
		defer s.feeds.mu.Unlock()
		return len(s.feeds.byID) == 0
	})
}

func TestDeltasAreEncodedAsEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := news{kind: reckon.EventThinking, round: rapid.IntRange(1, 999).Draw(t, "round"), text: "\n\n" + rapid.String().Draw(t, "text")}
		var w eventWriter
		w.live(n)
		var got reckon.Event
		data := strings.TrimSuffix(strings.TrimPrefix(string(w.out), "event: thinking\ndata: "), "\n\n")
		if err := json.Unmarshal([]byte(data), &got); err != nil || strings.ContainsAny(data, "\r\n") || got != (reckon.Event{Kind: n.kind, Round: n.round, Text: n.text}) {
			t.Fatalf("%q: %v", w.out, err)
		}
	})
}
