package mcp

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A webServer sends one session's requests to a server that has a URL.
type webServer struct {
	Server
	next    http.RoundTripper
	version atomic.Value // of the protocol, once it is agreed
}

func (w *webServer) transport() sdk.Transport {
	client := &http.Client{Transport: w}
	if w.SSE {
		return &sdk.SSEClientTransport{Endpoint: w.URL, HTTPClient: client, MaxEventSize: largestMessage}
	}
	return &sdk.StreamableClientTransport{Endpoint: w.URL, HTTPClient: client, MaxEventSize: largestMessage, DisableStandaloneSSE: true}
}

// RoundTrip adds the headers. It goes nowhere but to the server, since they hold its credentials.
func (w *webServer) RoundTrip(r *http.Request) (*http.Response, error) {
	if home, _ := url.Parse(w.URL); r.URL.Scheme != home.Scheme || r.URL.Host != home.Host {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, fmt.Errorf("the server points to %s://%s: if you trust that, make it the server's URL", r.URL.Scheme, r.URL.Host)
	}
	r = r.Clone(r.Context())
	for name, value := range w.Headers {
		r.Header.Set(name, value)
	}
	if version, ok := w.version.Load().(string); ok { // the SDK does this only for a connection that is not wrapped
		r.Header.Set("Mcp-Protocol-Version", version)
	}
	return cmp.Or(w.next, http.DefaultTransport).RoundTrip(r)
}
