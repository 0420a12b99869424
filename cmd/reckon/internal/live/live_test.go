package live_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/live"
	"github.com/reckon/reckon/reckontest"
)

// obliging does what each check asks of the model.
func obliging(r *reckontest.Request) reckontest.Turn {
	switch hosted := slices.ContainsFunc(r.Tools, func(t reckontest.Tool) bool { return t.Name == "code_execution" }); {
	case hosted && r.Round == 0:
		return reckontest.Reply(reckontest.Code("print(await stock({'item': 7}))"), reckontest.CodeCall("stock", `{"item":7}`))
	case hosted:
		return reckontest.Reply(reckontest.CodeResult("42"), reckontest.Text("42"))
	case r.HasTool("search_tools") && r.Round == 0:
		return reckontest.Reply(reckontest.Call("search_tools", `{"query":"stock"}`))
	case strings.Contains(r.Body(), "empty object"):
		return reckontest.Say("{}")
	case len(r.Tools) > 0 && r.Round == 0:
		return reckontest.Reply(reckontest.Think("1097 is prime."), reckontest.Call("stock", `{"item":1097}`))
	}
	return reckontest.Say("OK")
}

func TestExamine(t *testing.T) {
	unlike, _ := claude.Lookup(claude.DefaultModel)
	unlike.MessageEffort, unlike.HostedCode = false, false
	uncached, _ := claude.Lookup(claude.DefaultModel)
	uncached.MinCache = 1024
	for name, c := range map[string]struct {
		served []claude.Model
		model  reckontest.Turn
		cap    float64
		want   map[string]string
	}{
		"as documented": {nil, reckontest.Script(obliging), 0.5, map[string]string{
			"Replay": "holds", "Binding": "holds", "Cache": "holds", "Turn effort": "holds", "Hosted calls": "holds", "Output limit": "holds",
			"Tool search": "holds", "Bad image": "holds", "Large schema": "holds", "Counting": "learned: a count of tokens with a server tool is accepted",
			"Top effort": "learned", "Other model": "learned", "Hosted text": "learned: text beside a result for hosted code is refused",
			"Sampling": "learned: a temperature is refused", "Task budget": "learned: a task budget is accepted", "Cache order": "learned: a 1h marker after a 5m one is refused",
		}},
		"fewer abilities":   {[]claude.Model{unlike}, reckontest.Script(obliging), 0.5, map[string]string{"Turn effort": "differs", "Hosted calls": "differs", "Replay": "holds"}},
		"a higher minimum":  {[]claude.Model{uncached}, reckontest.Script(obliging), 0.5, map[string]string{"Cache": "differs", "Turn effort": "not settled"}},
		"an idle model":     {nil, reckontest.Rounds(reckontest.Say("OK")), 0.5, map[string]string{"Replay": "not settled", "Hosted calls": "not settled", "Cache": "holds"}},
		"a key that is bad": {nil, reckontest.Fail(http.StatusUnauthorized, "invalid x-api-key"), 0.5, map[string]string{"Live": "a plain request failed"}},
		"a small cap":       {nil, reckontest.Script(obliging), 0.03, map[string]string{"Hosted calls": "not settled"}},
	} {
		t.Run(name, func(t *testing.T) {
			srv := reckontest.Config{AllowRefusals: true, Models: c.served}.Start(t, c.model)
			found, err := live.Examine(t.Context(), reckon.Config{BaseURL: srv.URL, APIKey: "dummy"}, c.cap)
			if err != nil {
				t.Fatal(err)
			}
			texts := map[string]string{}
			for _, f := range found {
				texts[f.Subject] = f.Text
				t.Log(f)
			}
			for subject, want := range c.want {
				if !strings.HasPrefix(texts[subject], want) {
					t.Errorf("%s: %q, want %q", subject, texts[subject], want)
				}
			}
			if srv.Cost() > min(c.cap, 0.1) {
				t.Errorf("it spent $%f", srv.Cost())
			}
		})
	}
}

func TestNothingIsSentWithoutAPrice(t *testing.T) {
	srv := reckontest.Start(t)
	if _, err := live.Examine(t.Context(), reckon.Config{BaseURL: srv.URL, Model: "claude-opus-9"}, 1); err == nil || len(srv.Requests()) > 0 {
		t.Errorf("error %v after %d requests", err, len(srv.Requests()))
	}
}

func TestAServerThatTakesLess(t *testing.T) {
	srv := reckontest.Config{AllowRefusals: true, Workspace: "wrkspc_1", MaxOptional: 12, Without: reckontest.CountedServerTools}.Start(t, reckontest.Script(obliging))
	srv.Intercept(func(r *reckontest.Request) bool { return strings.Contains(r.Body(), "tool_reference") }, reckontest.Fail(http.StatusBadRequest, "No."))
	found, err := live.Examine(t.Context(), reckon.Config{BaseURL: srv.URL, APIKey: "dummy", Workspace: "wrkspc_1"}, 0.5)
	for _, want := range []string{"learned: a schema with 24 optional fields is refused", "with a server tool is refused", "differs: tools that load on demand"} {
		if !strings.Contains(fmt.Sprint(found), want) {
			t.Errorf("%v, %v lacks %q", found, err, want)
		}
	}
}
