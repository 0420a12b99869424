package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

func newResume() *cobra.Command {
	var files, approve, deny []string
	var reason string
	cmd := &cobra.Command{
		Use:   "resume ID [QUESTION]",
		Short: "Go on with a recorded run, or ask a further question",
		Long: `Go on with a run after a crash, a cancel, a limit or a wait for approval, or ask
a further question. It has the data and settings that it had, but for those that
you give now; a new depth holds from the next question. Finished replies and
calls are not repeated.`,
		Example: `reckon resume last "And by region?"
reckon resume 4hq7zk2mwx5a --max-cost 10
reckon resume 4hq7zk2mwx5a --deny toolu_01A --reason "Wrong account"`,
		Args:              needs(1, -1, "give the id of a run, as reckon runs lists it, or last"),
		ValidArgsFunction: completeRun,
	}
	bindAttach(cmd, &files)
	cmd.Flags().StringSliceVar(&approve, "approve", nil, "`CALL` let this waiting call run; repeats")
	cmd.Flags().StringSliceVar(&deny, "deny", nil, "`CALL` refuse this waiting call; repeats")
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` tell the model why it was refused")
	settings.Actions(cmd.Flags(), "approve", "deny", "reason")
	return define(cmd, runGroups, func(ctx context.Context, in *invocation, args []string) (err error) {
		var question string
		var attachments []reckon.Attachment
		switch asks := len(args) > 1; {
		case asks && len(approve)+len(deny) > 0:
			return misuse(errors.New("a new question would abandon the waiting calls: decide on them first, then ask"))
		case reason != "" && len(deny) == 0:
			return misuse(errors.New("--reason goes with --deny"))
		case asks || len(files) > 0:
			if question, attachments, err = readQuestion(ctx, args[1:], files); err != nil {
				return err
			}
		}
		s, err := in.reopen(ctx, args[0])
		if err != nil {
			return err
		}
		if question != "" {
			return s.finish(ctx, s.asking(question, attachments))
		}
		if err := s.decide(ctx, approve, deny, reason); err != nil {
			return err
		}
		return s.finish(ctx, s.conv.ResumeStream)
	})
}

// decide records all the decisions or, if one names no waiting call, none.
func (s *session) decide(ctx context.Context, approve, deny []string, reason string) error {
	named := slices.Concat(approve, deny)
	if len(named) == 0 {
		return nil
	}
	waiting, err := s.conv.Pending(ctx)
	if err != nil {
		return err
	}
	for i, id := range named {
		if slices.Contains(named[:i], id) {
			return misuse(fmt.Errorf("call %s is named twice", id))
		} else if !slices.ContainsFunc(waiting, func(c reckon.Call) bool { return c.ID == id }) {
			return misuse(fmt.Errorf("no call %s awaits approval; resume with neither --approve nor --deny to see those that do", id))
		}
	}
	for _, id := range approve {
		err = errors.Join(err, s.conv.Approve(ctx, id))
	}
	for _, id := range deny {
		err = errors.Join(err, s.conv.Deny(ctx, id, reason))
	}
	return err
}
