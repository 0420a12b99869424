package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

func newChat() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "chat [ID]",
		Short:             "Hold a conversation",
		Long:              "Hold a conversation, or with an ID go on with a recorded one. Limits apply to\neach question. Without a terminal, each line of standard input is a question.\n\n" + chatHelp,
		Example:           "reckon chat --data sales.csv\nreckon chat last",
		Args:              needs(0, 1, "chat takes no question, but at most the id of a run; for one question, use reckon ask"),
		ValidArgsFunction: completeRun,
	}
	return define(cmd, runGroups, func(ctx context.Context, in *invocation, args []string) (err error) {
		c := &chat{begun: len(args) == 1}
		letAsk := func(config *reckon.Config) {
			if in.screen.Interactive() {
				config.Tools = append(slices.Clip(config.Tools), setup.AskUser())
			}
		}
		if c.begun {
			c.session, err = in.reopen(ctx, args[0], letAsk)
		} else {
			c.session, err = in.start(ctx, "", letAsk)
		}
		if err != nil {
			return err
		}
		c.onEvent = c.keepQuery
		return c.loop(ctx)
	})
}

type chat struct {
	*session
	attachments []reckon.Attachment // for the next question
	begun       bool                // the conversation has a record
	last        *reckon.Result      // of the latest run
	queries     []string            // the SQL of that run
	spent       record.Spend        // by the runs before it
	exit        error               // of the first of those that was not done
}

// loop handles lines until the input ends. Without a terminal, its exit is that of the first run that was not done.
func (c *chat) loop(ctx context.Context) error {
	if err := c.greet(ctx); err != nil {
		return err
	}
	defer c.sayHowToReturn("To go on: ")
	warned := false
	for {
		stop := c.keepWarm(ctx)
		text, err := c.screen.Question(ctx, c.complete)
		stop()
		text = strings.TrimSpace(text)
		switch {
		case errors.Is(err, display.ErrInterrupt) && !warned:
			warned = true
			c.screen.Say("Press Ctrl-C again, or Ctrl-D, to leave.")
			continue
		case errors.Is(err, display.ErrInterrupt), errors.Is(err, io.EOF), text == "/quit", text == "/exit":
			if c.screen.Interactive() {
				return nil
			}
			c.leaveRun()
			return c.exit
		case err != nil:
			return err
		}
		warned = false
		switch err := c.handle(ctx, text); {
		case ctx.Err() != nil:
			return ctx.Err()
		case isOutputError(err): // further answers would be paid for and lost
			return err
		case err != nil:
			c.screen.Note(err.Error())
		}
	}
}

// leaveRun adds the latest run to those before it. It can then no longer be resumed in this chat.
func (c *chat) leaveRun() {
	if c.last != nil && c.exit == nil {
		c.exit = exitOf(c.last.Status)
	}
	c.spent, c.last, c.queries = c.total(), nil, nil
}

// keepWarm renews the cache until stop is called, while a person thinks. What that costs is part of the chat's total.
func (c *chat) keepWarm(ctx context.Context) (stop func()) {
	if c.last == nil || !c.screen.Interactive() {
		return func() {}
	}
	end := c.conv.KeepWarm(ctx)
	return func() {
		if usd := end(); usd > 0 {
			c.spent.USD += usd
			c.screen.Aside("Keeping the cache warm cost " + spell.Dollars(usd) + ".")
		}
	}
}

func (c *chat) sayHowToReturn(words string) {
	if c.begun && c.store != nil {
		c.screen.Aside(words + c.commandLine("chat", c.conv.ID()))
	}
}

// greet also fills the history with the questions of earlier runs.
func (c *chat) greet(ctx context.Context) error {
	if !c.screen.Interactive() {
		return nil
	}
	about := "Ask anything"
	if len(c.Sources) > 0 {
		var names []string
		for _, source := range c.Sources {
			names = append(names, source.Name())
		}
		about = "Ask about " + strings.Join(names, ", ")
	}
	c.screen.Aside(about + ". /help lists commands, and Ctrl-D leaves.")
	if c.store == nil {
		return nil
	}
	if c.begun {
		r, err := c.store.Get(ctx, c.conv.ID())
		if err != nil {
			return err
		}
		c.screen.Aside(fmt.Sprintf("Last asked (%s): %s", r.Status, display.Brief(r.Question)))
	}
	earlier, err := c.list(ctx, 50)
	for _, r := range slices.Backward(earlier) {
		c.screen.Remember(r.Question)
	}
	return err
}

// run shows a run from its start, or from where it stopped, to its end.
func (c *chat) run(ctx context.Context, begin stream) error {
	result, took := c.follow(ctx, begin, true)
	result, took = c.answerQuestions(ctx, result, took)
	c.last, c.begun = result, c.begun || !result.Started.IsZero()
	err := c.answer(result)
	if total := c.total(); !total.Unpriced && c.spent.USD > 0 {
		c.screen.Outcome(result, took, display.Cost(&total.USD, total.Estimated)+" in all")
	} else {
		c.screen.Outcome(result, took)
	}
	if c.proposal() != "" {
		c.screen.Aside("/remember that keeps this definition.")
	}
	if c.begun && (result.Status == reckon.Cancelled || result.Status == reckon.Failed || result.Status == reckon.AwaitingApproval) {
		c.screen.Aside("/resume goes on with it.")
	}
	return err
}

// total returns the cost of all runs.
func (c *chat) total() record.Spend {
	switch {
	case c.last == nil:
		return c.spent
	case c.last.CostUSD == nil:
		return record.Spend{Unpriced: true}
	}
	return c.spent.Add(record.Spend{USD: *c.last.CostUSD, Estimated: c.last.CostEstimated})
}
