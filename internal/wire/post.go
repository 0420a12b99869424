package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

const (
	version      = "2026-10-21"
	plainVersion = "2023-06-01" // all that other servers know

	// smallBody is the size up to which a body is joined, which lets net/http send
	// it along with the headers. Above it, copying the history would cost more.
	smallBody = 32 << 10
)

// header returns the one header, if any, in which r differs from other requests.
func (r *Request) header() (name, value string) {
	if !r.Model.IsClaude() {
		return "Anthropic-Version", plainVersion
	}
	return "Anthropic-Beta", strings.Join(r.betas(), ",")
}

// post sends the body of req. With an error, any response is good only for its header.
func (c *Client) post(ctx context.Context, path string, req *Request, b *body) (*http.Response, error) {
	name, value := req.header()
	if c.plain != nil {
		return c.plain.post(ctx, path, b, name, value)
	}
	var opts []option.RequestOption
	if value != "" {
		opts = append(opts, option.WithHeader(name, value))
	}
	var content any
	if b.size <= smallBody || c.keyless {
		content = b.join()
	} else {
		content = b.reader()
	}
	var resp *http.Response
	err := c.sdk.Post(ctx, path[1:], content, &resp, opts...)
	if api, ok := errors.AsType[*anthropic.Error](err); ok {
		resp = api.Response
	}
	return resp, err
}

// A plainEndpoint is a server that takes an API key at most. The SDK has
// nothing to add to such a request, and going round it saves 8% of the CPU of a short run.
type plainEndpoint struct {
	http                *http.Client
	base, authorization string
}

func (p *plainEndpoint) post(ctx context.Context, path string, b *body, name, value string) (*http.Response, error) {
	var content io.Reader
	if b.size <= smallBody {
		content = bytes.NewReader(b.join())
	} else {
		content = b.reader()
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, p.base+path, content)
	if err != nil {
		return nil, err
	}
	r.Header["Content-Type"], r.Header["User-Agent"], r.Header["Anthropic-Version"] = []string{"application/json"}, []string{"reckon"}, []string{version}
	if p.authorization != "" {
		r.Header["Authorization"] = []string{p.authorization}
	}
	if value != "" {
		r.Header[name] = []string{value}
	}
	resp, err := attachBody(r, p.http.Do)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // the status says enough without it
	return resp, statusError(resp.StatusCode, resp.Header, string(text))
}

// attachBody gives a request the length and rewinding that net/http knows only for a body in one piece.
func attachBody(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	if reader, ok := r.Body.(*bodyReader); ok {
		b := reader.body
		r.ContentLength = int64(b.size)
		r.GetBody = func() (io.ReadCloser, error) { return b.reader(), nil }
	}
	return next(r)
}
