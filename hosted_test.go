package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

var (
	hostedScript = reckontest.Code("print(await page({}))")
	hostedCall   = reckontest.CodeCall("page", nil)
	hostedEnd    = reckontest.Reply(reckontest.CodeResult("7"), reckontest.Text("Seven."))
)

func TestHostedCodeCallsTools(t *testing.T) {
	dir := t.TempDir()
	agent, srv := start(t, reckon.Config{
		HostedCode: true, MaxRounds: 2, System: longSystem, Tools: []reckon.Tool{pageOf(200_000)},
		OutDir: func(id string) string { return filepath.Join(dir, id) },
	},
		reckontest.Reply(reckontest.Think("Hm."), hostedScript, hostedCall, hostedCall),
		reckontest.Reply(hostedCall).Times(5),
		reckontest.Reply(reckontest.CodeResult("7", reckontest.File{Name: "../../rolls.csv", Data: []byte("3,4")}), reckontest.Text("Seven.")),
		reckontest.Say("Still seven."))
	conv := agent.NewConversation()
	o := ask(t, conv, "Roll.", reckon.Done)
	equal(t, "answer", o.Answer, "Seven.")
	equal(t, "rounds", o.Rounds, 2)
	equal(t, "calls", o.ToolCalls, 7)
	equal(t, "misses and summaries", len(o.notes(record.TopicCacheMiss))+len(o.notes(record.TopicCompacted)), 0)
	costs(t, "cost", *o.CostUSD, srv.Cost())

	sent := generated(srv)
	equal(t, "allowed_callers", sent[0].Field(`tools.#(name=="page").allowed_callers`), `["direct","code_execution_20260120"]`)
	for _, r := range sent[1:] {
		equal(t, "a whole result", len(r.Results[0].Text), 200_001)
	}
	equal(t, "files", strings.Join(o.Files, " "), filepath.Join(dir, o.ID, "rolls.csv"))
	saved, _ := os.ReadFile(o.Files[0])
	equal(t, "the file", string(saved), "3,4")

	ask(t, conv, "Again?", reckon.Done)
	equal(t, "the container for the next question", srv.Last().Container, sent[1].Container)
}

func TestHostedCallersAreEnforced(t *testing.T) {
	direct, code := echo, pageOf(0)
	direct.Callers, code.Callers = reckon.DirectOnly, reckon.CodeOnly
	agent, srv := start(t, reckon.Config{HostedCode: true, Tools: []reckon.Tool{direct, code}},
		reckontest.Reply(reckontest.Call("page", nil)), reckontest.Reply(hostedScript, reckontest.CodeCall("echo", words{"a"})), hostedEnd)
	equal(t, "errors", ask(t, agent, "Roll.", reckon.Done).ToolErrors, 2)
	sent := srv.Requests()
	equal(t, "allowed_callers", sent[0].Field("tools.#.allowed_callers"), `[["code_execution_20260120"]]`)
	mentions(t, sent[1].Results[0].Text, "only from code")
	mentions(t, sent[2].Results[0].Text, "call it directly")
}

func TestHostedCodeCannotRunForEver(t *testing.T) {
	t.Run("one script", func(t *testing.T) {
		agent, _ := start(t, reckon.Config{HostedCode: true, MaxCodeCalls: 5, Tools: []reckon.Tool{pageOf(0)}},
			reckontest.Reply(hostedScript, hostedCall), reckontest.Rounds(reckontest.Reply(hostedCall)))
		o := ask(t, agent, "Roll.", reckon.MaxRounds)
		equal(t, "calls that ran", o.ToolCalls-o.ToolErrors, 5)
	})
	t.Run("script after script", func(t *testing.T) {
		agent, srv := start(t, reckon.Config{HostedCode: true, MaxRounds: 3, Tools: []reckon.Tool{pageOf(0)}},
			reckontest.Reply(hostedScript, hostedCall), reckontest.Reply(reckontest.CodeResult("7"), hostedScript, hostedCall).Times(4), hostedEnd)
		conv := agent.NewConversation()
		equal(t, "rounds", ask(t, conv, "Roll.", reckon.MaxRounds).Rounds, 5)
		watch(t, switched(t, conv, agentFor(t, srv, reckon.Config{HostedCode: true, Tools: []reckon.Tool{pageOf(0)}})).ResumeStream(t.Context()), reckon.Done)
	})
}

// The stand-in refuses any text that follows the results for a pending server call.
func TestSteeringWaitsForThePendingServerCall(t *testing.T) {
	wrong := reckontest.Call("ecko", nil)
	agent, srv := start(t, reckon.Config{HostedCode: true, Thinking: byName, CompactAt: 100_000, Tools: []reckon.Tool{pageOf(0)}},
		reckontest.Reply(wrong).Times(2), reckontest.Reply(wrong, hostedScript, hostedCall),
		reckontest.Reply(reckontest.CodeResult("7"), wrong), reckontest.Reply(wrong).Times(9))
	ask(t, agent, "quick", reckon.Stuck)
	equal(t, "text beside the results", srv.Requests()[3].Note, "")
	mentions(t, srv.Last().Note, "no progress")

	same := reckontest.Reply(callEcho("a"))
	agent, srv = start(t, reckon.Config{HostedCode: true, Tools: []reckon.Tool{echo}},
		same.Times(2), reckontest.Reply(callEcho("a"), hostedScript), reckontest.Reply(reckontest.CodeResult("7"), callEcho("a")), same)
	ask(t, agent, "Go.", reckon.Stuck)
	mentions(t, srv.Last().Note, "no progress")
}

