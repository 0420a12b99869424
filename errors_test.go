package reckon_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/redact"
)

func TestNewRefusesWhatTheAPIWould(t *testing.T) {
	with := func(change func(*reckon.Tool)) reckon.Config {
		changed := echo
		change(&changed)
		return reckon.Config{Tools: []reckon.Tool{changed}}
	}
	opus, _ := claude.Lookup("claude-opus-5-5")
	opus.Price = &claude.Price{Input: 4, Output: 20}
	for says, cfg := range map[string]reckon.Config{
		"only one of":                  {Depth: reckon.Deep, Thinking: reckon.Thinking{Budget: 2000}},
		"at least 1024":                {Thinking: reckon.Thinking{Budget: 500}},
		"price of qwen3":               {Model: "qwen3", MaxCost: 1},
		"zero or more":                 {Alerts: reckon.Alerts{USD: -1}},
		"NewBudget":                    {Budget: &reckon.Budget{}},
		"both cache writes":            {Models: []claude.Model{opus}},
		"no room to think":             {Model: "claude-haiku-4-5", MaxTokens: 1500},
		"from hosted code":             {Model: "claude-haiku-4-5", HostedCode: true},
		"has no hosted code":           {Platform: &claude.Platform{Name: "Bedrock"}, HostedCode: true},
		"at least as capable":          {Advisor: "claude-haiku-5-5"},
		"which claude-opus-4-6 is not": {Advisor: "claude-opus-4-6"},
		"can have no advisor":          {Platform: &claude.Platform{Name: "Vertex"}, Advisor: "claude-fable-5-2"},
		"needs a max_uses":             {ServerTools: serverTools(`{"type":"web_search_20250305","name":"web_search"}`)},
		"retired on 2026-11-30":        {Model: "claude-sonnet-4-5"},
		"retired on 2026-06-15":        {Model: "claude-sonnet-4-0"},
		"at most 128000":               {MaxTokens: 200_000},
		"unknown depth":                {Depth: "profound"},
		"MaxRounds":                    {MaxRounds: -1},
		"base URL":                     {BaseURL: "localhost:8080"},
		"two tools":                    {Tools: []reckon.Tool{echo, echo}},
		"tool loop":                    {Tools: []reckon.Tool{reckon.NewTool("loop", "", func(context.Context, struct{ C chan int }) (int, error) { return 0, nil })}},
		"tool scalar":                  {Tools: []reckon.Tool{reckon.NewTool("scalar", "", func(context.Context, string) (int, error) { return 0, nil })}},
		`"a.b"`:                        with(func(t *reckon.Tool) { t.Name = "a.b" }),
		"no Run":                       with(func(t *reckon.Tool) { t.Run = nil }),
		"runs none":                    with(func(t *reckon.Tool) { t.Callers = reckon.CodeOnly }),
		"schema of tool echo":          with(func(t *reckon.Tool) { t.Schema = json.RawMessage(`{"type":`) }),
	} {
		cfg.BaseURL, cfg.Now = cmp.Or(cfg.BaseURL, "http://127.0.0.1"), tableDay
		_, err := reckon.New(cfg)
		mentions(t, fmt.Sprint(err), says)
	}
}

// A deadEnd is a transport that dials nothing, and fails with its error.
type deadEnd struct {
	err   error
	tries atomic.Int32
}

func (d *deadEnd) RoundTrip(*http.Request) (*http.Response, error) {
	d.tries.Add(1)
	return nil, d.err
}

// failure runs a question that must fail, and returns what the user reads and the number of attempts.
func failure(t *testing.T, cfg reckon.Config) (string, int) {
	t.Helper()
	cfg.RetryDelay = time.Microsecond
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	got := ask(t, agent, "Go.", reckon.Failed)
	if got.CostUSD != nil {
		equal(t, "cost", *got.CostUSD, 0)
	}
	return got.err.Error(), len(got.of(reckon.EventRequest))
}

func TestNoKey(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "APPDATA"} {
		t.Setenv(name, t.TempDir())
	}
	wire := &deadEnd{err: errors.New("nothing may be sent")}
	text, attempts := failure(t, reckon.Config{HTTPClient: &http.Client{Transport: wire}})
	mentions(t, redact.New(redact.Config{}).String(text), "no API key", "set ANTHROPIC_API_KEY")
	equal(t, "attempts", attempts, 1)
	equal(t, "sent", wire.tries.Load(), 0)
}

