package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

// setApprovals applies --confirm, --allow and --approvals.
func (k *Kit) setApprovals(ctx context.Context) error {
	s := k.settings
	for i := range k.Config.Tools {
		k.confirm(&k.Config.Tools[i])
	}
	names := k.ToolNames(ctx)
	for _, pattern := range slices.Concat(s.Confirm, s.Allow) {
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return matches([]string{pattern}, name) }):
		case slices.Contains(s.Confirm, pattern): // a slip of the hand must not let calls through
			return fmt.Errorf("--confirm %s names none of the agent's tools%s", pattern, settings.Suggest(pattern, names))
		default:
			k.report.Note(fmt.Sprintf("--allow %s names none of the agent's tools%s", pattern, settings.Suggest(pattern, names)))
		}
	}
	switch s.Approvals {
	case "allow":
		k.Config.Approve = func(context.Context, reckon.Call) error { return nil }
	case "deny":
		k.Config.Approve = func(context.Context, reckon.Call) error {
			return errors.New("calls that need approval are turned off for this run")
		}
	}
	return nil
}

// ToolNames returns the names of the agent's tools, with those that its MCP servers have now.
func (k *Kit) ToolNames(ctx context.Context) (names []string) {
	tools := k.Config.Tools
	if more := k.Config.MoreTools; more != nil {
		tools = slices.Concat(tools, more(ctx))
	}
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

// confirm applies --confirm and --allow to one tool.
func (k *Kit) confirm(t *reckon.Tool) {
	switch {
	case allowed(k.settings, t.Name):
		t.NeedsApproval = nil
	case matches(k.settings.Confirm, t.Name):
		t.NeedsApproval = func(json.RawMessage) bool { return true }
	}
}

// HonorAllow has a config approve the calls that --allow frees but that ask all
// the same: those that already wait, and those with effects in a rerun. An --allow
// that comes from the record does not, since it was given for other calls.
func HonorAllow(c *reckon.Config, s *settings.Settings) {
	if s.Origin("allow") >= settings.FromRecord {
		return
	}
	approve := c.Approve
	c.Approve = func(ctx context.Context, call reckon.Call) error {
		switch {
		case allowed(s, call.Tool):
			return nil
		case approve == nil:
			return reckon.ErrApprovalRequired
		}
		return approve(ctx, call)
	}
}

// allowed reports whether --allow frees a tool from approval. A pattern does
// not free one whose very name is in --confirm.
func allowed(s *settings.Settings, tool string) bool {
	return slices.Contains(s.Allow, tool) || matches(s.Allow, tool) && !slices.Contains(s.Confirm, tool)
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // a malformed pattern matches nothing, and is reported as such
		return ok
	})
}
