package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
)

// BedrockConfig says how to reach Amazon Bedrock. Its zero value does what the AWS command line does.
type BedrockConfig struct {
	// Region defaults to AWS_REGION, then to that of the profile.
	Region string
	// Credentials default to AWS's usual chain. A Bedrock API key in
	// AWS_BEARER_TOKEN_BEDROCK comes before either.
	Credentials aws.CredentialsProvider
	// BaseURL defaults to ANTHROPIC_BEDROCK_BASE_URL, then to the region's runtime.
	BaseURL string
}

// Bedrock returns Amazon Bedrock as a platform. A plain model id means its
// global inference profile; to keep requests in one area, give Bedrock's own
// id, such as eu.anthropic.claude-opus-5-5.
func Bedrock(ctx context.Context, cfg BedrockConfig) (*claude.Platform, error) {
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRegion(cfg.Region), config.WithCredentialsProvider(cfg.Credentials))
	if err != nil {
		return nil, fmt.Errorf("the settings of AWS: %w", err)
	}
	if loaded.Region == "" {
		return nil, errors.New("there is no region for Amazon Bedrock: set AWS_REGION")
	}
	chain := loaded.Credentials
	keys := []string{os.Getenv("AWS_BEARER_TOKEN_BEDROCK"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")}
	if aws.IsCredentialsProvider(chain, credentials.StaticCredentialsProvider{}) { // from cfg or a profile, and read without the network
		fixed, _ := chain.Retrieve(ctx) // the first request reports a failure
		keys = append(keys, fixed.SecretAccessKey, fixed.SessionToken)
	}
	loaded.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := chain.Retrieve(ctx)
		if err != nil { // not wrapped: the chain ends on a network error, which would be tried again and again
			err = errors.New("no AWS credentials: set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK (" + err.Error() + ")")
		}
		return found, err
	})
	options := []option.RequestOption{adapt(forBedrock), bedrock.WithConfig(loaded)}
	if cfg.BaseURL != "" {
		options = append(options, option.WithBaseURL(cfg.BaseURL))
	}
	return &claude.Platform{Name: "Amazon Bedrock", Options: options, Keys: keys, CountTokens: true, NoWebTools: true, NoPings: true}, nil
}

// forBedrock sets the model's id and the version of the API, and leaves the rest to the SDK.
func forBedrock(r *http.Request, body []byte) ([]byte, error) {
	id := bedrockID(gjson.GetBytes(body, "model").Str)
	// Bedrock refuses the SDK's version for the models up to 4.6, which are those that take a
	// thinking budget. An ARN that hides its model is taken for one of them.
	if model, known := claude.Lookup(id); model.Supports(claude.Enabled) || !known && strings.Contains(id, ":") {
		r.Header.Set("anthropic-version", "bedrock-2023-05-31")
	}
	if i := strings.Index(id, "anthropic.claude-"); i >= 0 && strings.HasSuffix(r.URL.Path, "/count_tokens") {
		id = id[i:] // Bedrock counts for a model, and not for its inference profile
	}
	return sjson.SetBytes(body, "model", id)
}

func bedrockID(id string) string {
	if !strings.HasPrefix(id, "claude-") {
		return id
	}
	switch name, date := dated(id); {
	case date != "":
		id = name + "-" + date + "-v1:0"
	case id == "claude-opus-4-6":
		id += "-v1"
	}
	return "global.anthropic." + id
}
