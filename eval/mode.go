package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon"
)

// A Mode is a way to answer.
type Mode string

// The modes. Thinking, Both and Code run at each of [Config.Depths].
const (
	Tools    Mode = "tools"    // tools but no code, with as little thinking as the model allows
	Thinking Mode = "thinking" // no tools; the data is in the prompt
	Both     Mode = "both"     // thinking and tools, but no code
	Code     Mode = "code"     // thinking, tools and code
	Auto     Mode = "auto"     // tools and any code, at a depth chosen for each question
)

// Modes returns all the modes.
func Modes() []Mode { return []Mode{Tools, Thinking, Both, Code, Auto} }

// A Variant is one mode on one model at one depth.
type Variant struct {
	Mode  Mode         `json:"mode"`
	Model string       `json:"model"`
	Depth reckon.Depth `json:"depth"`
}

// variants returns every combination that differs from the others.
func (c *Config) variants() (all []Variant, err error) {
	for _, model := range c.Models {
		for _, mode := range c.Modes {
			depths := c.Depths
			switch {
			case !slices.Contains(Modes(), mode):
				return nil, fmt.Errorf("the mode %q must be tools, thinking, both, code or auto", mode)
			case mode == Code && !hasCode(c.Agent):
				return nil, errors.New("the mode code needs an agent that can run code")
			case mode == Thinking && c.Verbatim:
				return nil, errors.New("the mode thinking adds the data to the prompt, so it cannot be verbatim")
			case mode == Tools:
				depths = []reckon.Depth{reckon.Off}
			case mode == Auto:
				depths = []reckon.Depth{reckon.Auto}
			}
			for _, depth := range depths {
				if v := (Variant{mode, model, depth}); !slices.Contains(all, v) {
					all = append(all, v)
				}
			}
		}
	}
	return all, nil
}

func runsCode(t reckon.Tool) bool { return t.Describe != nil }

func toolNames(c reckon.Config) (names []string) {
	for _, t := range c.Tools {
		names = append(names, t.Name)
	}
	return names
}

func hasCode(c reckon.Config) bool { return c.HostedCode || slices.ContainsFunc(c.Tools, runsCode) }

// shape returns the agent as the variant has it.
func (v Variant) shape(c reckon.Config, inlined string) reckon.Config {
	c.Model, c.Depth, c.Thinking.Effort, c.Thinking.Budget = v.Model, v.Depth, "", 0
	policy := c.Thinking.Policy
	if policy == nil {
		policy = reckon.AutoDepth
	}
	c.Thinking.Policy = func(prompt string, tools int) (reckon.Depth, string) {
		question, _, _ := strings.Cut(prompt, askForLabel) // which would count as a further step
		return policy(question, tools)
	}
	switch v.Mode {
	case Tools, Both:
		c.Tools, c.HostedCode = slices.DeleteFunc(slices.Clone(c.Tools), runsCode), false
	case Thinking: // the data goes where all the questions about it share its place in the cache
		c.Tools, c.HostedCode, c.ServerTools, c.Advisor = nil, false, nil, ""
		c.System = strings.TrimSpace(c.System + noTools + inlined)
		if c.Verify == reckon.VerifyRepair { // it has no way to compute a figure that is sent back
			c.Verify = reckon.VerifyFlag
		}
	}
	return c
}

// tagged adds a tag to both parts of an agent that are cached: its tools and its system prompt.
func tagged(c reckon.Config, tag string) reckon.Config {
	c.System, c.Tools = strings.TrimSpace(c.System+tag), slices.Clone(c.Tools)
	if len(c.Tools) > 0 {
		first := &c.Tools[0]
		first.Description += tag
		if describe := first.Describe; describe != nil {
			first.Describe = func(tools []reckon.Tool, deferred int) string { return describe(tools, deferred) + tag }
		}
	}
	return c
}
