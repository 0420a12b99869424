package reckontest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// The official SDK is the client here, so that these shapes are held to its types.
func sdkFor(srv *Server) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithAPIKey("test"), option.WithBaseURL(srv.URL),
		option.WithHTTPClient(srv.Client()), option.WithMaxRetries(0))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheSDKKeepsAThreadAndReplaysOneThatExpired(t *testing.T) {
	srv := Config{Now: today}.Start(t, Rounds(Reply(Think("Hm."), Text("Yes."))))
	client := sdkFor(srv)
	thread := client.Beta.Messages.NewThread(anthropic.BetaMessageThreadCreateParams{
		Model: "claude-opus-5-5", MaxTokens: 1024, System: []anthropic.BetaTextBlockParam{{Text: strings.Repeat("Be brief. ", 1000)}},
	})
	for _, pause := range []time.Duration{0, 4 * time.Minute, 4 * time.Minute, 5 * time.Minute} {
		srv.Advance(pause)
		must(thread.Send(t.Context(), anthropic.BetaMessageThreadSendParams{
			Messages: []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("And?"))},
		}))
	}
	var got []string
	var bytes int64
	for _, r := range srv.Requests() {
		got, bytes = append(got, fmt.Sprint(r.Thread, r.Status, len(r.Messages), len(r.System), r.Bytes > 10_000)), bytes+int64(len(r.Body()))
	}
	equal(t, "requests", strings.Join(got, "; "),
		"create200 1 10000 true; continue200 3 10000 false; continue200 5 10000 false; continue404 1 0 false; create200 7 10000 true")
	equal(t, "uploaded", srv.Uploaded(), bytes)
}

func TestThreadRules(t *testing.T) {
	arrived, gate := make(chan struct{}), make(chan struct{})
	c := cachedChat(t, Say("Yes."), Fail(529, ""), Reply(Do(func() { close(arrived) }), Wait(gate), Text("Yes.")), Say("Yes.").Times(5), Reply(Text("Ye"), Cut())).
		with("Anthropic-Beta", betaThreads, "thread.type", `"create"`)
	after := func(id string) *chat {
		return c.with("thread", `{"type":"continue","previous_message_id":`+id+"}", "tools", "", "system", "",
			"messages", `[{"role":"user","content":[{"type":"text","text":"And?","cache_control":{"type":"ephemeral"}}]}]`)
	}
	next := after(c.ok().Get("id").Raw)
	next.with("system", `"Hi"`).refused("cannot be sent")
	next.with("model", `"claude-opus-5-6"`, "Anthropic-Beta", betaThreads+","+betaEffort).refused("anthropic-beta, model")
	next.with("compaction.type", `"summarize"`, "Anthropic-Beta", betaThreads+","+betaCompact).refused("thread_unsupported_request")
	next.refused("529") // which leaves the thread as it was

	id := make(chan string)
	go func() { id <- next.ok().Get("id").Raw }()
	<-arrived
	next.refused("thread_continue_in_flight")
	close(gate)
	last := <-id
	next.refused("thread_already_continued")

	for range 5 { // earlier breakpoints do not add up to more than four
		last = after(last).ok().Get("id").Raw
		if u := c.srv.Last().Usage; u.CacheRead <= 3000 || u.CacheWrite5m != 2 {
			t.Errorf("a continued thread is billed %+v", u)
		}
	}
	if _, _, err := after(last).post(); err == nil {
		t.Error("the reply was not cut")
	}
	after(last).refused("thread_") // a broken reply uses the link up
}

// submit sends a batch of so many questions, after one long system prompt.
func submit(t *testing.T, client anthropic.Client, n int) string {
	var params anthropic.MessageBatchNewParams
	for i := range n {
		params.Requests = append(params.Requests, anthropic.MessageBatchNewParamsRequest{CustomID: fmt.Sprint("row-", i), Params: anthropic.MessageBatchNewParamsRequestParams{
			Model: "claude-opus-5-5", MaxTokens: 100, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(fmt.Sprint(i)))},
			System: []anthropic.TextBlockParam{{Text: strings.Repeat("abcd", 1000), CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		}})
	}
	return must(client.Messages.Batches.New(t.Context(), params)).ID
}

func batchState(t *testing.T, client anthropic.Client, id string) string {
	b := must(client.Messages.Batches.Get(t.Context(), id, anthropic.MessageBatchGetParams{}))
	n := b.RequestCounts
	return fmt.Sprint(b.ProcessingStatus, " ", []int64{n.Processing, n.Succeeded, n.Errored, n.Canceled, n.Expired})
}

