package oidc

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/oidcprovider"
	"github.com/reckon/reckon/server"
)

// start returns a sign-in whose page shows the name of whoever is signed in.
func start(t *testing.T, provider *oidcprovider.Provider) (*SignIn, string) {
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	s, err := New(t.Context(), Config{
		Issuer: provider.URL, ClientID: oidcprovider.ClientID, ClientSecret: oidcprovider.ClientSecret, URL: web.URL, Log: slog.New(slog.DiscardHandler),
		Admit: func(email string) *server.User {
			if !strings.HasSuffix(email, "@example.com") {
				return nil
			}
			return &server.User{Name: email}
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	mux.Handle("/auth/", s)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if u, _ := s.Authenticate(r); u != nil {
			fmt.Fprint(w, u.Name)
		}
	})
	return s, web.URL
}

func browser() *http.Client {
	jar, _ := cookiejar.New(nil)
	return &http.Client{Jar: jar}
}

// visit returns the body and the Location header that a request ends at.
func visit(t *testing.T, c *http.Client, method, url string) (body, location string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	resp, err := c.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return string(text), resp.Header.Get("Location")
}

func TestOnlyASoundTokenSignsIn(t *testing.T) {
	provider := oidcprovider.Start(t)
	_, page := start(t, provider)
	const ada = "ada@example.com"
	for _, c := range []struct {
		claims map[string]any
		want   string
	}{
		{map[string]any{"email": "Ada@Example.com", "email_verified": true}, ada},
		{map[string]any{"email": ada}, ada},
		{map[string]any{"email": ada, "email_verified": "true"}, ada},
		{map[string]any{"email": ada, "email_verified": false}, ""},
		{map[string]any{"email": "eve@other.example"}, ""},
		{map[string]any{}, ""},
		{map[string]any{"email": ada, "aud": "another-client"}, ""},
		{map[string]any{"email": ada, "iss": "http://127.0.0.1"}, ""},
		{map[string]any{"email": ada, "nonce": "another"}, ""},
		{map[string]any{"email": ada, "exp": 1}, ""},
	} {
		provider.Next(c.claims)
		b := browser()
		if got, _ := visit(t, b, "GET", page+"/auth/sign-in"); got != c.want {
			t.Errorf("%v signs in %q", c.claims, got)
		}
		visit(t, b, "POST", page+"/auth/sign-out")
		if got, _ := visit(t, b, "GET", page); got != "" {
			t.Errorf("%s is still signed in", got)
		}
	}
}

func TestASignInEndsInTheBrowserThatBeganIt(t *testing.T) {
	provider := oidcprovider.Start(t)
	provider.Next(map[string]any{"email": "ada@example.com"})
	_, page := start(t, provider)
	first := browser()
	first.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	_, atProvider := visit(t, first, "GET", page+"/auth/sign-in")
	if got, _ := visit(t, browser(), "GET", atProvider); got != "" {
		t.Errorf("another browser is signed in as %s", got)
	}
}

func TestOnlyOurUnexpiredCookieIsASession(t *testing.T) {
	provider := oidcprovider.Start(t)
	s, _ := start(t, provider)
	other, _ := start(t, provider)
	value := func(s *SignIn, c cookie) string {
		w := httptest.NewRecorder()
		s.set(w, c, "ada@example.com")
		set, _ := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
		return set.Value
	}
	good := value(s, sessionCookie)
	unsigned, _, _ := strings.Cut(good, ".")
	for _, text := range []string{good, unsigned, unsigned + ".", "", value(other, sessionCookie), value(s, attemptCookie), value(s, cookie{sessionCookie.name, -time.Second})} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.AddCookie(&http.Cookie{Name: sessionCookie.name, Value: text})
		if u, _ := s.Authenticate(r); (u != nil) != (text == good) {
			t.Errorf("%q is a session of %v", text, u)
		}
	}
}
