package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/redact"
)

// The defaults of [Config.MaxRounds], [Config.MaxCost] and [Config.Patience].
const (
	DefaultMaxRounds = 20
	DefaultMaxCost   = 5.0
	DefaultPatience  = 10 * time.Minute
)

// Config describes an agent. Every zero value is a good default: most programs
// set only System, Tools, MaxCost and Journal.
type Config struct {
	// Model is a Claude model, by any platform's id, or whatever a compatible
	// server at BaseURL serves. The default is claude-opus-5-5.
	Model string
	// Fallback are the models to go on with, in order, when the one in use is
	// overloaded, declines to answer or keeps failing. Each question begins with Model.
	// When all are overloaded, the run waits for whichever recovers first.
	Fallback []string
	// System is the system prompt. What differs between users belongs in [Options.Context].
	System string
	// TellDate tells the model today's date, in a message that leaves the cached prompt as it is.
	TellDate bool
	// Tools are what the model may call.
	Tools []Tool
	// MoreTools returns further tools that can come and go, such as an MCP
	// client's. It is asked by [New] and before each request, concurrently, and
	// should return the same slice until they change. Their Warm and State are not used.
	MoreTools func(context.Context) []Tool

	// Depth is how much the model thinks. The default is [Auto].
	Depth Depth
	// Thinking tunes what the depths mean, or replaces Depth by an exact setting.
	Thinking Thinking
	// Plan has the model write a plan for each question before any tool runs.
	Plan bool
	// ReviewPlan returns the plan to carry out, edited or not. An error
	// rejects it and ends the run as [Cancelled], but [ErrApprovalRequired] parks
	// the run for [Conversation.DecidePlan]. Nil accepts every plan that
	// has not been rejected before.
	ReviewPlan func(ctx context.Context, plan string) (string, error)

	// MaxRounds is the number of replies after which the model is asked, once,
	// for its best answer so far. The default is 20.
	MaxRounds int
	// MaxCost is the most that one run may spend, in dollars. The default is 5.
	// Setting it is an error if the model's price is unknown.
	MaxCost float64
	// TokenCap stands in for MaxCost where the price is unknown: the most
	// tokens, read and written, of one run. The default is 2,000,000 and, for
	// Claude, no more than would cost [DefaultMaxCost] on its dearest model.
	TokenCap int
	// Budget is a further cap, shared by all the runs and agents that have it.
	Budget *Budget
	// MaxTokens bounds one reply, thinking included. By default it follows the
	// depth, and rises to the model's limit when a reply is cut off.
	MaxTokens int
	// Alerts raise an [EventNote] when a run passes them.
	Alerts Alerts
	// OnStuck is called when the model makes no progress, with the reason. It
	// returns advice for the model, or an error to end the run as [Stuck]. By
	// default the model gets one note, and the run ends if that does not help.
	OnStuck func(ctx context.Context, reason string) (advice string, err error)

	// Approve decides on calls that need approval, one at a time within a run.
	// It sees the real input, not redacted. It approves by returning nil, and
	// refuses with an error, which the model reads. Without Approve, or when it
	// returns [ErrApprovalRequired], the run ends as [AwaitingApproval], to go
	// on after [Conversation.Approve] or [Conversation.Deny].
	Approve func(ctx context.Context, call Call) error
	// Hooks change or refuse what a run sends, calls and answers. Each is a
	// layer: the first sees a call first, and its output last.
	Hooks []Hooks
	// Verify traces each figure of an answer to the data. The default is [VerifyOff].
	Verify Verify
	// MaxCorrections is how often the model is sent back when a check refuses
	// its answer. The default is 2; negative is never.
	MaxCorrections int
	// ToolTimeout bounds one call, less any wait for approval. The default is 2 minutes.
	ToolTimeout time.Duration
	// MaxParallel bounds the calls that run at once, for a reply and again for
	// each script. The default is 16.
	MaxParallel int
	// MaxCodeCalls bounds the calls of one script. The default is 10,000.
	MaxCodeCalls int
	// MaxOutput is the most bytes of a result that the model reads. The default
	// is 50,000, or less where the results of one reply could fill the window.
	MaxOutput int

	// Cache fixes the lifetime of the prompt cache. By default reckon chooses
	// it, and renews the cache while a tool or a hook keeps the run waiting.
	// See also [Conversation.KeepWarm].
	Cache claude.Cache
	// Threads says whether the server keeps a long history between requests, so
	// that each uploads only what is new. The default is yes on Anthropic's own API.
	Threads *bool
	// CompactAt is the size, in tokens, at which a summary replaces the earlier
	// messages. The default is 70% of the model's window or, from 140,000 up, the
	// prompt that could cost half of MaxCost. Negative is never.
	CompactAt int
	// DeferAbove is the size of all tool definitions, in bytes, above which the
	// model searches for tools on demand. The default is 40,000; negative is never.
	DeferAbove int

	// HostedCode lets the model call Tools from Python in Anthropic's container.
	HostedCode bool
	// OutDir returns the folder for files that hosted code makes. Without it they are not fetched.
	OutDir func(conversation string) string
	// Advisor names a model that the model may consult, up to twice a request.
	Advisor string
	// ServerTools are definitions of tools that the API runs, such as web
	// search. Those that cost money need max_uses, so that the cap can hold.
	ServerTools []json.RawMessage
	// Betas are further values for the anthropic-beta header.
	Betas []string

	// Journal stores every entry before it takes effect. Without one, a
	// conversation lives in memory.
	Journal Journal
	// Meta is JSON that is recorded with each question, for the application to
	// find its own settings again when it resumes.
	Meta json.RawMessage
	// Observe is called as each run begins, and its result with each event. It is
	// also called for each note of [Conversation.KeepWarm], which no [EventEnd]
	// follows. Only then does ctx have the [Scope] of the same conversation.
	Observe func(ctx context.Context, conversation string) func(Event)
	// StreamInput adds an [EventInput] for each piece of a call's input. Half a
	// JSON value cannot be redacted as surely as a whole one, so it is off by default.
	StreamInput bool
	// Redact adds secrets and patterns to those that are hidden from events and results.
	// The patterns are recorded, so that they hold for whoever reads the record. The secrets are not.
	Redact redact.Config
	// Raw turns redaction off.
	Raw bool
	// Credentials are kept out of everything: the record, requests and answers.
	// The API key is always one. One that could be data, such as "postgres", is
	// removed only where text presents it as a secret, as in password=postgres.
	Credentials []string

	// APIKey defaults to ANTHROPIC_API_KEY, then to the SDK's other sources.
	APIKey string
	// BaseURL defaults to ANTHROPIC_BASE_URL. One that is not Anthropic's needs
	// no key, but gets the key if there is one, as a gateway must.
	BaseURL string
	// Workspace is the id of the workspace to use, for a key that is not scoped
	// to one. The default is ANTHROPIC_WORKSPACE_ID.
	Workspace string
	// HTTPClient sends the requests.
	HTTPClient *http.Client
	// Header is added to every request. The value of one whose name suggests a
	// key or a token counts among the Credentials.
	Header http.Header
	// Body has further fields for every request for a reply, such as
	// "service_tier". Those that reckon sets itself, or that could cost more
	// than the cap sets aside, are refused.
	Body map[string]any
	// Platform selects a cloud in place of the Claude API; see package cloud.
	Platform *claude.Platform
	// Models add to the table of models, or replace its rows.
	Models []claude.Model
	// Patience is how long a request waits out overload, rate limits and a lost
	// network. The default is 10 minutes, unless Retries or RetryDelay is set.
	// Without patience, as when it is negative, such failures use up retries.
	Patience time.Duration
	// Retries is how often a failed request is tried again. The default is 5;
	// negative is never. If it is set, it counts the tries within Patience too.
	Retries int
	// RetryDelay is the first wait, which then doubles. The default is half a second.
	RetryDelay time.Duration
	// StallTimeout is the longest silence in a reply. Pings count as life, for
	// up to ten times as long. The default is 5 minutes, or 15 on Bedrock and
	// for a model that is not Claude, which send no pings.
	StallTimeout time.Duration
	// Now is the clock for entries, cache lifetimes and retirements. The default is [time.Now].
	Now func() time.Time
}