func TestBatch(t *testing.T) {
	srv := Config{Now: today, BytesPerToken: 4, BatchTime: time.Hour}.Start(t, Script(func(r *Request) Turn {
		if turn, special := map[string]Turn{"row-0": Expire(), "row-1": Fail(500, "")}[r.CustomID]; special {
			return turn
		}
		return Say("row-" + r.Question)
	}))
	client := sdkFor(srv)
	id := submit(t, client, 200)
	srv.Advance(59 * time.Minute)
	equal(t, "before its end", batchState(t, client, id), "in_progress [200 0 0 0 0]")
	srv.Advance(time.Minute)
	equal(t, "at its end", batchState(t, client, id), "ended [0 198 1 0 1]")

	kinds, order, hits, listPrice := map[string]string{}, []string{}, 0, 0.0
	results := client.Messages.Batches.ResultsStreaming(t.Context(), id, anthropic.MessageBatchResultsParams{})
	for results.Next() {
		r := results.Current()
		kinds[r.CustomID], order = r.Result.Type, append(order, r.CustomID)
		if m := r.Result.Message; r.Result.Type == "succeeded" {
			equal(t, "answer", m.Content[0].Text, r.CustomID)
			hits += int(m.Usage.CacheReadInputTokens / 1000)
			listPrice += (4*float64(m.Usage.InputTokens) + 5*float64(m.Usage.CacheCreationInputTokens) + 0.2*float64(m.Usage.CacheReadInputTokens) + 20*float64(m.Usage.OutputTokens)) / 1e6
		}
	}
	equal(t, "results", fmt.Sprint(results.Err(), len(slices.Collect(maps.Keys(kinds))), kinds["row-0"], kinds["row-1"]), "<nil> 200expirederrored")
	near(t, "cost", srv.Cost(), listPrice/2)
	if hits < 140 || hits > 175 || order[0] == "row-0" && order[1] == "row-1" {
		t.Errorf("%d hits, in the order %q", hits, order[:5])
	}
	srv.Advance(29 * 24 * time.Hour)
	if late := client.Messages.Batches.ResultsStreaming(t.Context(), id, anthropic.MessageBatchResultsParams{}); late.Next() || late.Err() == nil {
		t.Error("results are kept beyond 29 days")
	}
}

func TestBatchesExpireAndAreListed(t *testing.T) {
	srv := Config{Now: today, BatchTime: 40 * time.Hour}.Start(t, Rounds(Say("Yes.")))
	client := sdkFor(srv)
	ids := []string{submit(t, client, 10), submit(t, client, 10), submit(t, client, 1)}
	srv.Advance(24 * time.Hour)
	equal(t, "expired", batchState(t, client, ids[1]), "ended [0 6 0 0 4]")
	equal(t, "billed", srv.Billed().Output, 12*srv.Tokens("Yes."))

	var listed []string
	for pages := client.Messages.Batches.ListAutoPaging(t.Context(), anthropic.MessageBatchListParams{Limit: anthropic.Int(1)}); pages.Next(); {
		listed = append(listed, pages.Current().ID)
	}
	equal(t, "listed", strings.Join(listed, " "), ids[2]+" "+ids[1]+" "+ids[0])
}

func TestBatchRules(t *testing.T) {
	c := newChat(t, lax.Start(t))
	send := func(params string, ids ...string) string {
		batch := c.with()
		batch.body = "{}"
		for _, id := range ids {
			batch = batch.with("requests.-1", fmt.Sprintf(`{"custom_id":%q,"params":%s}`, id, params))
		}
		_, body, _ := batch.fetch(http.MethodPost, "/v1/messages/batches")
		_, _, _ = batch.fetch(http.MethodGet, "/v1/messages/batches")
		for _, r := range slices.Backward(c.srv.Requests()) {
			if r.Refusal != "" {
				return r.Refusal
			}
		}
		return body
	}
	for _, test := range [][2]string{
		{send(c.body, "a", "a"), "not unique"},
		{send(c.body, "a/b"), "should match pattern"},
		{send(c.with("stream", "true").body, "a"), "stream: not supported"},
		{send(c.with("max_tokens", "0").body, "a"), "at least 1"},
		{send(c.with("colour", "1").body, "a"), "colour: Extra"},
	} {
		if !strings.Contains(test[0], test[1]) {
			t.Errorf("got %s, want %q", test[0], test[1])
		}
	}
}
