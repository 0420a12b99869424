package reckon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/pace"
	"github.com/reckon/reckon/internal/thread"
	"github.com/reckon/reckon/internal/warm"
	"github.com/reckon/reckon/internal/wire"
)

// A target is a model that requests can go to.
type target struct {
	send    wire.Sender
	guess   claude.Model                 // the table's row, or a guess if it has none
	known   atomic.Pointer[claude.Model] // nil until a model that the table lacks has been looked up
	looking chan struct{}                // held during that look-up
}

// senders returns the client inside all that changes how requests to a model travel.
func (a *Agent) senders(model string) wire.Sender {
	account, s := a.client.Account(), wire.Sender(a.client)
	if *cmp.Or(a.cfg.Threads, new(a.client.IsAnthropic())) {
		s = thread.New(account, s)
	}
	s = pace.New(account, model, a.cfg.RetryDelay, s)
	return warm.Share(account, model, s)
}

// connect makes the agent's client, and a target for its model and for each fallback.
func (a *Agent) connect() (err error) {
	cfg := &a.cfg
	ids := slices.Concat([]string{cfg.Model}, cfg.Fallback)
	first, _ := cfg.lookUp(cfg.Model)
	// Bedrock, also behind a gateway, is silent while the model thinks, and a local server while it reads the prompt.
	if !first.IsClaude() || cfg.Platform != nil && cfg.Platform.NoPings || strings.Contains(cfg.Model, "anthropic.claude") {
		cfg.StallTimeout = cmp.Or(cfg.StallTimeout, 15*time.Minute)
	}
	if a.client, err = wire.NewClient(wire.ClientConfig{
		APIKey: cfg.APIKey, BaseURL: cfg.BaseURL, HTTP: cfg.HTTPClient, Platform: cfg.Platform, Stall: cfg.StallTimeout,
		Workspace: cfg.Workspace, Header: cfg.Header, Body: cfg.Body,
	}); err != nil {
		return err
	}
	for i, id := range ids {
		model, known := cfg.lookUp(id)
		switch {
		case id == "" || slices.Index(ids, id) < i:
			return fmt.Errorf("the fallback %q is empty or named twice", id)
		case model.IsClaude() != first.IsClaude():
			return fmt.Errorf("%s cannot fall back to %s, because only one of them is Claude", first.ID, id)
		case (model.Price == nil) != (first.Price == nil):
			unpriced := id
			if first.Price == nil {
				unpriced = first.ID
			}
			return fmt.Errorf("%s cannot fall back to %s, because the price of %s is unknown: check its spelling, or give its price in the table of models", first.ID, id, unpriced)
		}
		if err := cfg.checkModel(model, a.client.Platform(), a.capped); err != nil {
			return err
		}
		t := &target{send: a.senders(id), guess: model, looking: make(chan struct{}, 1)}
		if known || !model.IsClaude() || !a.client.Platform().ModelsAPI {
			t.known.Store(&model)
		}
		a.targets = append(a.targets, t)
	}
	return nil
}

// lookUp returns the row of a model under the id that was given, or a guess.
func (c *Config) lookUp(id string) (m claude.Model, known bool) {
	m, known = claude.Lookup(id, c.Models...)
	if !known {
		m = claude.Guess(id)
	}
	m.ID = id
	// A platform's surcharge goes on the list price, but not on one that the application has given.
	if listed, _ := claude.Lookup(id); listed.Price != nil && m.Price != nil && *m.Price == *listed.Price {
		m = m.On(c.Platform)
	}
	return m, known
}

// model returns what is known of the model now.
func (t *target) model() *claude.Model { return cmp.Or(t.known.Load(), &t.guess) }

// describe asks the Models API, once, about a Claude model that the table lacks. If that fails, the guess stands.
func (t *target) describe(ctx context.Context, client *wire.Client) {
	if t.known.Load() != nil {
		return
	}
	select {
	case t.looking <- struct{}{}:
		defer func() { <-t.looking }()
	case <-ctx.Done():
		return
	}
	if t.known.Load() == nil {
		if m, _ := client.Describe(ctx, t.guess); ctx.Err() == nil {
			t.known.Store(&m)
		}
	}
}

// learnWindow replaces the guess at a local server's window by what the server
// has let on, so that from now on a summary comes in time.
func (t *target) learnWindow(tokens int) {
	if tokens > 0 {
		learned := *t.model()
		learned.Context = tokens
		t.known.Store(&learned)
	}
}
