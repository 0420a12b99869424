// Package catalog holds an agent's tools: their checked schemas, the prefix
// that declares them, the search for those that are loaded on demand, the
// server's own tools, and how they differ from those of an older conversation.
package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/internal/scrub"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/redact"
)

const codeCaller = "code_execution_20260120"

// Config is what a catalog is made of. Its fields are those of reckon.Config.
type Config struct {
	System      string
	Tools       []*Tool
	DeferAbove  int
	HostedCode  bool
	Advisor     string
	ServerTools []json.RawMessage
	Betas       []string
	Models      []claude.Model

	Model       claude.Model
	Platform    claude.Platform
	Credentials *redact.Redactor
	// Earlier is the catalog that this one replaces, if any. Its calls in progress go on counting against MaxParallel.
	Earlier *Catalog
}

// A Catalog is immutable, and safe for concurrent use.
type Catalog struct {
	byName   map[string]*Tool
	all      []*Tool
	callable []*Tool // from local code
	given    int
	hasCode  bool
	prefix   claude.Prefix
	server   []string // the names of the tools that the API runs
	uses     []serverUse
}

// New returns a catalog, or an error if the API would refuse its tools. It takes the tools over.
func New(cfg *Config) (*Catalog, error) {
	c := &Catalog{byName: map[string]*Tool{}, given: len(cfg.Tools), hasCode: cfg.HostedCode}
	for _, t := range cfg.Tools {
		if err := c.add(t); err != nil {
			return nil, err
		}
		if cfg.Earlier != nil {
			if old := cfg.Earlier.byName[t.Name]; old != nil && old.MaxParallel == t.MaxParallel {
				t.Slots = old.Slots
			}
		}
		if t.RunsCode() && cfg.HostedCode {
			return nil, fmt.Errorf("hosted code and the tool %s both run code: choose one", t.Name)
		}
		c.hasCode = c.hasCode || t.RunsCode()
	}
	for _, t := range c.all {
		switch {
		case t.Callers == CodeOnly && !c.hasCode:
			return nil, fmt.Errorf("tool %s may be called only from code, and this agent runs none", t.Name)
		case t.Callers == CodeOnly && cfg.HostedCode && schema.Recursive(t.Declared):
			return nil, fmt.Errorf("tool %s has a recursive schema, which hosted code cannot call", t.Name)
		case cfg.HostedCode && schema.Recursive(t.Declared):
			t.Callers = DirectOnly
		}
	}

	prefix := claude.Prefix{Betas: slices.Clone(cfg.Betas)}
	guidance, err := c.deferTools(cfg)
	if err != nil {
		return nil, err
	}
	c.describeCode()
	if err := c.addServerTools(cfg, &prefix); err != nil {
		return nil, err
	}
	for _, t := range c.all {
		switch {
		case t.Callers == CodeOnly && !cfg.HostedCode:
		case !t.deferred:
			prefix.Tools = append(prefix.Tools, t.definition(cfg.HostedCode))
		case cfg.Model.IsClaude():
			prefix.Deferred = append(prefix.Deferred, t.definition(cfg.HostedCode))
		}
	}
	if system := strings.TrimSpace(cfg.System + "\n\n" + guidance); system != "" {
		prefix.System = wire.TextBlock(system).Raw
	}
	c.prefix = scrub.Prefix(cfg.Credentials, prefix)
	return c, nil
}

func (c *Catalog) add(t *Tool) error {
	if c.byName[t.Name] != nil {
		return fmt.Errorf("two tools are named %s", t.Name)
	}
	c.byName[t.Name], c.all = t, append(c.all, t)
	return t.compile()
}

// describeCode has each tool that runs code describe itself, now that the others are known.
func (c *Catalog) describeCode() {
	var loaded []*Tool
	for _, t := range c.all {
		// Code spells a hyphen as an underscore, and is told of a clash only between loaded tools.
		twin := c.byName[strings.ReplaceAll(t.Name, "-", "_")]
		if t.Callers != DirectOnly && (twin == nil || twin == t || !t.deferred && !twin.deferred) {
			c.callable = append(c.callable, t)
			if !t.deferred {
				loaded = append(loaded, t)
			}
		}
	}
	for _, t := range c.all {
		if t.RunsCode() {
			t.Description = t.Describe(loaded, len(c.callable)-len(loaded))
		}
	}
}

// Prefix returns what every request of a new conversation begins with.
func (c *Catalog) Prefix() claude.Prefix { return c.prefix }

// Given returns how many tools the catalog was made of.
func (c *Catalog) Given() int { return c.given }

// HasCode reports whether the model can run code that calls tools.
func (c *Catalog) HasCode() bool { return c.hasCode }

// Lookup returns the tool of that name, or nil.
func (c *Catalog) Lookup(name string) *Tool { return c.byName[name] }

// ForCode returns the tools that local code may call. The caller must not change the list.
func (c *Catalog) ForCode() []*Tool { return c.callable }

// ForModel returns the tools that the model itself may call.
func (c *Catalog) ForModel() []*Tool {
	return slices.DeleteFunc(slices.Clone(c.all), func(t *Tool) bool { return t.Callers == CodeOnly || t.forwards })
}

// Unknown returns the error for a tool that does not exist, with the nearest name.
func (c *Catalog) Unknown(name string) error {
	name = cut.Runes(name, 128)
	text := fmt.Sprintf("there is no tool named %q", name)
	if len(c.all) == 0 {
		return errors.New(text + ", nor any other")
	}
	distance := func(t *Tool) int {
		a, b := strings.ToLower(name), strings.ToLower(t.Name)
		if len(a) > 2 && (strings.Contains(a, b) || strings.Contains(b, a)) {
			return 1
		}
		return levenshtein.ComputeDistance(a, b)
	}
	if near := slices.MinFunc(c.all, func(a, b *Tool) int { return cmp.Compare(distance(a), distance(b)) }); distance(near) <= max(2, len(name)/2) {
		return fmt.Errorf("%s; did you mean %s?", text, near.Name)
	}
	var names []string
	for _, t := range c.all {
		if !t.deferred {
			names = append(names, t.Name)
		}
	}
	return fmt.Errorf("%s; the tools are %s", text, strings.Join(names, ", "))
}
