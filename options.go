package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/record"
)

// Options fit an agent to one run or one user. Zero values leave the agent's own settings.
//
// All but Budget, Journal and Inbox are recorded with the question, and hold
// when its run is resumed anywhere. On a resume, the limits and Meta can be
// replaced, and Tools narrowed.
type Options struct {
	// Context is what the model should know for this run, such as who the user
	// is and today's date. It is sent as a system message after the question, so
	// all users share one cached prompt. It holds until a later run gives another.
	Context string
	// User is an opaque id of the end user, for the API's metadata and for
	// [Scope.User]. It leaves your system, so it should not be a name or an address.
	User string
	// History is an earlier chat or example turns. It comes before the first
	// question of a new conversation, and is ignored after that.
	History []Exchange

	// Tools names the only tools that may run. Nil allows all. The others stay
	// defined, which keeps the cache, but the model is told and a call of one is refused.
	// One that the API runs, such as "web_search" or hosted code's "code_execution", is left
	// out of the requests instead. A change in those costs the conversation its cache and
	// its hosted container. The advisor always stays.
	Tools []string
	// Schema is a JSON Schema of an object. The answer is then JSON that fits it.
	Schema json.RawMessage
	// Rerun makes the calls of an earlier answer again, with no model. See [PlanRerun].
	Rerun *record.Rerun
	// Depth replaces [Config.Depth].
	Depth Depth
	// Plan replaces [Config.Plan].
	Plan *bool
	// ReviewPlan parks the run at its plan, if it makes one, for [Conversation.DecidePlan].
	ReviewPlan bool

	// MaxRounds, MaxCost and MaxTokens replace those of [Config].
	MaxRounds int
	MaxCost   float64
	MaxTokens int
	// Budget is a further cap beside [Config.Budget], such as one for each user.
	Budget *Budget

	// Meta replaces [Config.Meta].
	Meta json.RawMessage
	// Journal replaces [Config.Journal], for example by one owner's view of it.
	Journal Journal
	// Inbox returns the user's messages whose ID is above after, in order. It is
	// asked before each request and before the run ends. It lets another
	// process steer the run, which [Conversation.Steer] cannot.
	Inbox func(ctx context.Context, conversation string, after int64) ([]Message, error)
}

// An Exchange is what a user said and what was answered. Either may be empty.
type Exchange struct{ User, Assistant string }

// With returns the agent with options for its runs, on top of any that it has.
// A later option replaces an earlier one, except that Tools can only be narrowed
// and every Budget holds. It is cheap: the two share their tools, connections and
// cache. Options that make no sense are reported when they are used.
func (a *Agent) With(o Options) *Agent {
	with := *a
	to := &with.opts
	to.Context, to.User, to.Depth = cmp.Or(o.Context, to.Context), cmp.Or(o.User, to.User), cmp.Or(o.Depth, to.Depth)
	to.MaxRounds, to.MaxCost, to.MaxTokens = cmp.Or(o.MaxRounds, to.MaxRounds), cmp.Or(o.MaxCost, to.MaxCost), cmp.Or(o.MaxTokens, to.MaxTokens)
	to.Plan, to.ReviewPlan = cmp.Or(o.Plan, to.Plan), o.ReviewPlan || to.ReviewPlan
	to.History, to.Schema, to.Meta = or(o.History, to.History), or(o.Schema, to.Schema), or(o.Meta, to.Meta)
	to.Rerun = cmp.Or(o.Rerun, to.Rerun)
	to.Tools = catalog.Subset(slices.Clone(o.Tools)).And(to.Tools)
	if o.Budget != nil {
		with.budgets = append(slices.Clip(a.budgets), o.Budget)
	}
	if o.Inbox != nil {
		to.Inbox = o.Inbox
	}
	if o.Journal != nil {
		with.cfg.Journal = o.Journal
	}
	with.capped = a.capped || o.MaxCost > 0 || o.Budget != nil
	return &with
}

// With returns the same conversation, with options for the runs that are made through the result. See [Agent.With].
func (c *Conversation) With(o Options) *Conversation { return &Conversation{c.agent.With(o), c.state} }

// or returns a copy of list or, if that is nil, the other.
func or[S ~[]E, E any](list, other S) S {
	if list == nil {
		return other
	}
	return slices.Clone(list)
}

func (o *Options) limits() record.Limits {
	return record.Limits{MaxRounds: o.MaxRounds, MaxCost: o.MaxCost, MaxTokens: o.MaxTokens}
}

// maxUser is the length of the longest user id that the API takes.
const maxUser = 256

// checkOptions refuses options that the agent would refuse as its config.
func (a *Agent) checkOptions() error {
	o := &a.opts
	if len(o.User) > maxUser {
		return fmt.Errorf("a user's id has at most %d bytes", maxUser)
	}
	if o.limits() == (record.Limits{}) && o.Depth == "" && a.budgets == nil && o.Meta == nil {
		return nil
	}
	cfg := a.cfg
	cfg.MaxRounds, cfg.MaxCost, cfg.Meta = o.MaxRounds, o.MaxCost, o.Meta
	cfg.MaxTokens, cfg.Depth = cmp.Or(o.MaxTokens, cfg.MaxTokens), cmp.Or(o.Depth, cfg.Depth)
	err := cfg.check()
	for _, b := range a.budgets {
		err = cmp.Or(err, b.check())
	}
	for _, t := range a.targets {
		err = cmp.Or(err, cfg.checkModel(*t.model(), a.client.Platform(), a.capped))
	}
	return err
}
