package cloud_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/oauth2"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cloud"
	"github.com/reckon/reckon/reckontest"
)

// TestMain hides the machine's own settings, and gives each credential chain a
// dummy at its first step. The metadata services and every host but loopback are
// replaced by a trap, which no test may reach.
func TestMain(m *testing.M) {
	var trapped atomic.Bool
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(os.Stderr, "a stray request:", r.Method, r.Host, r.URL.Path)
		trapped.Store(true)
		w.WriteHeader(http.StatusForbidden)
	}))
	os.Clearenv()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": awsKey, "AWS_SECRET_ACCESS_KEY": awsSecret, "AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": trap.URL, "GCE_METADATA_HOST": trap.Listener.Addr().String(),
		"HTTP_PROXY": trap.URL, "HTTPS_PROXY": trap.URL, "ANTHROPIC_BASE_URL": trap.URL, "ANTHROPIC_API_KEY": "must-not-be-sent",
	} {
		os.Setenv(name, value)
	}
	if code := m.Run(); code != 0 || trapped.Load() {
		os.Exit(1)
	}
}

var dummyTokens = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newAgent(p *claude.Platform, cfg reckon.Config) *reckon.Agent {
	cfg.Platform, cfg.RetryDelay = p, time.Millisecond
	return must(reckon.New(cfg))
}

// wantToolLoop has the model think, be interrupted, call a tool whose large result holds the secret, and answer.
func wantToolLoop(t *testing.T, model, secret string, wire translator, open func(url string) (*claude.Platform, error)) *reckon.Agent {
	t.Helper()
	srv := reckontest.Config{SkipRetirement: true}.Start(t,
		reckontest.Reply(reckontest.Text("Let me"), reckontest.ErrorEvent(529, "Overloaded")),
		reckontest.Reply(reckontest.Think("I need the file."), reckontest.Call("read", "{}")),
		reckontest.Say("It is long."))
	read := reckon.Tool{Name: "read", Run: func(context.Context, json.RawMessage) (any, error) {
		return "login " + secret + strings.Repeat(" and more", 5000), nil
	}}
	agent := newAgent(must(open(proxy(t, srv, wire))), reckon.Config{Model: model, Depth: reckon.Deep, Tools: []reckon.Tool{read}})
	result, err := agent.Run(t.Context(), "What is in the file?")
	if err != nil || result.Answer != "It is long." || result.ToolCalls != 1 || result.ThinkingSummary == "" || result.CostUSD == nil {
		t.Fatalf("got %+v, %v", result, err)
	}
	if got := srv.Last().Results[0].Text; len(got) < 45_000 || secret != "" && strings.Contains(got, secret) {
		t.Errorf("the model read %d bytes: %.80s", len(got), got)
	}
	return agent
}

func onBedrock(t *testing.T) func(string) (*claude.Platform, error) {
	return func(url string) (*claude.Platform, error) { return cloud.ByName(t.Context(), "bedrock", url) }
}