// check refuses values that make no sense on any model.
func (c *Config) check() error {
	for _, v := range []struct {
		name  string
		value float64
	}{
		{"MaxRounds", float64(c.MaxRounds)}, {"MaxCost", c.MaxCost}, {"TokenCap", float64(c.TokenCap)},
		{"MaxTokens", float64(c.MaxTokens)}, {"ToolTimeout", float64(c.ToolTimeout)}, {"MaxParallel", float64(c.MaxParallel)},
		{"MaxCodeCalls", float64(c.MaxCodeCalls)}, {"MaxOutput", float64(c.MaxOutput)},
		{"RetryDelay", float64(c.RetryDelay)}, {"StallTimeout", float64(c.StallTimeout)},
		{"an alert", min(c.Alerts.USD, float64(c.Alerts.ThinkingTokens), float64(c.Alerts.Rounds))},
	} {
		if v.value < 0 || math.IsNaN(v.value) {
			return fmt.Errorf("%s must be zero or more", v.name)
		}
	}
	if err := c.Budget.check(); err != nil {
		return err
	}
	switch c.Cache {
	case "", claude.Cache5m, claude.Cache1h, claude.CacheOff:
	default:
		return fmt.Errorf("unknown cache lifetime %q: use 5m, 1h or off", c.Cache)
	}
	if c.Meta != nil && !json.Valid(c.Meta) {
		return errors.New("the value of Meta is not JSON")
	}
	for _, m := range c.Models {
		if m.ID == "" || m.Context <= 0 || m.MaxOutput <= 0 {
			return fmt.Errorf("model %q needs an id, a context size and an output limit", m.ID)
		}
		for _, p := range []*claude.Price{m.Price, m.LongPrice} {
			switch {
			case p == nil:
			case !(min(p.Input, p.Output, p.Write5m, p.Write1h, p.CacheRead) >= 0):
				return fmt.Errorf("the prices of model %q must be zero or more", m.ID)
			case m.MinCache > 0 && p.Input > 0 && (p.CacheRead == 0 || min(p.Write5m, p.Write1h) < p.Input):
				return fmt.Errorf("model %q has a cache, so its price needs a cache read, and both cache writes at no less than input", m.ID)
			}
		}
	}
	if c.Verify != "" && c.Verify != VerifyOff && !c.Verify.on() {
		return fmt.Errorf("unknown way to verify %s: use repair, flag or off", c.Verify)
	}
	return c.Thinking.scale().Check(string(c.Depth))
}

