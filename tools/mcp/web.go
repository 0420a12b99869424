package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A webServer sends one session's requests to a server that has a URL.
type webServer struct {
	Server
	next    http.RoundTripper
	tokens  *tokenFile   // nil if the settings have an Authorization header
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
	if r.Body != nil {
		defer r.Body.Close() // each attempt sends a copy
	}
	if home, _ := url.Parse(w.URL); r.URL.Scheme != home.Scheme || r.URL.Host != home.Host {
		return nil, fmt.Errorf("the server points to %s://%s: if you trust that, make it the server's URL", r.URL.Scheme, r.URL.Host)
	}
	if w.tokens == nil {
		return w.send(r, "")
	}
	token, err := w.tokens.token(r.Context(), "")
	if err != nil {
		return nil, err
	}
	response, err := w.sendLoggedIn(r, token)
	refusal, refused := errors.AsType[*challenge](err)
	if !refused || token == "" || refusal.status != http.StatusUnauthorized {
		return response, err
	}
	refreshed, err := w.tokens.token(r.Context(), token)
	if err != nil {
		return nil, err
	} else if refreshed == "" {
		return nil, refusal
	}
	return w.sendLoggedIn(r, refreshed)
}

// sendLoggedIn returns a [challenge] in place of a response that asks for a login.
func (w *webServer) sendLoggedIn(r *http.Request, token string) (*http.Response, error) {
	response, err := w.send(r, token)
	if err != nil || !wantsLogin(response) {
		return response, err
	}
	response.Body.Close()
	return nil, &challenge{response.StatusCode, response.Header, token}
}

func wantsLogin(r *http.Response) bool {
	return r.StatusCode == http.StatusUnauthorized ||
		r.StatusCode == http.StatusForbidden && strings.Contains(r.Header.Get("Www-Authenticate"), "insufficient_scope")
}

func (w *webServer) send(r *http.Request, token string) (_ *http.Response, err error) {
	r = r.Clone(r.Context())
	if r.GetBody != nil {
		if r.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
	for name, value := range w.Headers {
		r.Header.Set(name, value)
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if version, ok := w.version.Load().(string); ok { // the SDK does this only for a connection that is not wrapped
		r.Header.Set("Mcp-Protocol-Version", version)
	}
	return cmp.Or(w.next, http.DefaultTransport).RoundTrip(r)
}

// listen passes on what the server sends outside any request, such as a
// question, until ctx ends or the server refuses the stream. The SDK opens this
// stream only for a connection that is not wrapped. Opened is called once
// the first attempt has an answer.
func (w *webServer) listen(ctx context.Context, session string, opened func(), receive func(jsonrpc.Message)) {
	defer opened()
	for {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.URL, nil)
		if err != nil {
			return
		}
		request.Header.Set("Accept", "text/event-stream")
		request.Header.Set("Mcp-Session-Id", session)
		response, err := w.RoundTrip(request)
		opened()
		if err == nil {
			streams := response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
			if streams {
				readEvents(scanLines(response.Body), receive)
			}
			response.Body.Close()
			if !streams && response.StatusCode < http.StatusInternalServerError {
				return
			}
		}
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
			return
		}
	}
}

func readEvents(lines *bufio.Scanner, receive func(jsonrpc.Message)) {
	var data []byte
	for lines.Scan() && len(data) < largestMessage {
		if part, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(data, part...)
		} else if len(lines.Bytes()) == 0 {
			if message, err := jsonrpc.DecodeMessage(data); err == nil {
				receive(message)
			}
			data = nil
		}
	}
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}
