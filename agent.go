package reckon

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/depth"
	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/internal/scrub"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/redact"
)

// An Agent is a model with its tools and limits. It is immutable and safe to
// share between goroutines; state lives in a [Conversation].
type Agent struct {
	cfg     Config
	opts    Options
	budgets []*Budget // of every layer of options
	client  *wire.Client
	targets []*target // the model, then its fallbacks
	scale   depth.Scale
	tools   *toolset
	capped  bool // a dollar cap was asked for, and is not just the default

	shown       *redact.Redactor // for what people see
	credentials *redact.Redactor // for everything
	patterns    []string         // of Config.Redact, for the record

	running *sync.Map   // from the runKey of each conversation that a run is driving to its *state
	tracing *fair.Queue // of mostTracing slots
}

// New returns an agent, or an error if the API would refuse its config. It sends nothing.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	a := &Agent{cfg: cfg, scale: cfg.Thinking.scale(), capped: cfg.capped(), tools: new(toolset), running: new(sync.Map), tracing: fair.New(mostTracing)}
	a.cfg.fillDefaults()
	if err := a.connect(); err != nil {
		return nil, err
	}
	a.cfg.Credentials = slices.Concat(cfg.Credentials, a.client.Keys())
	a.makeRedactors()
	if _, err := a.updateTools(context.Background()); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *Agent) makeRedactors() {
	a.credentials = scrub.New(a.cfg.Credentials)
	if !a.cfg.Raw {
		a.shown = redact.New(a.cfg.Redact)
	}
	a.patterns = scrub.Patterns(a.cfg.Redact, a.cfg.Credentials)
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

// Tools returns the tools that the model can call, as it sees them: with a
// Schema in the form that the API takes, and with the Description that
// [Tool.Describe] gave. Call them through [Conversation.CallTool].
func (a *Agent) Tools() []Tool {
	own := slices.DeleteFunc(a.tools.latest().ForModel(), func(t *catalog.Tool) bool { return !catalog.Subset(a.opts.Tools).Allows(t) })
	tools := fromCatalog(own)
	for i, t := range own {
		tools[i].Schema = t.Declared
	}
	return tools
}

// Journal returns where the agent stores its conversations, or nil.
func (a *Agent) Journal() Journal { return a.cfg.Journal }

// Redactor returns what hides secrets in the agent's events, for [NewReplay] and for reports. It is nil with [Config.Raw].
func (a *Agent) Redactor() *redact.Redactor { return a.shown }

// Redact returns text as people may see it: without credentials, and without what [Agent.Redactor] hides.
func (a *Agent) Redact(text string) string { return a.shown.String(a.credentials.String(text)) }
