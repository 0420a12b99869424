package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/reckontest"
)

// Each route in the table is tried on a run that has a file and awaits
// approval, with a request that its owner would succeed with.
func TestEveryRouteChecksItsToken(t *testing.T) {
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		switch {
		case strings.Contains(r.Question, "more") || r.Round > 1:
			return reckontest.Say("Done.")
		case r.Round == 0:
			return reckontest.Reply(reckontest.Text("Looking."), reckontest.Call("query", nil).ID("toolu_q"))
		}
		return reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`).ID("toolu_a"))
	}))
	tools := []reckon.Tool{payer(new(atomic.Int32)), querier(t, 3)}
	s := serve(t, model, options{Config: Config{Metrics: prometheus.NewRegistry()}, agent: reckon.Config{Tools: tools}, equip: reader, catalog: fileNames})
	bodies := map[string]string{
		"startRun": `{"question":"more"}`, "followUp": `{"question":"more"}`, "decide": `{"call":"toolu_a","approve":true}`, "arrangeConversation": `{"title":"Mine"}`,
		"branch": `{"question":"more"}`, "decidePlan": `{"approve":false}`, "rerun": `{}`,
	}
	var public []string
	for _, rt := range s.routes() {
		run := s.upload("/v1/runs", "private", "private.csv", "a\n1\n").run()
		if rt.name == "decidePlan" {
			run = s.post("/v1/runs", `{"question":"private, and more","plan":true,"review_plan":true}`).run()
		}
		id := s.await(run, reckon.AwaitingApproval).ID
		if rt.name == "resumeRun" {
			s.post(run+"/cancel", "").is(http.StatusOK)
		}
		if rt.name == "rerun" {
			s.post(run+"/approvals", bodies["decide"]).is(http.StatusOK)
			s.await(run, reckon.Done)
		}
		link := s.arrange(id, `{"shared":true}`).Link
		path := strings.NewReplacer("{id}", id, "{link}", link, "{table}", "toolu_q", "{name...}", "private.csv").Replace(rt.path)
		state := func() string { return s.get(run+"/events").body + s.get("/v1/conversations/"+id).body }
		before := state()
		try := func(s *site) answer { return s.do(rt.method, path, bodies[rt.name]) }

		if rt.public {
			public = append(public, rt.path)
			try(s.as("")).is(rt.status)
			continue
		}
		for _, stranger := range []*site{s.as(""), s.as("wrong"), s.as(ada + "x"), s.as(ada[:8]), s.as("").with("Authorization", "Basic "+ada), s.as("").with("Cookie", "token="+ada)} {
			if try(stranger).is(http.StatusUnauthorized).Header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("%s does not ask for a token", rt.name)
			}
		}
		if other := try(s.as(bob)); strings.Contains(rt.path, "{id}") {
			missing := s.do(rt.method, strings.Replace(path, id, "nosuchrun", 1), bodies[rt.name])
			other.is(http.StatusNotFound, missing.is(http.StatusNotFound).body)
		} else if strings.Contains(rt.path, "{link}") {
			if other.is(rt.status); rt.method != http.MethodGet {
				t.Errorf("%s lets the holder of a link write", rt.name)
			}
			s.as(bob).get(strings.Replace(path, link, id, 1)).is(http.StatusNotFound)
			s.arrange(id, `{"shared":false}`)
			s.arrange(id, `{"shared":true}`)
			try(s.as(bob)).is(http.StatusNotFound)
			continue
		} else if body := other.is(rt.status).body; strings.Contains(body, "private") || strings.Contains(body, id) || strings.Contains(body, `"ada"`) {
			t.Errorf("%s shows what is another's: %s", rt.name, body)
		}
		if state() != before {
			t.Errorf("%s let a stranger change the run", rt.name)
		}
		try(s).is(rt.status)
	}
	if got := strings.Join(public, " "); got != "/healthz /openapi.json" {
		t.Errorf("routes without a token: %s", got)
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := serve(t, echo(t), options{Config: Config{Hosts: []string{"reckon.example"}}})
	for _, host := range []string{"localhost:8080", "127.0.0.1", "[::1]:80", "Reckon.Example.:443"} {
		s.with("Host", host).get("/v1/runs").is(http.StatusOK)
	}
	for _, host := range []string{"rebound.example:8080", "localhost.rebound.example", "127.0.0.1.rebound.example"} {
		s.with("Host", host).get("/v1/runs").is(http.StatusForbidden, "--host")
		s.with("Host", host).get("/").is(http.StatusForbidden)
		s.with("Host", host).get("/healthz").is(http.StatusOK)
	}
	const body = `{"question":"hello"}`
	s.with("Origin", "https://other.example").post("/v1/runs", body).is(http.StatusForbidden, "other sites")
	s.with("Sec-Fetch-Site", "cross-site").post("/v1/runs", body).is(http.StatusForbidden)
	s.with("Origin", s.url).post("/v1/runs", body).is(http.StatusAccepted)
	preflight := s.as("").with("Origin", "https://other.example").do("OPTIONS", "/v1/runs", "").is(http.StatusMethodNotAllowed)
	if preflight.Header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("another site is allowed to read")
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	model := echo(t)
	priced, unpriced := newRunner(t, model, options{}), newRunner(t, model, options{agent: reckon.Config{Model: "qwen3"}})
	for want, cfg := range map[string]Config{
		"needs a token":  {Runner: priced},
		"needs a name":   {Runner: priced, Tokens: []Token{{Secret: ada}}},
		"printable":      {Runner: priced, Tokens: []Token{{Name: "ada"}}},
		"the same token": {Runner: priced, Tokens: []Token{{Name: "ada", Secret: ada}, {Name: "bob", Secret: ada}}},
		"zero or more":   {Runner: priced, Tokens: []Token{{Name: "ada", Secret: ada, Daily: -1}}},
		"cannot hold":    {Runner: unpriced, Tokens: []Token{{Name: "ada", Secret: ada, Daily: 1}}},
	} {
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnswersFitTheOpenAPIDocument(t *testing.T) {
	s := serve(t, echo(t), options{equip: reader, catalog: fileNames})
	run := s.upload("/v1/runs", "hello", "a.csv", "a\n1\n").run()
	id := s.await(run, reckon.Done).ID
	filled := strings.NewReplacer("{id}", id, "{link}", s.arrange(id, `{"shared":true}`).Link)
	doc := gjson.Parse(s.as("").get("/openapi.json").is(http.StatusOK).body)
	check := func(content gjson.Result, body string) {
		t.Helper()
		name := strings.TrimPrefix(content.Get("schema.$ref").Str, "#/components/schemas/")
		compiled, err := schema.Compile([]byte(doc.Get("components.schemas." + name).Raw))
		if err == nil {
			err = compiled.Validate([]byte(body))
		}
		if err != nil || name == "" {
			t.Errorf("%s: %v: %s", name, err, body)
		}
	}
	checked := 0
	for path, item := range doc.Get("paths").Map() {
		content := item.Get("get.responses.200.content").Map()
		if path = filled.Replace(path); content["application/json"].Get("schema").Exists() {
			check(content["application/json"], s.get(path).is(http.StatusOK).body)
			checked++
		} else if events, ok := content["text/event-stream"]; ok {
			for line := range strings.Lines(s.get(path).body) {
				if data, ok := strings.CutPrefix(line, "data: "); ok && json.Valid([]byte(data)) {
					check(events, data)
				}
			}
			checked++
		}
	}
	if checked != 14 {
		t.Errorf("%d routes were checked", checked)
	}
	check(doc.Get("paths./v1/runs.get.responses.default.content.application/json"), s.get("/v1/nothing").is(http.StatusNotFound).body)
}
