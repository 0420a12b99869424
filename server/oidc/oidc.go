// Package oidc signs a server's users in through an OpenID Connect provider.
//
// A session is a signed cookie, so it needs no storage, and every server that
// has the client's secret accepts it.
package oidc

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/reckon/reckon/server"
)

// Config describes the provider, and the server as its client. All but Log are required.
type Config struct {
	// Issuer is the provider's URL, under which it has its discovery document.
	Issuer                 string
	ClientID, ClientSecret string
	// URL is where users open the page. The provider must allow redirects to auth/callback under it.
	URL string
	// Admit returns the user who has an email address, given in lower case, or
	// nil for one who may not use the server. It is asked at every request.
	Admit func(email string) *server.User
	// Log gets the reason for each sign-in that fails. The default is [slog.Default].
	Log *slog.Logger
}

// A SignIn is a server's [server.Config.SignIn], and has its [server.Config.Authenticate].
type SignIn struct {
	http.Handler
	cfg      Config
	page     *url.URL
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier
}

// A cookie is one of the two that a browser gets.
type cookie struct {
	name  string
	lasts time.Duration
}

var (
	attemptCookie = cookie{"reckon-sign-in", 10 * time.Minute} // while the user is at the provider
	sessionCookie = cookie{"reckon-session", 12 * time.Hour}
)

// patience bounds a request to the provider.
const patience = 30 * time.Second

// New reads the provider's discovery document.
func New(ctx context.Context, cfg Config) (*SignIn, error) {
	page, err := url.Parse(strings.TrimSuffix(cfg.URL, "/") + "/")
	switch {
	case err != nil || page.Host == "" || page.Scheme != "https" && page.Scheme != "http":
		return nil, errors.New("signing in needs the page's URL, such as https://reckon.example.com")
	case cfg.ClientID == "" || cfg.Admit == nil:
		return nil, errors.New("signing in needs a client's id, and a rule for who is admitted")
	case len(cfg.ClientSecret) < 16:
		return nil, errors.New("signing in needs the client's secret, of 16 characters or more, which also signs the sessions")
	case cfg.Log == nil:
		cfg.Log = slog.Default()
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: patience}), cfg.Issuer)
	if err != nil {
		return nil, fmt.Errorf("the provider at %s: %w", cfg.Issuer, err)
	}
	mux := http.NewServeMux()
	s := &SignIn{Handler: mux, cfg: cfg, page: page, verifier: provider.Verifier(&oidc.Config{ClientID: cfg.ClientID}), oauth: oauth2.Config{
		ClientID: cfg.ClientID, ClientSecret: cfg.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: page.JoinPath("auth/callback").String(), Scopes: []string{oidc.ScopeOpenID, "email"},
	}}
	mux.HandleFunc("GET /auth/sign-in", s.begin)
	mux.HandleFunc("GET /auth/callback", s.finish)
	mux.HandleFunc("POST /auth/sign-out", func(w http.ResponseWriter, _ *http.Request) { s.set(w, sessionCookie, nil) })
	return s, nil
}

// Authenticate returns the user whose session a request has, or nil.
func (s *SignIn) Authenticate(r *http.Request) (*server.User, error) {
	var email string
	if !s.get(r, sessionCookie, &email) {
		return nil, nil
	}
	return s.cfg.Admit(email), nil
}

// An attempt ties the provider's answer to the browser that asked for it.
type attempt struct{ State, Nonce, Verifier string }

func (s *SignIn) begin(w http.ResponseWriter, r *http.Request) {
	a := attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
	s.set(w, attemptCookie, a)
	http.Redirect(w, r, s.oauth.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), http.StatusFound)
}

func (s *SignIn) finish(w http.ResponseWriter, r *http.Request) {
	email, err := s.verify(r)
	s.set(w, attemptCookie, nil)
	if err != nil {
		s.cfg.Log.Warn("a sign-in failed", "error", err)
		http.Redirect(w, r, s.page.String()+"#refused", http.StatusFound)
		return
	}
	s.set(w, sessionCookie, email)
	http.Redirect(w, r, s.page.String(), http.StatusFound)
}

// verify returns the address of the user whom the provider has sent back.
func (s *SignIn) verify(r *http.Request) (string, error) {
	var a attempt
	if !s.get(r, attemptCookie, &a) || r.FormValue("state") != a.State {
		return "", fmt.Errorf("it was not begun in this browser at %s, or took over %v", s.page, attemptCookie.lasts)
	}
	if refusal := r.FormValue("error"); refusal != "" {
		return "", fmt.Errorf("the provider said %.100q: %.200q", refusal, r.FormValue("error_description"))
	}
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	token, err := s.oauth.Exchange(ctx, r.FormValue("code"), oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return "", err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := s.verifier.Verify(ctx, raw)
	if err != nil {
		return "", err
	}
	var claims struct {
		Email    string `json:"email"`
		Verified any    `json:"email_verified"` // some providers give a string, and some nothing
	}
	err = id.Claims(&claims)
	switch email := strings.ToLower(claims.Email); {
	case err != nil:
		return "", err
	case id.Nonce != a.Nonce:
		return "", errors.New("the ID token was made for another sign-in")
	case email == "":
		return "", errors.New("the ID token has no email claim: have the provider add it")
	case claims.Verified != nil && fmt.Sprint(claims.Verified) != "true":
		return "", fmt.Errorf("the provider has not verified %q", email)
	case s.cfg.Admit(email) == nil:
		return "", fmt.Errorf("%q is not among the server's users", email)
	default:
		return email, nil
	}
}

// signed is what a cookie holds.
type signed struct {
	Value   any       `json:"value"`
	Expires time.Time `json:"expires"`
}

// sign returns a cookie's text for a payload. It is good for no other cookie and no other page.
func (s *SignIn) sign(c cookie, payload string) string {
	mac := hmac.New(sha256.New, []byte(s.cfg.ClientSecret))
	fmt.Fprintf(mac, "%q %q %s", c.name, s.page, payload)
	return payload + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// set gives the browser a cookie, or for nil takes it away.
func (s *SignIn) set(w http.ResponseWriter, c cookie, value any) {
	set := &http.Cookie{Name: c.name, Path: s.page.Path, MaxAge: -1, HttpOnly: true, Secure: s.page.Scheme == "https", SameSite: http.SameSiteLaxMode}
	if value != nil {
		payload, _ := json.Marshal(signed{value, time.Now().Add(c.lasts)}) // it is only text
		set.Value, set.MaxAge = s.sign(c, base64.RawURLEncoding.EncodeToString(payload)), int(c.lasts.Seconds())
	}
	http.SetCookie(w, set)
}

// get reads a cookie into value, and reports whether it is ours and still good.
func (s *SignIn) get(r *http.Request, c cookie, value any) bool {
	got, err := r.Cookie(c.name)
	if err != nil {
		return false
	}
	payload, _, _ := strings.Cut(got.Value, ".")
	text, err := base64.RawURLEncoding.DecodeString(payload)
	content := signed{Value: value}
	return err == nil && hmac.Equal([]byte(got.Value), []byte(s.sign(c, payload))) && json.Unmarshal(text, &content) == nil && time.Now().Before(content.Expires)
}
