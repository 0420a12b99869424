package bill

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"

	rt "github.com/reckon/reckon/reckontest"
)

const invoiceSchema = `{"type":"object","properties":{"vendor":{"type":"string"},"total":{"type":"number"},"summary":{"type":"string"}},` +
	`"required":["vendor","total","summary"],"additionalProperties":false}`

// withSDK uses the tool runner of the official Go SDK.
func withSDK(t *testing.T, srv *rt.Server, j *job, m mode) (finished int) {
	opts := []option.RequestOption{option.WithoutEnvironmentDefaults(), option.WithBaseURL(srv.URL), option.WithAPIKey("dummy"), option.WithHTTPClient(srv.Client())}
	base := sdk.BetaMessageNewParams{Model: j.Model, MaxTokens: 4096, System: []sdk.BetaTextBlockParam{{Text: j.System}}}
	if j.Typed {
		base.OutputConfig.Format.Schema = json.RawMessage(invoiceSchema)
	}
	if m != plain {
		opts = append(opts, option.WithMaxRetries(j.Tuned.Retries))
		base.System[0].CacheControl.TTL = sdk.BetaCacheControlEphemeralTTL(j.Tuned.Lifetime)
		if !j.Tuned.PrefixOnly {
			base.CacheControl = base.System[0].CacheControl
		}
	}
	client := sdk.NewClient(opts...)
	if m == batched {
		return inOneBatch(t, &client.Beta.Messages.Batches, j, base)
	}
	lookup, err := toolrunner.NewBetaToolFromJSONSchema("lookup", lookupDescription, func(_ context.Context, in lookupInput) (sdk.BetaToolResultBlockParamContentUnion, error) {
		return sdk.BetaToolResultBlockParamContentUnion{OfText: &sdk.BetaTextBlockParam{Text: in.Key + j.Result}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}

	converse := func(run int) bool {
		for params, turn := base, 0; ; turn++ {
			params.Messages = append(params.Messages, sdk.NewBetaUserMessage(sdk.NewBetaTextBlock(j.question(run, turn))))
			if j.Typed {
				answer, err := client.Beta.Messages.New(t.Context(), params)
				return err == nil && answer.Content[0].Text == j.Answer
			}
			runner := client.Beta.Messages.NewToolRunner([]sdk.BetaTool{lookup}, sdk.BetaToolRunnerParams{BetaMessageNewParams: params})
			answer, err := runner.RunToCompletion(t.Context())
			if right := err == nil && answer.Content[0].Text == j.Answer; !right || turn == len(j.Pauses) {
				return right
			}
			params.Messages = runner.Messages()
			time.Sleep(j.Pauses[turn])
		}
	}
	if m == plain {
		return each(0, j.Runs, j.AtOnce, converse)
	}
	return each(0, 1, 1, converse) + each(1, j.Runs, j.Tuned.AtOnce, converse) // the first run warms the cache
}

func inOneBatch(t *testing.T, batches *sdk.BetaMessageBatchService, j *job, base sdk.BetaMessageNewParams) (finished int) {
	var params sdk.BetaMessageBatchNewParams
	for run := range j.Runs {
		params.Requests = append(params.Requests, sdk.BetaMessageBatchNewParamsRequest{CustomID: fmt.Sprint(run), Params: sdk.BetaMessageBatchNewParamsRequestParams{
			Model: base.Model, MaxTokens: base.MaxTokens, System: base.System, OutputConfig: base.OutputConfig,
			Messages: []sdk.BetaMessageParam{sdk.NewBetaUserMessage(sdk.NewBetaTextBlock(j.question(run, 0)))},
		}})
	}
	batch, err := batches.New(t.Context(), params)
	for err == nil && batch.ProcessingStatus != "ended" {
		time.Sleep(time.Minute)
		batch, err = batches.Get(t.Context(), batch.ID, sdk.BetaMessageBatchGetParams{})
	}
	if err != nil {
		t.Fatal(err)
	}
	results := batches.ResultsStreaming(t.Context(), batch.ID, sdk.BetaMessageBatchResultsParams{})
	defer results.Close()
	for results.Next() {
		if content := results.Current().Result.Message.Content; len(content) > 0 && content[0].Text == j.Answer {
			finished++
		}
	}
	return finished
}
