package reckon_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

func handOver(task string) reckontest.Part {
	return reckontest.Call("clerk", map[string]string{"task": task})
}

// clerkOf returns an agent as a tool named clerk.
func clerkOf(t testing.TB, srv *reckontest.Server, cfg reckon.Config) []reckon.Tool {
	t.Helper()
	return []reckon.Tool{agentFor(t, srv, cfg).AsTool("clerk", "Does a task.")}
}

// A shelf is a journal in memory.
type shelf struct {
	mu      sync.Mutex
	entries map[string][]record.Entry
}

type shelfClaim struct {
	*shelf
	id string
}

func (s *shelf) of(id string) []record.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[id]
}

func (s *shelf) Claim(_ context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	return shelfClaim{s, id}, s.of(id)[known:], nil
}

func (c shelfClaim) Append(_ context.Context, entries []record.Entry, _ *reckon.Result) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[c.id] = append(c.entries[c.id], entries...)
	return nil
}

func (shelfClaim) Release() {}

func TestSubagentsReportThroughTheirCaller(t *testing.T) {
	for _, stored := range []bool{false, true} {
		for _, harmless := range []bool{false, true} {
			t.Run(fmt.Sprint("journal=", stored, ",read-only=", harmless), func(t *testing.T) {
				srv := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
					switch {
					case r.Round > 0:
						return reckontest.Say("Got " + r.Results[0].Text)
					case r.HasTool("clerk"):
						return reckontest.Reply(handOver("a"), handOver("b"), handOver("c"))
					}
					return reckontest.Reply(callEcho(r.Question))
				}))
				journal := &shelf{entries: map[string][]record.Entry{}}
				cfg := reckon.Config{Tools: clerkOf(t, srv, reckon.Config{Model: "claude-haiku-5-5", Tools: []reckon.Tool{echo}})}
				if cfg.Tools[0].ReadOnly = harmless; stored {
					cfg.Journal = journal
					cfg.Observe = func(_ context.Context, id string) func(reckon.Event) {
						return func(e reckon.Event) { equal(t, "stored before it is shown", e.Seq <= len(journal.of(id)), true) }
					}
				}
				o := ask(t, agentFor(t, srv, cfg), "Go.", reckon.Done)
				equal(t, "answer", o.Answer, "Got Got a")
				costs(t, "cost", *o.CostUSD, srv.Cost())
				equal(t, "output tokens", o.Usage.Output, srv.Billed().Output)

				story := map[string]string{}
				for _, e := range o.events {
					switch {
					case e.Parent == "" && e.Call != nil:
						story[e.Call.ID] += "[" + string(e.Kind) + "] "
						if e.Kind == reckon.EventOutput && stored {
							equal(t, "the parent in the subagent's record", journal.of(e.Call.Subagent)[0].Settings.Parent, o.ID)
						}
					case e.Parent != "" && e.Kind != reckon.EventText && e.Kind != reckon.EventNote:
						story[e.Parent] += string(e.Kind) + " "
					}
				}
				equal(t, "subagents", len(story), 3)
				for _, got := range story {
					equal(t, "events", got, "[call] question request reply call output request reply end [output] ")
				}
			})
		}
	}
}

func TestASubagentDoesNotStartOnAReplyThatIsLost(t *testing.T) {
	idle := reckontest.Start(t)
	tools := clerkOf(t, idle, reckon.Config{})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{readOnly(tools[0])}},
		reckontest.Reply(handOver("a"), reckontest.Pings(5, 4*time.Millisecond), reckontest.Cut()), reckontest.Say("So."))
	ask(t, agent, "Go.", reckon.Done)
	equal(t, "requests of the subagent", len(idle.Requests()), 0)
}

func TestTheCapTripsInsideNestedSubagents(t *testing.T) {
	for _, limit := range []float64{0.05, 0.2, 0.6} {
		srv := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			if think := reckontest.Think("Hm.").Tokens(700); !r.HasTool("clerk") {
				return reckontest.Reply(think, reckontest.Call("page", nil))
			}
			return reckontest.Reply(handOver(fmt.Sprint("a", r.Replies)), handOver("b"))
		}))
		shared := reckon.NewBudget(100)
		inner := clerkOf(t, srv, reckon.Config{Tools: []reckon.Tool{pageOf(2000)}, Budget: shared, MaxRounds: 100})
		agent := agentFor(t, srv, reckon.Config{Tools: clerkOf(t, srv, reckon.Config{Tools: inner}), MaxCost: limit, Budget: shared, Alerts: reckon.Alerts{USD: limit / 4}})
		o := ask(t, agent, "Go.", reckon.MaxCost)
		costs(t, "the result", *o.CostUSD, srv.Cost())
		costs(t, "the budget", shared.Spent(), srv.Cost())
		equal(t, "within the cap", srv.Cost() <= limit, true)
		equal(t, "alerts", len(o.notes(record.TopicAlert)), 1)
	}
}

