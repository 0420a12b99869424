package main

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
)

// A session is a conversation that is shown on the screen.
type session struct {
	*invocation
	config   reckon.Config
	agent    *reckon.Agent
	conv     *reckon.Conversation
	reviewer atomic.Pointer[display.Reviewer] // of the run in progress
	onEvent  func(reckon.Event)               // may be nil
}

// start opens the conversation with this id, or for "" a new one.
func (in *invocation) start(ctx context.Context, id string, adjust ...adjustment) (*session, error) {
	kit, err := in.openKit(ctx)
	if err != nil {
		return nil, err
	}
	if err := in.openJournal(ctx); err != nil {
		return nil, err
	}
	s := &session{invocation: in, config: adjusted(kit.Config, adjust)}
	if in.store != nil {
		s.config.Journal = in.store
	}
	if in.screen.Interactive() {
		s.config.ReviewPlan = func(ctx context.Context, plan string) (string, error) { return s.reviewer.Load().ReviewPlan(ctx, plan) }
		if s.config.Approve == nil {
			s.config.Approve = func(ctx context.Context, call reckon.Call) error { return s.reviewer.Load().Approve(ctx, call) }
		}
	}
	setup.HonorAllow(&s.config, in.Settings)
	if s.agent, err = reckon.New(s.config); err != nil {
		return nil, misuse(err)
	}
	if id == "" {
		s.conv = s.agent.NewConversation()
	} else {
		s.conv = s.agent.Conversation(id)
	}
	return s, nil
}

// A stream begins or resumes a run, and returns its events.
type stream func(context.Context) iter.Seq2[reckon.Event, error]

func (s *session) asking(question string, attachments []reckon.Attachment) stream {
	return func(ctx context.Context) iter.Seq2[reckon.Event, error] {
		return s.conv.Stream(ctx, question, attachments...)
	}
}

// follow shows a run's progress, and returns its result and how long it took.
// With keys it also reads the keyboard meanwhile, and steers the run by what is typed.
func (s *session) follow(ctx context.Context, begin stream, keys bool) (*reckon.Result, time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.reviewer.Store(s.screen.Reviewer(cancel))
	if keys {
		defer s.screen.Watch(cancel, func(text string) error { return s.conv.Steer(ctx, text) })()
	}
	started := time.Now()
	result := s.screen.Follow(begin(ctx), s.onEvent)
	return result, time.Since(started)
}

// answer writes a result to standard output.
func (s *session) answer(result *reckon.Result) error {
	if s.JSON {
		return s.printJSON(result)
	} else if display.HasAnswer(result) {
		return s.screen.Answer(result.Answer, result.Figures)
	}
	return nil
}

// finish shows one run from start to end, and returns its exit.
func (s *session) finish(ctx context.Context, begin stream) error {
	result, took := s.follow(ctx, begin, false)
	return s.conclude(ctx, result, took)
}

// conclude shows how a run ended, and returns its exit.
func (s *session) conclude(ctx context.Context, result *reckon.Result, took time.Duration) error {
	err := s.answer(result)
	recorded := s.store != nil && !result.Started.IsZero()
	if !recorded {
		s.screen.Outcome(result, took)
	} else {
		s.screen.Outcome(result, took, "run "+result.ID)
	}
	if err == nil {
		err = s.advise(context.WithoutCancel(ctx), result, recorded)
	}
	if err != nil {
		return err
	}
	return exitOf(result.Status)
}

// advise says how to go on with a run that is not done.
func (s *session) advise(ctx context.Context, result *reckon.Result, recorded bool) error {
	resume := s.commandLine("resume", result.ID)
	switch status := result.Status; {
	case status == reckon.AwaitingApproval && !recorded:
		s.screen.Say("With the journal off, the run cannot wait. Ask again at a terminal, or with --allow TOOL.")
	case status == reckon.AwaitingApproval:
		calls, err := s.conv.Pending(ctx)
		for _, call := range calls {
			s.screen.ShowCall(call)
			s.screen.Say(fmt.Sprintf("  %s --approve %s\n  %[1]s --deny %[2]s --reason TEXT", resume, quote(call.ID)))
		}
		return err
	case status == reckon.Done, !recorded:
	case result.Rerun != nil:
		s.screen.Say("To have the model fit the work to the new data: " + resume + " QUESTION")
	case status == reckon.MaxRounds:
		s.screen.Say(fmt.Sprintf("To go on: %s --max-rounds %d", resume, max(2*result.Rounds, reckon.DefaultMaxRounds)))
	case status == reckon.MaxCost && result.CostUSD == nil:
		s.screen.Say("To go on with a higher cap: " + resume + " --token-cap TOKENS")
	case status == reckon.MaxCost:
		s.screen.Say("To go on with a higher cap: " + resume + " --max-cost USD")
	case status == reckon.Truncated && s.MaxTokens > 0:
		s.screen.Say("To go on with a higher limit: " + resume + " --max-tokens TOKENS")
	case status == reckon.Stuck, status == reckon.Refused, status == reckon.Truncated:
		s.screen.Say("To put it another way: " + resume + " QUESTION")
	default:
		s.screen.Say("To go on: " + resume)
	}
	return nil
}

// commandLine returns a command about a recorded run, as the user would type it.
func (in *invocation) commandLine(verb, id string) string {
	line := "reckon " + verb + " " + quote(id)
	if in.Journal != "" && in.Origin("journal") != settings.FromVariable {
		line += " --journal " + quote(settings.WithoutPassword(in.Journal))
	}
	return line
}

var plainWord = regexp.MustCompile(`^[\w./:@=+-]+$`)

// quote makes text one word of a shell command.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