func TestBedrock(t *testing.T) {
	const older, newer = "bedrock-2023-05-31", "2026-10-21"
	const arn = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-opus-5-5"
	for _, c := range []struct{ given, id, plain, version string }{
		{"", "global.anthropic.claude-opus-5-5", "claude-opus-5-5", newer},
		{"eu.anthropic.claude-opus-4-7", "eu.anthropic.claude-opus-4-7", "claude-opus-4-7", newer},
		{arn, arn, "claude-opus-5-5", newer},
		{"claude-opus-4-6", "global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", older},
		{"claude-sonnet-4-6", "global.anthropic.claude-sonnet-4-6", "claude-sonnet-4-6", older},
		{"claude-sonnet-4-5", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", older}, // which needs a beta
		{"claude-haiku-4-5-20251001", "global.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", older},
	} {
		t.Run(c.id, func(t *testing.T) {
			wantToolLoop(t, c.given, awsSecret, bedrock(c.id, c.plain, c.version), onBedrock(t))
		})
	}
	t.Run("keys in the config", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "not the one that signs")
		wantToolLoop(t, "", awsSecret, bedrock("global.anthropic.claude-opus-5-5", "claude-opus-5-5", newer), func(url string) (*claude.Platform, error) {
			return cloud.Bedrock(t.Context(), cloud.BedrockConfig{BaseURL: url, Credentials: credentials.NewStaticCredentialsProvider(awsKey, awsSecret, "")})
		})
	})
	t.Run("keys in a profile", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "credentials")
		must(0, os.WriteFile(file, []byte("[default]\naws_access_key_id="+awsKey+"\naws_secret_access_key="+awsSecret), 0o600))
		t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		wantToolLoop(t, "", awsSecret, bedrock("global.anthropic.claude-opus-5-5", "claude-opus-5-5", newer), onBedrock(t))
	})
	t.Run("API key", func(t *testing.T) {
		t.Setenv("AWS_BEARER_TOKEN_BEDROCK", token)
		t.Setenv("AWS_SECRET_ACCESS_KEY", "not the one that signs")
		wantToolLoop(t, "", token, bedrock("global.anthropic.claude-opus-5-5", "claude-opus-5-5", newer), onBedrock(t))
	})
}

func TestVertex(t *testing.T) {
	exchange := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("refresh_token") == "dummy" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, token)
		}
	}))
	defer exchange.Close()
	login := filepath.Join(t.TempDir(), "login.json")
	if err := os.WriteFile(login, fmt.Appendf(nil, `{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":"dummy","token_uri":%q}`, exchange.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", login)
	t.Setenv("ANTHROPIC_VERTEX_PROJECT_ID", "acme")
	t.Setenv("CLOUD_ML_REGION", "us-east5")
	// Whatever the library makes of the file, it can reach only the exchange.
	only := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		if "http://"+r.URL.Host != exchange.URL {
			return nil, errors.New("not the exchange")
		}
		return exchange.Client().Transport.RoundTrip(r)
	})}
	open := func(url string) (*claude.Platform, error) {
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), oauth2.HTTPClient, only))
		defer cancel() // tokens must still come after this
		return cloud.ByName(ctx, "vertex", url)
	}
	for given, id := range map[string]string{"claude-opus-5-5": "claude-opus-5-5", "claude-sonnet-4-5": "claude-sonnet-4-5@20250929"} {
		agent := wantToolLoop(t, given, "", vertex(id, given), open)
		if estimate, err := agent.Count(t.Context(), "How long is this?"); err != nil || !estimate.Counted {
			t.Errorf("the count is %+v, %v", estimate, err)
		}
	}
}

func TestVertexRenewsTheCacheWithoutAStream(t *testing.T) {
	srv := reckontest.Start(t, reckontest.Say("So."))
	platform := must(cloud.Vertex(t.Context(), cloud.VertexConfig{
		Project: "acme", Region: "us-east5", Tokens: dummyTokens, BaseURL: proxy(t, srv, vertex(claude.DefaultModel, claude.DefaultModel)),
	}))
	now := time.Now()
	conv := newAgent(platform, reckon.Config{System: strings.Repeat("Be exact. ", 1000), Now: func() time.Time { return now }}).NewConversation()
	must(conv.Run(t.Context(), "Why?"))
	now = now.Add(285 * time.Second)
	defer conv.KeepWarm(t.Context())()
	for len(srv.Requests()) < 2 && !t.Failed() { // the proxy fails the test for a wrong method
		time.Sleep(time.Millisecond)
	}
}