// checkModel refuses what the API would refuse of this model on this platform.
func (c *Config) checkModel(m claude.Model, p claude.Platform, capped bool) error {
	where := cmp.Or(p.Name, "this server")
	switch {
	case c.Platform == nil && m.Retired(c.Now()): // the clouds keep their own dates
		return fmt.Errorf("%s was retired on %s: use a current model, such as %s", m.ID, m.Retires.Format(time.DateOnly), claude.DefaultModel)
	case m.Price == nil && capped:
		return fmt.Errorf("a dollar cap cannot hold, because the price of %s is unknown: give its price in the table of models, or use the token cap", m.ID)
	case c.MaxTokens > m.MaxOutput:
		return fmt.Errorf("%s writes at most %d tokens a reply, not %d", m.ID, m.MaxOutput, c.MaxTokens)
	case c.MaxTokens > 0 && c.MaxTokens < claude.MinBudget+spend.LeastAnswer && m.Fit(c.Thinking.scale().Wanted(string(c.Depth))).Mode == claude.Enabled:
		return fmt.Errorf("%d tokens a reply leave %s no room to think and answer: allow %d, or turn thinking off", c.MaxTokens, m.ID, claude.MinBudget+spend.LeastAnswer)
	case c.HostedCode && !m.HostedCode:
		return fmt.Errorf("%s cannot call tools from hosted code: run the code locally, or use %s", m.ID, claude.DefaultModel)
	case c.HostedCode && !p.HostedCode:
		return fmt.Errorf("%s has no hosted code: run the code locally", where)
	case p.NoWebTools && slices.ContainsFunc(c.ServerTools, wire.IsWebTool):
		return fmt.Errorf("%s has no web search or web fetch: leave them out, or add an MCP server that searches", where)
	case c.Advisor != "" && (!p.Advisor || !m.IsClaude()):
		return fmt.Errorf("%s on %s can have no advisor", m.ID, where)
	case len(c.ServerTools)+len(c.Betas) > 0 && !m.IsClaude():
		return fmt.Errorf("%s is not a Claude model, so it takes no server tools or betas", m.ID)
	}
	if c.Advisor != "" {
		switch advisor, _ := claude.Lookup(c.Advisor, c.Models...); {
		case advisor.Price == nil:
			return fmt.Errorf("the advisor %s is not in the table of models: add it, with its price", c.Advisor)
		case advisor.Retired(c.Now()), m.Outranks(advisor):
			return fmt.Errorf("the advisor must be a current model at least as capable as %s, which %s is not", m.ID, c.Advisor)
		}
	}
	return nil
}

func (c *Config) capped() bool { return c.MaxCost > 0 || c.Budget != nil }

// fillDefaults also copies the lists, so that the caller may go on using its own.
func (c *Config) fillDefaults() {
	c.Tools, c.Models, c.Hooks = slices.Clone(c.Tools), slices.Clone(c.Models), slices.Clone(c.Hooks)
	c.ServerTools, c.Betas = slices.Clone(c.ServerTools), slices.Clone(c.Betas)
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Model = cmp.Or(c.Model, claude.DefaultModel)
	c.MaxCorrections = max(cmp.Or(c.MaxCorrections, 2), 0)
	c.MaxRounds = cmp.Or(c.MaxRounds, DefaultMaxRounds)
	c.MaxCost = cmp.Or(c.MaxCost, DefaultMaxCost)
	c.ToolTimeout = cmp.Or(c.ToolTimeout, 2*time.Minute)
	c.MaxParallel = cmp.Or(c.MaxParallel, 16)
	c.MaxCodeCalls = cmp.Or(c.MaxCodeCalls, 10_000)
	c.DeferAbove = cmp.Or(c.DeferAbove, 40_000)
	if c.Retries == 0 && c.RetryDelay == 0 {
		c.Patience = cmp.Or(c.Patience, DefaultPatience)
	}
	c.RetryDelay = cmp.Or(c.RetryDelay, 500*time.Millisecond)
}