func TestAnExpiredContainerIsReplaced(t *testing.T) {
	pay, _ := counted("pay")
	agent, srv := start(t, reckon.Config{HostedCode: true, Tools: []reckon.Tool{needsApproval(pay)}},
		reckontest.Reply(reckontest.Think("Hm."), hostedScript, reckontest.CodeCall("pay", nil)),
		reckontest.Reply(hostedScript, reckontest.CodeResult("7"), reckontest.Text("Seven.")), reckontest.Say("Eight."))
	conv := agent.NewConversation()
	o := ask(t, conv, "Pay.", reckon.AwaitingApproval)
	srv.Advance(72 * time.Hour)
	if err := conv.Approve(t.Context(), o.Pending[0].ID); err != nil {
		t.Fatal(err)
	}
	o = watch(t, conv.ResumeStream(t.Context()), reckon.Done)
	equal(t, "requests, of which three fail", len(generated(srv)), 5)
	equal(t, "container", srv.Last().Container, "")
	mentions(t, srv.Last().Note, "variables and files are gone", "pay({}): finished")
	mentions(t, strings.Join(o.notes(record.TopicContainer), ""), "container is gone")

	srv.Advance(72 * time.Hour) // with no call pending
	equal(t, "answer", ask(t, conv, "And now?", reckon.Done).Answer, "Eight.")
	mentions(t, srv.Last().Note, "And now?", "variables and files are gone")
}

func TestImagesPileUp(t *testing.T) {
	strip := func(width int) reckon.Attachment { return picture(t, "png", width, 4, false) }
	charts := tool("charts", func(ctx context.Context) (any, error) {
		n := reckon.ScopeOf(ctx).Earlier
		return reckon.Output{Attachments: append(slices.Repeat([]reckon.Attachment{strip(10 + n)}, 9), strip(2400))}, nil
	})
	draw := reckontest.Reply(reckontest.Think("Hm."), reckontest.Call("charts", nil))
	cfg := reckon.Config{Model: "claude-haiku-4-5", Tools: []reckon.Tool{charts}}

	t.Run("past the limits on size and number", func(t *testing.T) {
		drawn := 0
		agent, srv := start(t, cfg, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			if drawn++; drawn > 14 || strings.Contains(r.Note, "your summary") {
				return reckontest.Say("So.")
			}
			return draw
		}))
		equal(t, "summaries", len(ask(t, agent, "Draw.", reckon.Done).notes(record.TopicCompacted)), 1)
		equal(t, "images in a result", srv.Last().Results[0].Images, 10)
	})
	t.Run("and one is refused all the same", func(t *testing.T) {
		agent, srv := start(t, cfg, draw, reckontest.Fail(400, "messages.2.content.0.tool_result.content.1.image.source.base64: Could not process image"), reckontest.Say("So."))
		equal(t, "notes", len(ask(t, agent, "Draw.", reckon.Done).notes(record.TopicDropMedia)), 1)
		equal(t, "images", srv.Last().Results[0].Images, 9)
		mentions(t, srv.Last().Results[0].Text, "removed")
	})
}

func TestAStalledDownloadDoesNotHangTheRun(t *testing.T) {
	for _, sent := range []string{"", "3,"} {
		srv := reckontest.Start(t, reckontest.Reply(hostedScript, reckontest.CodeResult("7", reckontest.File{Name: "rolls.csv", Data: []byte("3,4")}), reckontest.Text("Seven.")))
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/content") {
				srv.ServeHTTP(w, r)
				return
			}
			if sent != "" {
				_, _ = io.WriteString(w, sent)
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		}))
		defer front.Close()
		dir := t.TempDir()
		agent, err := reckon.New(reckon.Config{BaseURL: front.URL, HostedCode: true, StallTimeout: time.Second, OutDir: func(string) string { return dir }})
		equal(t, "error", err, nil)
		o := ask(t, agent, "Roll.", reckon.Done)
		mentions(t, fmt.Sprint(o.notes(record.TopicFiles)), "was not saved", "sent nothing")
		left, _ := os.ReadDir(dir)
		equal(t, "files left", len(left), 0)
	}
}

// The provider reads the model's own input, and not the one that a hook wrote.
func TestANewQuestionLeavesHostedCodeBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := tool("page", func(context.Context) (any, error) { cancel(); return "ok", nil })
	unmask := reckon.Hooks{BeforeCall: func(context.Context, reckon.Call) (json.RawMessage, error) { return []byte(`{"for":"Ada"}`), nil }}
	agent, srv := start(t, reckon.Config{HostedCode: true, Tools: []reckon.Tool{stop}, Hooks: []reckon.Hooks{unmask}}, reckontest.Reply(hostedScript, hostedCall), reckontest.Say("So."))
	conv := agent.NewConversation()
	watch(t, conv.Stream(ctx, "Roll."), reckon.Cancelled)
	ask(t, conv, "Never mind.", reckon.Done)
	mentions(t, srv.Last().Note, "page({}): finished", "Never mind.")
}
