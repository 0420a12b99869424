package server

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

// A Token lets its bearer use the server.
type Token struct {
	// Name owns the runs that are started with the token. Tokens see only the runs of their name.
	Name string
	// Secret is what a client sends: printable ASCII with no space.
	Secret string
	// Daily is the most that runs of this name may spend in a UTC day, in dollars. Zero is no cap.
	Daily float64
}

// A user is the bearer of a token, with the part of the journal that they see.
type user struct {
	name  string
	daily float64
	store *journal.Store
}

// users are found by the hash of their secret, so that the time of a search tells nothing of it.
type users map[[sha256.Size]byte]*user

func newUsers(tokens []Token, r *Runner) (users, error) {
	if len(tokens) == 0 {
		return nil, errors.New("a server needs a token")
	}
	all := users{}
	for _, t := range tokens {
		hash := sha256.Sum256([]byte(t.Secret))
		switch {
		case t.Name == "":
			return nil, errors.New("a token needs a name")
		case t.Secret == "" || strings.ContainsFunc(t.Secret, func(c rune) bool { return c <= ' ' || c > '~' }):
			return nil, fmt.Errorf("the token of %s must be printable ASCII with no space", t.Name)
		case all[hash] != nil:
			return nil, fmt.Errorf("%s and %s have the same token", all[hash].name, t.Name)
		case !(t.Daily >= 0) || math.IsInf(t.Daily, 0):
			return nil, fmt.Errorf("the daily cap of %s must be zero or more dollars", t.Name)
		case t.Daily > 0:
			if err := r.checkCap(t.Daily); err != nil {
				return nil, fmt.Errorf("the daily cap of %s: %w", t.Name, err)
			}
		}
		all[hash] = &user{t.Name, t.Daily, r.store.For(t.Name)}
	}
	return all, nil
}

// checkCap returns an error if the agent cannot be held to a dollar cap.
func (r *Runner) checkCap(usd float64) error {
	cfg := r.cfg.Agent
	cfg.MaxCost = usd
	_, err := reckon.New(cfg)
	return err
}

// bearer returns the user whose token a request has, or nil. A token in a
// cookie or a URL does not count, so a browser never sends one by itself.
func (u users) bearer(r *http.Request) *user {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	return u[sha256.Sum256([]byte(strings.TrimSpace(secret)))]
}

// policy lets the page load and reach nothing but this server, and run no script but its own.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses what another site made a browser send.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if allow(w); r.ContentLength != 0 { // net/http drains the body even of a request that is refused
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // not every writer has deadlines
		}
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-DNS-Prefetch-Control", "off")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case !s.answersTo(host) && r.URL.Path != "/healthz":
			s.fail(w, r, refuse(http.StatusForbidden, "this server does not answer to the name %.100q: its operator can add it with --host", host))
		case origins.Check(r) != nil:
			s.fail(w, r, refuse(http.StatusForbidden, "requests from other sites are refused"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo reports whether host is one that no stranger can point at this server.
func (s *Server) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	is := func(name string) bool { return strings.EqualFold(name, strings.TrimSuffix(host, ".")) }
	return err == nil || is("localhost") || slices.ContainsFunc(s.cfg.Hosts, is)
}
