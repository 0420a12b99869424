package reckon

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/redact"
)

// An Agent is a model with its tools and limits. It is immutable and safe to
// share between goroutines; state lives in a [Conversation].
type Agent struct {
	cfg    Config
	client *wire.Client
	tools  *toolset

	shown       *redact.Redactor // for what people see
	credentials *redact.Redactor // for everything

	capped bool // a dollar cap was asked for, and is not just the default

	guess   claude.Model
	model   atomic.Pointer[claude.Model] // nil until an unknown model has been looked up
	looking chan struct{}
}

// New returns an agent, or an error if the API would refuse its config. It sends nothing.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.Model, cfg.Models = cmp.Or(cfg.Model, claude.DefaultModel), slices.Clone(cfg.Models)
	model, known := claude.Lookup(cfg.Model, cfg.Models...)
	if !known {
		model = claude.Guess(cfg.Model)
	}
	model.ID = cfg.Model
	if !model.IsClaude() { // a local server sends nothing while it reads the prompt, which on a CPU takes minutes
		cfg.StallTimeout = cmp.Or(cfg.StallTimeout, 15*time.Minute)
	}
	client, err := wire.NewClient(wire.ClientConfig{
		APIKey: cfg.APIKey, BaseURL: cfg.BaseURL, HTTP: cfg.HTTPClient, Platform: cfg.Platform, Stall: cfg.StallTimeout,
	})
	if err != nil {
		return nil, err
	}
	if err := cfg.checkModel(model, client.Platform()); err != nil {
		return nil, err
	}
	cfg.Thinking.Ladder = maps.Clone(cfg.Thinking.Ladder)
	cfg.Credentials = slices.DeleteFunc(slices.Concat(cfg.Credentials, client.Keys()), couldBeText)

	a := &Agent{cfg: cfg, client: client, capped: cfg.capped(), guess: model, looking: make(chan struct{}, 1)}
	a.cfg.fillDefaults()
	if known || !model.IsClaude() || !client.Platform().ModelsAPI {
		a.model.Store(&model)
	}
	if a.makeRedactors(); a.credentials != nil {
		a.cfg.System, a.cfg.Meta = a.credentials.String(cfg.System), a.credentials.JSON(cfg.Meta)
	}
	if a.tools, err = newToolset(&a.cfg, model, client.Platform(), a.credentials); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *Agent) makeRedactors() {
	if len(a.cfg.Credentials) > 0 {
		a.credentials = redact.New(redact.Config{Secrets: a.cfg.Credentials, OnlySecrets: true})
	}
	if !a.cfg.Raw {
		a.shown = redact.New(a.cfg.Redact)
	}
}

// couldBeText reports whether a credential might also occur as an ordinary
// word or number, as a password of "postgres" does.
func couldBeText(s string) bool {
	return len(s) < 8 || len(s) < 16 && (strings.Trim(s, "abcdefghijklmnopqrstuvwxyz_") == "" || strings.Trim(s, "0123456789") == "")
}

// Run answers a question in a new conversation. See [Conversation.Run].
func (a *Agent) Run(ctx context.Context, question string, attachments ...Attachment) (*Result, error) {
	return a.unseenConversation().Run(ctx, question, attachments...)
}

// Stream is [Agent.Run] with its events. See [Conversation.Stream].
func (a *Agent) Stream(ctx context.Context, question string, attachments ...Attachment) iter.Seq2[Event, error] {
	return a.unseenConversation().Stream(ctx, question, attachments...)
}

// unseenConversation begins one that is never handed out, so its memory stays flat however long it runs.
func (a *Agent) unseenConversation() *Conversation {
	c := a.NewConversation()
	c.unseen = true
	return c
}

// lookUpModel returns the model's row, asking the Models API once about a
// Claude model that the table lacks. If that fails, the guess stands.
func (a *Agent) lookUpModel(ctx context.Context) *claude.Model {
	if m := a.model.Load(); m != nil {
		return m
	}
	select {
	case a.looking <- struct{}{}:
		defer func() { <-a.looking }()
	case <-ctx.Done():
		return &a.guess
	}
	if a.model.Load() == nil {
		m, _ := a.client.Describe(ctx, a.guess)
		if ctx.Err() != nil {
			return &a.guess
		}
		a.model.Store(&m)
	}
	return a.model.Load()
}

// Tools returns the tools that the model can call, as it sees them: with a
// Schema in the form that the API takes, and with the Description that
// [Tool.Describe] gave. Call them through [Conversation.CallTool].
func (a *Agent) Tools() []Tool {
	var tools []Tool
	for _, t := range a.tools.all {
		if t.Callers != CodeOnly && !t.forwards {
			seen := t.Tool
			seen.Schema = t.declared
			tools = append(tools, seen)
		}
	}
	return tools
}
