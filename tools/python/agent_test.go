package python

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func code(source string) reckontest.Part {
	return reckontest.Call("run_python_code", map[string]string{"code": source})
}

func newAgent(t testing.TB, box *Sandbox, cfg reckon.Config, turns ...reckontest.Turn) (*reckon.Agent, *reckontest.Server) {
	t.Helper()
	srv := reckontest.Start(t, turns...)
	cfg.BaseURL, cfg.APIKey, cfg.Tools = srv.URL, "test", append(cfg.Tools, box.Tool())
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return agent, srv
}

// ask has the model make one reply of parts, and returns the results that it then reads.
func ask(t *testing.T, box *Sandbox, cfg reckon.Config, parts ...reckontest.Part) (*reckon.Result, []reckontest.Result) {
	t.Helper()
	agent, srv := newAgent(t, box, cfg, reckontest.Reply(parts...), reckontest.Say("Done."))
	result, err := agent.Run(t.Context(), "Work it out.")
	if err != nil || len(srv.Requests()) != 2 {
		t.Fatalf("%d requests, %v", len(srv.Requests()), err)
	}
	return result, srv.Last().Results
}

type number struct {
	N int64 `json:"n"`
}

var double = reckon.NewTool("double", "Doubles n.", func(_ context.Context, in number) (int64, error) { return 2 * in.N, nil })

func TestFiftyDependentCallsTakeTwoRequests(t *testing.T) {
	result, read := ask(t, newSandbox(t, Config{}), reckon.Config{Tools: []reckon.Tool{double}},
		code("n = 4097\nfor _ in range(50): n = await double(n=n)\nn + 1"))
	contains(t, read[0].Text, fmt.Sprint(int64(4097)<<50+1))
	if result.ToolCalls != 51 {
		t.Errorf("%d calls were counted", result.ToolCalls)
	}
}

func TestTheAgentChecksCallsFromCode(t *testing.T) {
	secret := double
	secret.Name, secret.Callers = "secret", reckon.DirectOnly
	_, read := ask(t, newSandbox(t, Config{}), reckon.Config{Tools: []reckon.Tool{double, secret}, MaxCodeCalls: 4}, code(`
forge = lambda name: type(double)(double._host, name, [])
for call in [double(n='x'), forge('secret')(n=1), forge('run_python_code')(code='1'), double(n=1), double(n=1)]:
    try: await call
    except ToolError as e: print(e)`))
	contains(t, read[0].Text, "invalid input for double", "secret cannot be called from code",
		"run_python_code cannot be called from code", "may make 4 calls")
}

func guarded(ran *atomic.Int32) reckon.Tool {
	pay := reckon.NewTool("pay", "Pays.", func(context.Context, number) (string, error) {
		ran.Add(1)
		return "paid", nil
	})
	pay.NeedsApproval = func(json.RawMessage) bool { return true }
	return pay
}

func TestWithoutAnApproverTheCallRaises(t *testing.T) {
	var ran atomic.Int32
	_, read := ask(t, newSandbox(t, Config{}), reckon.Config{Tools: []reckon.Tool{guarded(&ran)}}, code("await pay(n=1)"))
	contains(t, read[0].Text, "ApprovalRequired", "call pay directly")
	if ran.Load() != 0 || !read[0].IsError {
		t.Errorf("ran %d times; result %+v", ran.Load(), read[0])
	}
}

func TestWaitingForApprovalIsFree(t *testing.T) {
	t.Parallel()
	const timeout = 3 * time.Second
	var ran atomic.Int32
	_, read := ask(t, newSandbox(t, Config{Timeout: timeout}), reckon.Config{
		Tools: []reckon.Tool{guarded(&ran)},
		Approve: func(context.Context, reckon.Call) error {
			time.Sleep(timeout + timeout/10)
			return nil
		},
	}, code("await pay(n=1)"))
	if !strings.HasPrefix(read[0].Text, "paid") || ran.Load() != 1 {
		t.Errorf("ran %d times; result %+v", ran.Load(), read[0])
	}
}

func TestWaitingForAnotherScriptIsFree(t *testing.T) {
	t.Parallel()
	sleep := code("import time; time.sleep(4); 'awake'")
	_, read := ask(t, newSandbox(t, Config{Timeout: 8 * time.Second}), reckon.Config{}, sleep, sleep)
	if read[1].Text != "awake" {
		t.Errorf("the second script gave %q", read[1].Text)
	}
}

func TestTimeoutSaysWhatWasDone(t *testing.T) {
	t.Parallel()
	_, read := ask(t, newSandbox(t, Config{Timeout: 3 * time.Second}), reckon.Config{Tools: []reckon.Tool{double}},
		code("print('got', await double(n=21))\n10**10**9"))
	contains(t, read[0].Text, "got 42", "timed out after 3s", "variables, imports and files are gone", `double({"n":21}): finished`)
}

func TestRestoredConversationHearsOfItsLoss(t *testing.T) {
	before, _ := newAgent(t, newSandbox(t, Config{}), reckon.Config{}, reckontest.Reply(code("x = 1")), reckontest.Say("Set."))
	conversation := before.NewConversation()
	if _, err := conversation.Run(t.Context(), "Set x."); err != nil {
		t.Fatal(err)
	}
	after, srv := newAgent(t, newSandbox(t, Config{}), reckon.Config{}, reckontest.Reply(code("x")), reckontest.Say("Lost."))
	conversation, err := after.Restore(conversation.ID(), conversation.Entries())
	if err == nil {
		_, err = conversation.Run(t.Context(), "What is x?")
	}
	if err != nil {
		t.Fatal(err)
	}
	contains(t, srv.Requests()[0].Note, "Every variable, function and import of the earlier scripts is gone")
	contains(t, srv.Last().Results[0].Text, "NameError", "new interpreter")
}

func TestDeferredToolsAreCallable(t *testing.T) {
	hyphened := double
	hyphened.Name = "double-it"
	_, read := ask(t, newSandbox(t, Config{}), reckon.Config{Tools: []reckon.Tool{hyphened}, DeferAbove: 1},
		code("print('double-it' in str(await search_tools(query='doubles')), await double_it(n=4))"))
	contains(t, read[0].Text, "True 8")
}

// The stand-in refuses an image that the API would.
func TestLargeFigureReachesModelAndUser(t *testing.T) {
	needs(t, "matplotlib")
	top := t.TempDir()
	box := newSandbox(t, Config{Out: func(id string) string { return filepath.Join(top, id) }})
	result, read := ask(t, box, reckon.Config{},
		code("import matplotlib.pyplot as plt; plt.figure(figsize=(90, 2)); plt.plot([1]); plt.savefig('wide.png'); open('fake.png', 'w').write('x')"))
	contains(t, read[0].Text, "Not shown: fake.png")
	if _, err := os.Stat(filepath.Join(top, result.ID, "wide.png")); err != nil || read[0].Images != 1 || len(result.Files) != 2 {
		t.Errorf("%d images, files %q, %v", read[0].Images, result.Files, err)
	}
}

func TestTheAgentKeepsScriptsInOrder(t *testing.T) {
	parts := []reckontest.Part{code("seen = []")}
	for i := range 8 {
		parts = append(parts, code(fmt.Sprintf("seen.append(%d)\nseen", i)))
	}
	_, read := ask(t, newSandbox(t, Config{}), reckon.Config{}, parts...)
	contains(t, read[8].Text, "[0, 1, 2, 3, 4, 5, 6, 7]")
}