func TestFoundry(t *testing.T) {
	t.Setenv("ANTHROPIC_FOUNDRY_API_KEY", token)
	t.Setenv("ANTHROPIC_FOUNDRY_RESOURCE", "overridden")
	wantToolLoop(t, "", token, foundry(token, ""), func(url string) (*claude.Platform, error) {
		return cloud.ByName(t.Context(), "Foundry", url+"/anthropic")
	})
	wantToolLoop(t, "", "", foundry("", "Bearer entra"), func(url string) (*claude.Platform, error) {
		return cloud.Foundry(cloud.FoundryConfig{BaseURL: url + "/anthropic/v1/messages", Token: func(context.Context) (string, error) { return "entra", nil }})
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// refused answers a run's requests in memory with an error, and returns the last URL and what the run made of it.
func refused(t *testing.T, p *claude.Platform, body string) (url string, err error) {
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		url = r.URL.String()
		return &http.Response{StatusCode: http.StatusBadRequest, Request: r, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
	})}
	_, err = newAgent(p, reckon.Config{HTTPClient: client}).Run(t.Context(), "Hello.")
	return url, err
}

func TestEndpointsAndErrors(t *testing.T) {
	onVertex := func(region string) *claude.Platform {
		return must(cloud.Vertex(t.Context(), cloud.VertexConfig{Project: "acme", Region: region, Tokens: dummyTokens}))
	}
	for _, c := range []struct {
		platform  *claude.Platform
		url, body string
	}{
		{must(cloud.Bedrock(t.Context(), cloud.BedrockConfig{Region: "us-west-2"})), "https://bedrock-runtime.us-west-2.amazonaws.com/model/", `{"Message":"the reason"}`},
		{onVertex(""), "https://aiplatform.googleapis.com/v1/projects/acme/locations/global/", `[{"error":{"code":400,"message":"the reason"}}]`},
		{onVertex("eu"), "https://aiplatform.eu.rep.googleapis.com/v1/projects/acme/locations/eu/", `{"error":{"code":400,"message":"the reason"}}`},
		{onVertex("us-east5"), "https://us-east5-aiplatform.googleapis.com/v1/", `{"type":"error","error":{"message":"the reason"}}`},
		{must(cloud.Foundry(cloud.FoundryConfig{Resource: "acme", APIKey: token})), "https://acme.services.ai.azure.com/anthropic/v1/messages", `{"error":{"code":"400","message":"the reason"}}`},
	} {
		if url, err := refused(t, c.platform, c.body); !strings.HasPrefix(url, c.url) || err == nil || !strings.Contains(err.Error(), "the reason") {
			t.Errorf("want %s: got %s and %v", c.url, url, err)
		}
	}
}

func TestBedrockCompactsWithoutTheServer(t *testing.T) {
	srv := reckontest.Start(t,
		reckontest.Say("One."), reckontest.Say("Two."), reckontest.Fail(400, "Input is too long for requested model."),
		reckontest.Say("We counted to two."), reckontest.Say("Three."))
	url := proxy(t, srv, bedrock("global.anthropic.claude-opus-5-5", "claude-opus-5-5", "2026-10-21"))
	conversation := newAgent(must(cloud.ByName(t.Context(), "bedrock", url)), reckon.Config{}).NewConversation()
	for _, want := range []string{"One.", "Two.", "Three."} {
		if result, err := conversation.Run(t.Context(), "Count on."); result.Answer != want {
			t.Fatalf("got %q, %v; want %q", result.Answer, err, want)
		}
	}
	if !strings.Contains(srv.Last().Body(), "We counted to two.") {
		t.Error("the last request lacks the summary")
	}
}

func TestRegionalEndpointsCostMore(t *testing.T) {
	cost := func(model string, wire translator, open func(url string) (*claude.Platform, error)) float64 {
		srv := reckontest.Start(t, reckontest.Say("Yes."))
		return *must(newAgent(must(open(proxy(t, srv, wire))), reckon.Config{Model: model}).Run(t.Context(), "Why?")).CostUSD / srv.Cost()
	}
	const plain, regional = "claude-opus-5-5", "eu.anthropic.claude-opus-5-5"
	got := fmt.Sprintf("%.3f %.3f %.3f",
		cost(plain, bedrock("global.anthropic."+plain, plain, "2026-10-21"), onBedrock(t)),
		cost(regional, bedrock(regional, plain, "2026-10-21"), onBedrock(t)),
		cost(plain, vertex(plain, plain), func(url string) (*claude.Platform, error) {
			return cloud.Vertex(t.Context(), cloud.VertexConfig{Project: "acme", Region: "us-east5", Tokens: dummyTokens, BaseURL: url})
		}))
	if got != "1.000 1.100 1.100" {
		t.Errorf("global Bedrock, regional Bedrock and regional Vertex cost %s times the list price", got)
	}
}

func TestBedrockCountsForTheModelOfAProfile(t *testing.T) {
	var path string
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		path = r.URL.Path
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: http.StatusOK, Request: r, Header: header, Body: io.NopCloser(strings.NewReader(`{"inputTokens":42}`))}, nil
	})}
	estimate, err := newAgent(must(cloud.ByName(t.Context(), "bedrock", "")), reckon.Config{HTTPClient: client}).Count(t.Context(), "How long is this?")
	if err != nil || estimate.InputTokens != 42 || path != "/model/anthropic.claude-opus-5-5/count-tokens" {
		t.Errorf("%s gave %+v, %v", path, estimate, err)
	}
}