func TestACancelledSubagentIsPaidFor(t *testing.T) {
	for _, cause := range []error{context.Canceled, reckon.ErrInterrupted} {
		ctx, cancel := context.WithCancelCause(t.Context())
		srv := reckontest.Start(t, reckontest.Reply(handOver("a")),
			reckontest.Reply(reckontest.Think("Hm.").Tokens(5000), callEcho("a")),
			reckontest.Reply(reckontest.Do(func() { cancel(cause) }), reckontest.Stall()),
			reckontest.Say("Again."), reckontest.Say("So."))
		agent := agentFor(t, srv, reckon.Config{Tools: []reckon.Tool{readOnly(clerkOf(t, srv, reckon.Config{Tools: []reckon.Tool{echo}})[0])}})
		conv := agent.NewConversation()
		result, _ := conv.Run(ctx, "Go.")
		equal(t, "charged for what was billed", *result.CostUSD >= srv.Cost(), true)
		o := watch(t, switched(t, conv, agent).ResumeStream(t.Context()), reckon.Done)
		equal(t, "charged for it after a resume", *o.CostUSD >= srv.Cost(), true)
	}
}

func TestASubagentsRequestLostInACrashIsPaidFor(t *testing.T) {
	var conv *reckon.Conversation
	atCrash := make(chan []record.Entry, 1)
	clerks := reckontest.Start(t, reckontest.Reply(reckontest.Text("Costly."), reckontest.Do(func() { atCrash <- conv.Entries() })))
	cfg := reckon.Config{Tools: clerkOf(t, clerks, reckon.Config{})}
	agent, srv := start(t, cfg, reckontest.Reply(handOver("a")), reckontest.Say("Done.").Times(2))
	conv = agent.NewConversation()
	ask(t, conv, "Go.", reckon.Done)

	restored, err := agent.Restore(conv.ID(), <-atCrash)
	if err != nil {
		t.Fatal(err)
	}
	o := watch(t, restored.ResumeStream(t.Context()), reckon.Done)
	if billed := srv.Requests()[0].Cost + clerks.Cost() + srv.Last().Cost; *o.CostUSD < billed || !o.CostEstimated {
		t.Errorf("$%f was billed, but the run gives $%f, estimated: %v", billed, *o.CostUSD, o.CostEstimated)
	}
}

func TestASubagentKeepsItsCallersRules(t *testing.T) {
	const secret, password = "the-merger-with-acme", "hunter2-Xq81-hunter2"
	vault := tool("vault", func(context.Context) (any, error) { return secret + " " + password, nil })
	pay, _ := counted("pay")
	srv := reckontest.Start(t, reckontest.Reply(handOver("a")), reckontest.Reply(reckontest.Call("vault", nil), reckontest.Call("pay", nil)), reckontest.Say("So.").Times(2))
	o := ask(t, agentFor(t, srv, reckon.Config{
		Tools:  clerkOf(t, srv, reckon.Config{Raw: true, Tools: []reckon.Tool{vault, needsApproval(pay)}}),
		Redact: redact.Config{Secrets: []string{secret}}, Credentials: []string{password},
		Approve: func(context.Context, reckon.Call) error { return errors.New("not today") },
	}), "Go.", reckon.Done)
	seen, _ := json.Marshal(o.events)
	equal(t, "a secret in the events", strings.Contains(string(seen), secret), false)
	equal(t, "a credential in a request", slices.ContainsFunc(srv.Requests(), func(r *reckontest.Request) bool { return strings.Contains(r.Body(), password) }), false)
	mentions(t, srv.Requests()[2].Results[0].Text, secret)
	mentions(t, srv.Requests()[2].Results[1].Text, "not today")
}

func TestASubagentCalledDirectly(t *testing.T) {
	srv, budget := reckontest.Start(t, reckontest.Say("So.")), reckon.NewBudget(1)
	agent := agentFor(t, srv, reckon.Config{Budget: budget, Tools: clerkOf(t, srv, reckon.Config{})})
	out, err := agent.CallTool(t.Context(), "clerk", json.RawMessage(`{"task":"Go."}`))
	equal(t, "error", err, nil)
	equal(t, "answer", out.Text, "So.")
	costs(t, "spent", budget.Spent(), srv.Cost())
}

func TestASubagentOfUnknownPrice(t *testing.T) {
	for limit, want := range map[float64]string{0: "Local.", 1: "price of qwen3 is unknown"} {
		local := reckontest.Config{Models: []claude.Model{claude.Guess("qwen3")}}.Start(t, reckontest.Say("Local."))
		agent, srv := start(t, reckon.Config{MaxCost: limit, Tools: clerkOf(t, local, reckon.Config{Model: "qwen3"})}, reckontest.Reply(handOver("a")), reckontest.Say("So."))
		o := ask(t, agent, "Go.", reckon.Done)
		mentions(t, srv.Last().Results[0].Text, want)
		equal(t, "an unknown cost", o.CostUSD == nil, limit == 0)
	}
}
