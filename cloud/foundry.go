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

	"github.com/reckon/reckon/claude"
)

// FoundryConfig says how to reach Microsoft Foundry. Its zero value reads the environment.
type FoundryConfig struct {
	// Resource is the name in https://NAME.services.ai.azure.com. It defaults to ANTHROPIC_FOUNDRY_RESOURCE.
	Resource string
	// BaseURL stands in for Resource, and ends in /anthropic. It defaults to ANTHROPIC_FOUNDRY_BASE_URL.
	BaseURL string
	// APIKey defaults to ANTHROPIC_FOUNDRY_API_KEY.
	APIKey string
	// Token stands in for APIKey. It is called for each request, and returns an
	// Entra ID token for the scope https://ai.azure.com/.default.
	Token func(context.Context) (string, error)
}

// Foundry returns Microsoft Foundry as a platform. There a model's id is the
// name of its deployment. Hosted code works only if Anthropic hosts that.
func Foundry(cfg FoundryConfig) (*claude.Platform, error) {
	if cfg.Token == nil {
		cfg.APIKey = cmp.Or(cfg.APIKey, os.Getenv("ANTHROPIC_FOUNDRY_API_KEY"))
		if cfg.APIKey == "" {
			return nil, errors.New("there is no key for Microsoft Foundry: set ANTHROPIC_FOUNDRY_API_KEY")
		}
	}
	if cfg.Resource == "" && cfg.BaseURL == "" {
		cfg.Resource, cfg.BaseURL = os.Getenv("ANTHROPIC_FOUNDRY_RESOURCE"), os.Getenv("ANTHROPIC_FOUNDRY_BASE_URL")
	}
	if cfg.BaseURL == "" {
		if cfg.Resource == "" || strings.ContainsAny(cfg.Resource, ":/.#?@") {
			return nil, errors.New("set ANTHROPIC_FOUNDRY_RESOURCE to the NAME in https://NAME.services.ai.azure.com")
		}
		cfg.BaseURL = "https://" + cfg.Resource + ".services.ai.azure.com/anthropic"
	}
	cfg.BaseURL = strings.TrimSuffix(cfg.BaseURL, "/v1/messages") // a deployment's target URI has it
	// The SDK's package foundry refuses a BaseURL while a resource is in the environment.
	authorize := func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		if cfg.Token == nil {
			r.Header.Set("X-Api-Key", cfg.APIKey)
			return next(r)
		}
		token, err := cfg.Token(r.Context())
		if err != nil {
			return nil, fmt.Errorf("no token from Entra ID: %w", err)
		}
		r.Header.Set("Authorization", "Bearer "+token)
		return next(r)
	}
	return &claude.Platform{
		Name: "Microsoft Foundry", Keys: []string{cfg.APIKey},
		Options:    []option.RequestOption{option.WithBaseURL(cfg.BaseURL), option.WithMiddleware(authorize)},
		HostedCode: true, Compaction: true, CountTokens: true,
	}, nil
}