func TestWhatAPlatformLacksIsRefusedAtOnce(t *testing.T) {
	search := []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)}
	_, err := reckon.New(reckon.Config{Platform: must(cloud.ByName(t.Context(), "bedrock", "")), ServerTools: search})
	if err == nil || !strings.Contains(err.Error(), "Amazon Bedrock has no web search") {
		t.Errorf("got %v", err)
	}
	for _, p := range []*claude.Platform{
		must(cloud.ByName(t.Context(), "bedrock", "")), must(cloud.Vertex(t.Context(), cloud.VertexConfig{Project: "acme", Tokens: dummyTokens})),
	} {
		for _, cfg := range []reckon.Config{{Platform: p, HostedCode: true}, {Platform: p, Advisor: "claude-fable-5-2"}} {
			if _, err := reckon.New(cfg); err == nil || !strings.Contains(err.Error(), p.Name) {
				t.Errorf("%s: got %v", p.Name, err)
			}
		}
	}
}

func TestMissingSettingsAreNamed(t *testing.T) {
	t.Setenv("AWS_REGION", "")
	fault := func(_ *claude.Platform, err error) error { return err }
	for want, err := range map[string]error{
		"anthropic, bedrock, vertex, foundry": fault(cloud.ByName(t.Context(), "azure", "")),
		"AWS_REGION":                          fault(cloud.ByName(t.Context(), "bedrock", "")),
		"gcloud auth":                         fault(cloud.ByName(t.Context(), "vertex", "")),
		"ANTHROPIC_VERTEX_PROJECT_ID":         fault(cloud.Vertex(t.Context(), cloud.VertexConfig{Tokens: dummyTokens})),
		"is not a region":                     fault(cloud.Vertex(t.Context(), cloud.VertexConfig{Tokens: dummyTokens, Region: "US East"})),
		"ANTHROPIC_FOUNDRY_API_KEY":           fault(cloud.ByName(t.Context(), "foundry", "")),
		"ANTHROPIC_FOUNDRY_RESOURCE":          fault(cloud.Foundry(cloud.FoundryConfig{APIKey: token, Resource: "https://acme.example"})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestMissingAWSCredentialsAreNotRetried(t *testing.T) {
	asked := 0
	none := aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		asked++
		return aws.Credentials{}, &net.OpError{Op: "dial", Err: errors.New("no route")}
	})
	url, err := refused(t, must(cloud.Bedrock(t.Context(), cloud.BedrockConfig{Credentials: none})), "")
	if url != "" || asked != 1 || err == nil || !strings.Contains(err.Error(), "AWS_PROFILE") {
		t.Errorf("asked %d times, sent to %q and got %v", asked, url, err)
	}
}
