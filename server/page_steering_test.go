package server

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestPagePlansSteersAnswersAndBranches(t *testing.T) {
	t.Parallel()
	gate := make(chan struct{})
	model := reckontest.Start(t,
		reckontest.Say("1. Guess."),
		reckontest.Say("1. Ask.\n2. Add up."),
		reckontest.Reply(reckontest.Call("ask_user", `{"question":"Is revenue net or gross?","options":["Net","Gross"]}`)),
		reckontest.Reply(reckontest.Text("In euros. "), reckontest.Wait(gate)),
		reckontest.Say("In dollars."),
		reckontest.Say("Costs are low."),
	)
	s := serve(t, model, options{agent: reckon.Config{Plan: true}, asking: []reckon.Tool{asker}})
	p := openTab(t)
	p.opens(s)
	p.asks("Revenue?")
	p.presses("button", "Reject")
	p.shows(".stop", "The plan was rejected")

	p.tabsTo("#depth", "")
	p.types("d")
	p.clicks("#question", "")
	p.asks("Revenue, with care?")
	p.tabsTo(".approval textarea", "Add up")
	p.types(kb.ArrowDown + kb.End + " Round it.")
	p.audits("plan")
	p.presses("button", "Accept")
	p.shows(".approval", "net or gross?")
	p.shows(".note", "The plan was approved by ada.")
	p.audits("question")
	p.tabsTo(".approval input", "")
	p.types("Net of returns" + kb.Enter)

	p.shows(".draft", "In euros.")
	p.asks("Use dollars.")
	p.shows(".waiting .added", "Use dollars.")
	close(gate)
	p.shows(".answer", "In dollars.")
	p.shows(".head .added", "Use dollars.")
	p.lacks(".waiting .added", "")
	p.lacks("[data-rerun]", "")
	p.audits("steered")
	for _, said := range []string{"Add up. Round it.", "Net of returns", "Use dollars.", `"effort":"high"`} {
		if !strings.Contains(model.Last().Body(), said) {
			t.Errorf("the model did not get %s", said)
		}
	}

	p.tabsTo("#plan", "")
	p.types(" ")
	p.presses("[data-run='1'] [data-edit]", "")
	p.holds("#edited", "Revenue, with care?")
	p.types(kb.End + strings.Repeat(kb.Backspace, 19) + "Costs?")
	p.audits("editing")
	p.types(kb.Enter)
	p.shows(".answer", "Costs are low.")
	p.shows(".question", "Revenue?")
	p.lacks(".question", "with care")
	p.shows("[data-run='0'] .bill", "Taken over by this branch")
	p.shows("[data-run='1'] .bill", "tokens in")
	if titles, _ := s.titles(""); titles != "Costs?; Revenue?; " {
		t.Errorf("the conversations: %s", titles)
	}
}

func TestPageTakesWhatIsTypedWhileARunWaits(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Call("ask_user", `{"question":"Whom shall I pay?","options":["Ada","Eve"]}`)),
		reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`)),
		reckontest.Say("Paid."),
	)
	p := openTab(t)
	p.opens(serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{payer(new(atomic.Int32))}}, asking: []reckon.Tool{asker}}))
	p.asks("Pay up")
	p.shows(".call", "awaiting an answer")
	p.shows(`#question[placeholder="Answer its question"]`, "")
	p.asks("Eve, please")
	p.shows(".approval", "Allow pay")
	p.holds("#question", "")
	if got := model.Last().Results; len(got) != 1 || !strings.Contains(got[0].Text, "Eve, please") {
		t.Errorf("the model's question got %+v", got)
	}

	p.asks("Leave out tax.") // this approves nothing
	p.shows(".waiting .added", "once you have decidedLeave out tax.")
	p.clicks("button", "Approve")
	p.shows(".answer", "Paid.")
	if !strings.Contains(model.Last().Body(), "Leave out tax.") {
		t.Error("the model did not get the message")
	}
}

func TestPageAtTheDailyCap(t *testing.T) {
	t.Parallel()
	var days atomic.Int64
	now := func() time.Time { return time.Date(2027, 1, 2+int(days.Load()), 12, 0, 0, 0, time.UTC) }
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		switch {
		case days.Load() > 0:
			return reckontest.Say("Unpaid.")
		case strings.Contains(r.Question, "Pay"):
			return reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`))
		}
		return reckontest.Say(strings.Repeat("Dear words. ", 200))
	}))
	s := serve(t, model, options{Config: Config{Tokens: []Token{{"ada", ada, 0.1}}}, agent: reckon.Config{Now: now, Tools: []reckon.Tool{payer(new(atomic.Int32))}}})
	s.await(s.ask("Pay"), reckon.AwaitingApproval)
	for a := s.post("/v1/runs", `{"question":"Spend"}`); a.StatusCode == http.StatusAccepted; a = s.post("/v1/runs", `{"question":"Spend"}`) {
		run := a.run()
		if s.get(run + "/events"); parse[reckon.Result](s.get(run)).Rounds == 0 {
			t.Fatalf("a run was accepted that could not begin: %s", s.get(run).body)
		}
	}
	before, _ := s.titles("")

	p := openTab(t)
	p.opens(s)
	p.asks("One more")
	p.shows("#problem", "The daily cap is spent")
	p.holds("#question", "One more")
	p.audits("cap-spent")
	if after, _ := s.titles(""); after != before {
		t.Errorf("a dead run was recorded: %s", after)
	}
	p.clicks("#conversations a", "Pay")
	p.clicks("button", "Deny")
	p.shows(".stop", "Stopped at the daily cap")
	p.shows(".call", "denied")
	p.lacks(".work", "failed")
	p.clicks("button", "Go on")
	p.shows("#problem", "The daily cap is spent")
	p.audits("cap-stopped")
	days.Add(1)
	p.clicks("button", "Go on")
	p.shows(".answer", "Unpaid.")
}

func TestPageSaysThatItWaitsForTheModel(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	model := reckontest.Start(t, reckontest.Script(func(*reckontest.Request) reckontest.Turn {
		if up.Load() {
			return reckontest.Say("Back.")
		}
		return reckontest.Fail(529, "Overloaded").RetryAfter(3 * time.Second)
	}))
	p := openTab(t)
	p.opens(serve(t, model, options{}))
	p.asks("Anybody there?")
	p.shows(".working", "Waiting for the model: Overloaded. Next try in")
	p.audits("waiting")
	up.Store(true)
	p.shows(".answer", "Back.")
}

func TestPageSaysAtMostOfACeiling(t *testing.T) {
	t.Parallel()
	s := serve(t, reckontest.Start(t, reckontest.Reply(reckontest.Text("Half"), reckontest.Cut()), reckontest.Say("Whole.")), options{})
	p := openTab(t)
	p.opens(s)
	p.asks("Why?")
	p.shows(".bill", "at most $")
	p.shows(".bill", "confirmed")
	p.shows("#spent", "at most $")
	p.shows(".about", "at most $")
}
