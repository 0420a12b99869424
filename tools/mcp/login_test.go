package mcp_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/mcp"
)

// An authority is an MCP server and its authorization server. It holds a client
// to PKCE and to the resource, and each refresh token works once.
type authority struct {
	t        *testing.T
	url, mcp string

	mu        sync.Mutex
	redirects map[string]string     // by client
	grants    map[string]url.Values // the authorization request, by code or refresh token
	scopes    map[string]string     // by access token
	needs     string                // the scope that the MCP server requires
	life      int                   // of an access token, in seconds
	outage    int                   // the status with which the token endpoint fails
	refreshes int
	logins    atomic.Int32
}

func newAuthority(t *testing.T, sse bool) *authority {
	a := &authority{t: t, redirects: map[string]string{}, grants: map[string]url.Values{}, scopes: map[string]string{}, needs: "read", life: 3600}
	var tools http.Handler = sdk.NewStreamableHTTPHandler(echoServer, nil)
	if sse {
		tools = sdk.NewSSEHandler(echoServer, nil)
	}
	a.url = listen(t, a.authorize)
	a.mcp = listen(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/.well-known/") {
			sendJSON(w, map[string]any{"resource": a.mcp, "authorization_servers": []string{a.url}})
			return
		}
		a.mu.Lock()
		scopes, known := a.scopes[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		needs := a.needs
		a.mu.Unlock()
		switch {
		case !known:
			w.Header().Set("Www-Authenticate", `Bearer scope="`+needs+`"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !slices.Contains(strings.Fields(scopes), needs):
			w.Header().Set("Www-Authenticate", `Bearer error="insufficient_scope", scope="`+needs+`"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			tools.ServeHTTP(w, r)
		}
	}) + "/mcp"
	return a
}

func sendJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v)
}

func (a *authority) authorize(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		sendJSON(w, map[string]any{
			"issuer": a.url, "authorization_endpoint": a.url + "/authorize", "token_endpoint": a.url + "/token", "registration_endpoint": a.url + "/register",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		})
	case "/register":
		body, _ := io.ReadAll(r.Body)
		id := rand.Text()
		a.redirects[id] = gjson.GetBytes(body, "redirect_uris.0").Str
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		sendJSON(w, map[string]any{"client_id": id, "token_endpoint_auth_method": "none"})
	case "/authorize":
		query, code := r.URL.Query(), rand.Text()
		if a.grants[code] = query; a.redirects[query.Get("client_id")] != query.Get("redirect_uri") {
			a.t.Errorf("the redirect of %v is not registered", query)
		}
		http.Redirect(w, r, query.Get("redirect_uri")+"?code="+code+"&state="+query.Get("state"), http.StatusFound)
	case "/token":
		a.issue(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (a *authority) issue(w http.ResponseWriter, r *http.Request) {
	secret := r.FormValue("code") + r.FormValue("refresh_token")
	asked, refreshing := a.grants[secret], r.FormValue("grant_type") == "refresh_token"
	switch {
	case a.outage != 0:
		http.Error(w, "down, so "+secret+" is of no use", a.outage)
		return
	case asked == nil || r.FormValue("resource") != a.mcp || !refreshing && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge"):
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	case refreshing:
		a.refreshes++
	}
	access, refresh := rand.Text(), rand.Text()
	delete(a.grants, secret)
	a.grants[refresh], a.scopes[access] = asked, asked.Get("scope")
	sendJSON(w, map[string]any{"access_token": access, "token_type": "Bearer", "refresh_token": refresh, "expires_in": a.life})
}

func (a *authority) with(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *authority) anyToken() (token string) {
	a.with(func() {
		for token = range a.scopes {
			break
		}
	})
	return token
}

func visit(page string) error {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(page)
	if err == nil {
		response.Body.Close()
	}
	return err
}

// browser plays a user who agrees, after another page has called back with the wrong state.
func (a *authority) browser(_, page string) error {
	a.logins.Add(1)
	u, _ := url.Parse(page)
	return errors.Join(visit(u.Query().Get("redirect_uri")+"?code=forged&state=other"), visit(page))
}

func TestLoginIsKeptPrivately(t *testing.T) {
	for _, sse := range []bool{false, true} {
		a, dir := newAuthority(t, sse), filepath.Join(t.TempDir(), "logins")
		config := mcp.Config{"web": {URL: a.mcp, SSE: sse}}
		if _, err := mcp.Connect(t.Context(), config, &mcp.Options{TokenDir: dir}); !errors.Is(err, mcp.ErrLoginRequired) {
			t.Errorf("with nobody to log in: %v", err)
		}
		call(t, agentFor(connect(t, config, &mcp.Options{TokenDir: dir, OpenBrowser: a.browser}).Tools()), "web__echo", exact)

		later := agentFor(connect(t, config, &mcp.Options{TokenDir: dir}).Tools())
		if out := call(t, later, "web__echo", `{"said":"`+a.anyToken()+`"}`); string(out.Value) != `{"said":"[access token]"}` || a.logins.Load() != 1 {
			t.Errorf("got %s after %d logins", out.Value, a.logins.Load())
		}
		_ = filepath.Walk(dir, func(path string, info os.FileInfo, _ error) error {
			if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return nil
		})
		if _, err := mcp.Connect(t.Context(), mcp.Config{"web": {URL: a.mcp + "/other", SSE: sse}}, &mcp.Options{TokenDir: dir}); !errors.Is(err, mcp.ErrLoginRequired) {
			t.Errorf("another URL has the token: %v", err)
		}
	}
}

func TestTokensAreRefreshedOnceForAllProcesses(t *testing.T) {
	a := newAuthority(t, false)
	config, options := mcp.Config{"web": {URL: a.mcp}}, &mcp.Options{TokenDir: t.TempDir(), OpenBrowser: a.browser}
	agents := []*reckon.Agent{agentFor(connect(t, config, options).Tools()), agentFor(connect(t, config, options).Tools())}
	want := func(when string, refreshes, logins int) {
		t.Helper()
		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				if _, err := agents[i%2].CallTool(t.Context(), "web__echo", nil); err != nil {
					t.Errorf("%s: %v", when, err)
				}
			})
		}
		callers.Wait()
		a.with(func() {
			if a.refreshes != refreshes || int(a.logins.Load()) != logins {
				t.Errorf("%s: %d refreshes and %d logins, want %d and %d", when, a.refreshes, a.logins.Load(), refreshes, logins)
			}
		})
	}
	a.with(func() { clear(a.scopes) })
	want("when the server refuses the token", 1, 1)

	for _, status := range []int{http.StatusServiceUnavailable, http.StatusForbidden, http.StatusRequestTimeout} { // the last two are a proxy's
		a.with(func() { clear(a.scopes); a.outage = status })
		_, err := agents[0].CallTool(t.Context(), "web__echo", nil)
		if wantError(t, err, fmt.Sprint("refreshing the login: ", status)); strings.Contains(fmt.Sprint(err), "of no use") {
			t.Errorf("the error quotes the refresh token: %v", err)
		}
	}
	a.with(func() { a.outage = 0 })
	want("after an outage", 2, 1)

	a.with(func() { clear(a.scopes); clear(a.grants) })
	call(t, agents[0], "web__echo", exact)
	want("when the login is revoked", 2, 2)

	a.with(func() { clear(a.scopes); a.needs = "read"; a.life = 5 }) // which counts as expired at once
	call(t, agents[0], "web__echo", exact)
	a.with(func() { a.life = 3600 })
	want("when the token has expired", 4, 2)
}

