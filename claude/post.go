package claude

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

const (
	version      = "2026-10-21"
	plainVersion = "2023-06-01" // all that other servers know

	// smallBody is the size up to which a body is joined, which lets net/http send
	// it along with the headers. Above it, copying the history would cost more.
	smallBody = 32 << 10
)

// post sends req, to generate a reply or only to count its tokens, and returns a
// response that is no error. A small body is joined in buffer.
func (c *Client) post(ctx context.Context, req *Request, generate bool, buffer *bytes.Buffer) (*http.Response, error) {
	path, b := "/v1/messages/count_tokens", req.body(generate)
	if generate {
		path = "/v1/messages"
	}
	var content io.Reader = &bodyReader{body: b}
	if b.size <= smallBody || c.keyless {
		buffer.Reset()
		buffer.Grow(b.size)
		for _, part := range b.parts {
			buffer.Write(part)
		}
		content = bytes.NewReader(buffer.Bytes())
	}
	var betas string
	if req.Model.IsClaude() {
		betas = strings.Join(req.betas(), ",")
	}
	if c.plain != nil {
		return c.plain.post(ctx, path, content, req.Model.IsClaude(), betas)
	}

	var opts []option.RequestOption
	if !req.Model.IsClaude() {
		opts = append(opts, option.WithHeader("anthropic-version", plainVersion))
	} else if betas != "" {
		opts = append(opts, option.WithHeader("anthropic-beta", betas))
	}
	var resp *http.Response
	var whole any = content
	if _, joined := content.(*bytes.Reader); joined {
		whole = buffer.Bytes()
	}
	err := c.sdk.Post(ctx, path[1:], whole, &resp, opts...)
	return resp, err
}

// A plainEndpoint is a server that takes an API key at most. The SDK has
// nothing to add to such a request, so going round it spares the SDK's options and headers.
type plainEndpoint struct {
	http      *http.Client
	base, key string
}

func (p *plainEndpoint) post(ctx context.Context, path string, content io.Reader, isClaude bool, betas string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, p.base+path, content)
	if err != nil {
		return nil, err
	}
	r.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"reckon"}, "Anthropic-Version": {version}}
	if p.key != "" {
		r.Header["Authorization"] = []string{"Bearer " + p.key} // as the SDK sends it
	}
	if !isClaude {
		r.Header.Set("Anthropic-Version", plainVersion)
	} else if betas != "" {
		r.Header.Set("Anthropic-Beta", betas)
	}
	resp, err := attachBody(r, p.http.Do)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // the status says enough without it
	return nil, statusError(resp.StatusCode, resp.Header, string(text))
}

// attachBody gives a request the length and rewinding that net/http knows only for a body in one piece.
func attachBody(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	if b, ok := r.Body.(*bodyReader); ok {
		r.ContentLength = int64(b.size)
		r.GetBody = func() (io.ReadCloser, error) { return &bodyReader{body: b.body}, nil }
	}
	return next(r)
}
