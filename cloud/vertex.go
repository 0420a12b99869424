package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/reckon/reckon/claude"
)

// VertexConfig says how to reach Vertex AI. Its zero value uses the application default credentials.
type VertexConfig struct {
	// Project defaults to ANTHROPIC_VERTEX_PROJECT_ID, then to
	// GOOGLE_CLOUD_PROJECT, then to that of the credentials.
	Project string
	// Region defaults to CLOUD_ML_REGION, then to "global".
	Region string
	// Tokens default to those of the application default credentials.
	Tokens oauth2.TokenSource
	// BaseURL defaults to ANTHROPIC_VERTEX_BASE_URL, then to the region's endpoint.
	BaseURL string
}

// Vertex returns Google's Vertex AI as a platform.
func Vertex(ctx context.Context, cfg VertexConfig) (*claude.Platform, error) {
	cfg.Project = cmp.Or(cfg.Project, os.Getenv("ANTHROPIC_VERTEX_PROJECT_ID"), os.Getenv("GOOGLE_CLOUD_PROJECT"))
	cfg.Region = cmp.Or(cfg.Region, os.Getenv("CLOUD_ML_REGION"), "global")
	if strings.Trim(cfg.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" { // it becomes part of a host name
		return nil, fmt.Errorf("%q is not a region of Vertex AI, such as global, eu or us-east5", cfg.Region)
	}
	if cfg.Tokens == nil {
		// The credentials keep their context, to renew tokens for as long as the platform is used.
		found, err := google.FindDefaultCredentials(context.WithoutCancel(ctx), "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, fmt.Errorf("no Google credentials: run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS (%w)", err)
		}
		cfg.Tokens, cfg.Project = found.TokenSource, cmp.Or(cfg.Project, found.ProjectID)
	}
	if cfg.Project == "" {
		return nil, errors.New("there is no project for Vertex AI: set ANTHROPIC_VERTEX_PROJECT_ID")
	}
	cfg.Tokens = oauth2.ReuseTokenSource(nil, cfg.Tokens)
	base := cmp.Or(cfg.BaseURL, os.Getenv("ANTHROPIC_VERTEX_BASE_URL"), vertexEndpoint(cfg.Region))
	return &claude.Platform{
		Name: "Vertex AI", Compaction: true, CountTokens: true, Regional: cfg.Region != "global",
		Options: []option.RequestOption{option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(base, "/"), "/v1")), adapt(cfg.translate)},
	}, nil
}

func vertexEndpoint(region string) string {
	switch region {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}

// translate does the work of the SDK's package vertex, which would link
// Google's API client and gRPC into every program, and slow its start.
func (cfg VertexConfig) translate(r *http.Request, body []byte) ([]byte, error) {
	token, err := cfg.token(r.Context())
	if err != nil {
		return nil, fmt.Errorf("no token from Google: %w", err)
	}
	token.SetAuthHeader(r)

	id := gjson.GetBytes(body, "model").Str
	if name, date := dated(id); date != "" {
		id = name + "@" + date
	}
	prefix, endpoint, _ := strings.Cut(r.URL.Path, "/v1/messages")
	method := id + ":rawPredict"
	if gjson.GetBytes(body, "stream").Bool() {
		method = id + ":streamRawPredict"
	}
	if endpoint == "/count_tokens" {
		method = "count-tokens:rawPredict"
		body, err = sjson.SetBytes(body, "model", id)
	} else {
		body, err = sjson.DeleteBytes(body, "model")
	}
	if err != nil {
		return nil, err
	}
	r.URL.Path = fmt.Sprintf("%s/v1/projects/%s/locations/%s/publishers/anthropic/models/%s", prefix, cfg.Project, cfg.Region, method)
	version := r.Header.Get("anthropic-version")
	r.Header.Del("anthropic-version")
	return sjson.SetBytes(body, "anthropic_version", version)
}

// token returns when ctx ends, which a token source cannot.
func (cfg VertexConfig) token(ctx context.Context) (*oauth2.Token, error) {
	var token *oauth2.Token
	done := make(chan error, 1)
	go func() {
		var err error
		token, err = cfg.Tokens.Token()
		done <- err
	}()
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