func TestAWiderLoginKeepsItsScopesAndStopsTheClock(t *testing.T) {
	a := newAuthority(t, false)
	const timeout = 300 * time.Millisecond
	slow := func(server, page string) error {
		time.Sleep(time.Duration(a.logins.Load()) * 2 * timeout)
		return a.browser(server, page)
	}
	client := connect(t, mcp.Config{"web": {URL: a.mcp}}, &mcp.Options{TokenDir: t.TempDir(), OpenBrowser: slow})
	a.with(func() { a.needs = "write" })
	call(t, agentFor(client.Tools(), func(c *reckon.Config) { c.ToolTimeout = timeout }), "web__echo", exact)
	a.with(func() { a.needs = "read" })
	if call(t, agentFor(client.Tools()), "web__echo", exact); a.logins.Load() != 2 {
		t.Errorf("%d logins", a.logins.Load())
	}
}

func TestARegisteredClientFromTheFile(t *testing.T) {
	a := newAuthority(t, false)
	config, err := mcp.ReadConfig(write(t, t.TempDir(), "mcp.json",
		`{"mcpServers": {"web": {"url": "`+a.mcp+`", "oauth": {"clientId": "ours", "clientSecret": "dummy-secret", "scopes": "read more"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	client := connect(t, config, &mcp.Options{TokenDir: t.TempDir(), OpenBrowser: func(server, page string) error {
		u, _ := url.Parse(page)
		if scopes := strings.Fields(u.Query().Get("scope")); !slices.Contains(scopes, "more") {
			t.Errorf("it asks for %q", scopes)
		}
		a.with(func() { a.redirects["ours"] = u.Query().Get("redirect_uri") })
		return a.browser(server, page)
	}})
	if len(a.redirects) != 1 || !slices.Contains(client.Credentials(), "dummy-secret") {
		t.Errorf("the clients are %v, and the credentials %q", a.redirects, client.Credentials())
	}
}

func TestALoginThatIsRefusedOrGivenUp(t *testing.T) {
	a := newAuthority(t, false)
	config := mcp.Config{"web": {URL: a.mcp}}
	_, err := mcp.Connect(t.Context(), config, &mcp.Options{TokenDir: t.TempDir(), OpenBrowser: func(_, page string) error {
		u, _ := url.Parse(page)
		return visit(u.Query().Get("redirect_uri") + "?error=access_denied&state=" + u.Query().Get("state"))
	}})
	wantError(t, err, "MCP server web: logging in", "access_denied")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = mcp.Connect(ctx, config, &mcp.Options{TokenDir: t.TempDir(), OpenBrowser: func(_, _ string) error { cancel(); return nil }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
