package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// policy lets the page load and reach nothing but this server, and run no script but its own.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses what another site made a browser send.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		extendWrite(w)
		if r.ContentLength != 0 { // net/http drains the body even of a request that is refused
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