func TestErrorsSayWhatToDoNext(t *testing.T) {
	srv := rt.Config{Key: "the-right-key", AllowRefusals: true}.Start(t)
	serve := func(start func(*httptest.Server), h http.HandlerFunc) string {
		s := httptest.NewUnstartedServer(h)
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(s)
		t.Cleanup(s.Close)
		return s.URL
	}
	plain := (*httptest.Server).Start
	site := serve(plain, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Welcome</html>") })
	moved := serve(plain, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, srv.URL, http.StatusTemporaryRedirect)
	})
	unreachable := func(err error) reckon.Config {
		return reckon.Config{BaseURL: site, HTTPClient: &http.Client{Transport: &deadEnd{err: &net.OpError{Op: "dial", Err: err}}}}
	}
	for name, c := range map[string]struct {
		cfg      reckon.Config
		says     []string
		attempts int
	}{
		"bad key":       {reckon.Config{BaseURL: srv.URL, APIKey: "a-wrong-key"}, []string{"401", "Config.APIKey"}, 1},
		"unknown model": {reckon.Config{BaseURL: srv.URL, APIKey: "the-right-key", Model: "claude-opus-9"}, []string{"claude-opus-9", "try claude-opus-5-5"}, 1},
		"refused":       {unreachable(syscall.ECONNREFUSED), []string{"cannot reach 127.0.0.1", "base URL"}, 3},
		"no such host":  {unreachable(&net.DNSError{Err: "no such host", IsNotFound: true}), []string{"no such host", "base URL"}, 3},
		"a web site":    {reckon.Config{BaseURL: site}, []string{"not an event stream", "base URL"}, 1},
		"a wrong path":  {reckon.Config{BaseURL: serve(plain, http.NotFound)}, []string{"404", "base URL"}, 1},
		"a redirect":    {reckon.Config{BaseURL: moved, APIKey: "the-right-key"}, []string{"307", "base URL"}, 1},
		"no TLS":        {reckon.Config{BaseURL: "https" + site[4:]}, []string{"http://"}, 1},
		"a certificate": {reckon.Config{BaseURL: serve((*httptest.Server).StartTLS, http.NotFound)}, []string{"trust"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			text, attempts := failure(t, c.cfg)
			mentions(t, text, c.says...)
			equal(t, "attempts", attempts, c.attempts)
		})
	}
}

func TestTheEnvironmentWorksAsUsual(t *testing.T) {
	srv := rt.Config{Key: "the-right-key"}.Start(t, rt.Rounds(rt.Say("Yes.")))
	t.Setenv("ANTHROPIC_BASE_URL", srv.URL+"/v1/")
	t.Setenv("ANTHROPIC_API_KEY", "the-right-key\n")
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "a-token-as-well")
	agent, err := reckon.New(reckon.Config{})
	if err != nil {
		t.Fatal(err)
	}
	ask(t, agent, "Go.", reckon.Done)

	t.Setenv("ANTHROPIC_API_KEY", "a-wrong-key")
	refusing := rt.Config{Key: "the-right-key", AllowRefusals: true}.Start(t)
	mentions(t, ask(t, must(reckon.New(reckon.Config{BaseURL: refusing.URL})), "Go.", reckon.Failed).Error, "set ANTHROPIC_API_KEY")

	t.Setenv("ANTHROPIC_API_KEY", "")
	agent, srv = start(t, reckon.Config{}, rt.Say("Yes."))
	ask(t, agent, "Go.", reckon.Done)
	equal(t, "header", srv.Last().Header.Get("Authorization"), "Bearer a-token-as-well")
}

func TestTheSDKsVariablesStillApply(t *testing.T) {
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token-1")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: sales")
	agent, srv := start(t, reckon.Config{}, rt.Say("So."))
	ask(t, agent, strings.Repeat("A long question. ", 5000), reckon.Done)
	equal(t, "token", srv.Last().Header.Get("Authorization"), "Bearer made-up-token-1")
	equal(t, "header", srv.Last().Header.Get("X-Team"), "sales")
}

func TestAKeyThatNeedsAWorkspace(t *testing.T) {
	srv := rt.Config{Workspace: "wrkspc_1", AllowRefusals: true}.Start(t, rt.Rounds(rt.Say("Yes.")))
	for _, wrong := range []string{"", "wrkspc_2"} {
		mentions(t, ask(t, agentFor(t, srv, reckon.Config{APIKey: "dummy", Workspace: wrong}), "Go.", reckon.Failed).Error, "ANTHROPIC_WORKSPACE_ID", "--workspace")
	}
	t.Setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_2")
	ask(t, agentFor(t, srv, reckon.Config{APIKey: "dummy", Workspace: "wrkspc_1"}), "Go.", reckon.Done)
	t.Setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
	agent := agentFor(t, srv, reckon.Config{APIKey: "dummy"})
	ask(t, agent, "Go.", reckon.Done)
	_, err := agent.Count(t.Context(), "Go.")
	equal(t, "a count's error", err, nil)
}
