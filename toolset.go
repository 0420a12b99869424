package reckon

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/record"
)

// A toolset is an agent's latest catalog, which is made again when [Config.MoreTools] changes.
type toolset struct {
	mu      sync.Mutex
	more    []Tool // that it was made with
	catalog *catalog.Catalog
}

func (s *toolset) latest() *catalog.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}

// WithTools returns the agent with further tools, such as those for one user's
// files. Each replaces the agent's own of its name. The two agents share their
// connections, what they have learned of their models, and each [Tool.MaxParallel].
func (a *Agent) WithTools(tools ...Tool) (*Agent, error) {
	with := *a
	with.cfg.Tools = slices.Clone(a.cfg.Tools)
	for _, tool := range tools {
		if i := slices.IndexFunc(a.cfg.Tools, func(own Tool) bool { return own.Name == tool.Name }); i >= 0 {
			with.cfg.Tools[i] = tool
		} else {
			with.cfg.Tools = append(with.cfg.Tools, tool)
		}
	}
	a.tools.mu.Lock()
	more, earlier := a.tools.more, a.tools.catalog
	a.tools.mu.Unlock()
	made, err := with.makeCatalog(slices.Concat(with.cfg.Tools, more), earlier)
	if err != nil {
		return nil, err
	}
	with.tools = &toolset{more: more, catalog: made}
	return &with, nil
}

// updateTools returns the catalog of the tools as they are now.
func (a *Agent) updateTools(ctx context.Context) (_ *catalog.Catalog, err error) {
	var more []Tool
	if a.cfg.MoreTools != nil {
		if more, err = safely.Await(ctx, "MoreTools", func() ([]Tool, error) { return a.cfg.MoreTools(ctx), nil }); err != nil {
			return nil, err
		}
	}
	s := a.tools
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.catalog == nil || len(more) != len(s.more) || len(more) > 0 && &more[0] != &s.more[0] {
		made, err := a.makeCatalog(slices.Concat(a.cfg.Tools, more), s.catalog)
		if err != nil {
			return nil, err
		}
		s.more, s.catalog = more, made
	}
	return s.catalog, nil
}

func (a *Agent) makeCatalog(given []Tool, earlier *catalog.Catalog) (_ *catalog.Catalog, err error) {
	cfg, tools := &a.cfg, make([]*catalog.Tool, len(given))
	for i := range given {
		if tools[i], err = toCatalog(&given[i]); err != nil {
			return nil, err
		}
	}
	return catalog.New(&catalog.Config{
		System: cfg.System, Tools: tools, DeferAbove: cfg.DeferAbove, HostedCode: cfg.HostedCode, Advisor: cfg.Advisor,
		ServerTools: cfg.ServerTools, Betas: cfg.Betas, Models: cfg.Models,
		Model: *a.targets[0].model(), Platform: a.client.Platform(), Credentials: a.credentials, Earlier: earlier,
	})
}

// followTools gives the run the tools as they are now. It is called only between
// rounds, so that a call meets the tools that its reply was offered.
func (r *run) followTools() error {
	if r.cfg.MoreTools == nil {
		return nil
	}
	tools, err := r.updateTools(r.ctx)
	if err == nil {
		r.rules.Tools = tools
		r.offered.Store(tools)
	}
	return err
}

// prepareTools warms the tools up, and asks them for their state.
func (r *run) prepareTools() {
	for i := range r.cfg.Tools {
		t := &r.cfg.Tools[i]
		if t.Warm != nil {
			safely.Go("the Warm of "+t.Name, func() (struct{}, error) {
				t.Warm()
				return struct{}{}, nil
			})
		}
		if t.State == nil {
			continue
		}
		scope, key := r.scope, record.StateOf(t.Name)
		scope.Earlier = r.transcript.Uses(t.Name)
		ctx, told := context.WithValue(r.ctx, scopeKey{}, &scope), r.transcript.Told(key).Text
		state, err := safely.Await(ctx, "the State of "+t.Name, func() (string, error) { return r.outgoing(ctx, t.State(ctx, told)) })
		if err != nil { // without it, the model might rely on what is no longer so
			r.fail(fmt.Errorf("the state of tool %s is unknown: %w", t.Name, err))
			return
		}
		r.rules.States = append(r.rules.States, record.Fact{Key: key, Digest: catalog.Digest(state), Text: state})
	}
}
