// Package cloud reaches Claude through Amazon Bedrock, Google Vertex AI or
// Microsoft Foundry. Give the platform that it returns to reckon.Config.Platform.
//
// An agent then uses only what that platform has, and plain model ids such as
// claude-opus-5-5 are spelled as the platform wants them. The key and base URL
// of the Claude API are never read.
//
// An id in the platform's own form is sent as it is. Others are spelled like this:
//
//	claude-opus-4-6   global.anthropic.claude-opus-4-6-v1              on Bedrock
//	claude-haiku-4-5  global.anthropic.claude-haiku-4-5-20251001-v1:0  on Bedrock
//	claude-haiku-4-5  claude-haiku-4-5@20251001                        on Vertex
//
// Bedrock refuses the newest version of the API for models up to 4.6, so those get
// bedrock-2023-05-31. It sends no pings and has no compaction, so there the model
// writes its own summary. No cloud has the Models API, so an unknown model is taken
// for the nearest of its line. A request may have 20 MB on Bedrock and 30 MB on
// Vertex.
//
// Claude Platform on AWS, Bedrock's Messages endpoint and Anthropic-managed Google
// Cloud have no constructor. For those, fill in a [claude.Platform] with options of
// Anthropic's SDK.
package cloud

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
)

// Names returns the names that [ByName] takes.
func Names() []string { return []string{"anthropic", "bedrock", "vertex", "foundry"} }

// ByName returns a platform that is set up from the environment, as its
// vendor's own tools are. For "anthropic" or "" it returns nil, which means
// the Claude API. A baseURL that is not empty replaces the platform's endpoint.
func ByName(ctx context.Context, name, baseURL string) (*claude.Platform, error) {
	switch strings.ToLower(name) {
	case "", "anthropic":
		return nil, nil
	case "bedrock":
		return Bedrock(ctx, BedrockConfig{BaseURL: baseURL})
	case "vertex":
		return Vertex(ctx, VertexConfig{BaseURL: baseURL})
	case "foundry":
		return Foundry(FoundryConfig{BaseURL: baseURL})
	}
	return nil, fmt.Errorf("there is no provider %q: choose one of %s", name, strings.Join(Names(), ", "))
}

// releaseDates are of the models that the clouds know only by a dated id.
var releaseDates = map[string]string{
	"claude-opus-4-5":   "20251101",
	"claude-sonnet-4-5": "20250929",
	"claude-haiku-4-5":  "20251001",
}

// dated splits a model's id into its name and its date, which is empty for the newer models.
func dated(id string) (name, date string) {
	const digits = len("20060102")
	if i := len(id) - digits; i > 0 && id[i-1] == '-' && strings.Trim(id[i:], "0123456789") == "" {
		return id[:i-1], id[i:]
	}
	return id, releaseDates[id]
}

// adapt returns an option that lets change edit each request, whose body is
// JSON, and gives failures the shape that the Claude API's have.
func adapt(change func(r *http.Request, body []byte) ([]byte, error)) option.RequestOption {
	return option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		if r.Body != nil {
			var sent bytes.Buffer
			sent.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
			if _, err := sent.ReadFrom(r.Body); err != nil {
				return nil, err
			}
			body, err := change(r, sent.Bytes())
			if err != nil {
				return nil, err
			}
			r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		response, err := next(r)
		if err == nil && response.StatusCode >= http.StatusBadRequest {
			reshapeError(response)
		}
		return response, err
	})
}

func reshapeError(response *http.Response) {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // the status is enough without it
	response.Body.Close()
	// Google wraps a stream's error in a list, and AWS spells its key in two ways.
	if message := cmp.Or(gjson.GetBytes(body, "0.error.message").Str, gjson.GetBytes(body, "Message").Str, gjson.GetBytes(body, "message").Str); message != "" {
		if strings.HasPrefix(message, "Input is too long") { // the wording on which an agent compacts
			message = "prompt is too long: " + message
		}
		body, _ = sjson.SetBytes([]byte(`{"type":"error"}`), "error.message", message)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
}
