package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

func newAsk() *cobra.Command {
	var files []string
	var dryRun, count bool
	cmd := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Answer a question",
		Long: `Answer a question. The answer goes to standard output, and progress to standard
error. A QUESTION of - is read from standard input.`,
		Example: `reckon ask --data sales.csv "Which categories grew fastest?"
reckon ask --tools market --plan "Is NVDA dear at today's price?"
reckon ask --attach chart.png --json - < question.txt`,
		Args: needs(1, -1, `give a question, such as: reckon ask --data sales.csv "What sold best?"`),
	}
	bindAttach(cmd, &files)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the depth, size and worst cost; send nothing")
	cmd.Flags().BoolVar(&count, "count-tokens", false, "a dry run in which the API counts the input, for free")
	return define(cmd, runGroups, func(ctx context.Context, in *invocation, args []string) error {
		question, attachments, err := readQuestion(ctx, args, files)
		if err != nil {
			return err
		}
		if err := in.mindStdin(); err != nil {
			return err
		}
		if dryRun || count {
			return estimate(ctx, in, count, question, attachments)
		}
		s, err := in.start(ctx, "")
		if err != nil {
			return err
		}
		return s.finish(ctx, s.asking(question, attachments))
	})
}

func bindAttach(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVar(files, "attach", nil, "`FILE` send this image or PDF with the question; repeats")
	settings.Actions(cmd.Flags(), "attach")
}

func readQuestion(ctx context.Context, words, files []string) (question string, attachments []reckon.Attachment, err error) {
	if question, err = argument(ctx, strings.Join(words, " ")); err != nil {
		return "", nil, err
	} else if strings.TrimSpace(question) == "" {
		return "", nil, misuse(errors.New("the question is empty"))
	}
	for _, file := range files {
		attachment, err := reckon.Attach(file)
		if err != nil {
			return "", nil, misuse(fmt.Errorf("--attach: %w\nIt takes images and PDFs; tables and JSON go with --data", err))
		}
		attachments = append(attachments, attachment)
	}
	return question, attachments, nil
}

func estimate(ctx context.Context, in *invocation, count bool, question string, attachments []reckon.Attachment) error {
	kit, err := in.openKit(ctx)
	if err != nil {
		return err
	}
	agent, err := reckon.New(kit.Config)
	if err != nil {
		return misuse(err)
	}
	var e *reckon.Estimate
	if count {
		e, err = agent.Count(ctx, question, attachments...)
	} else {
		e, err = agent.Estimate(question, attachments...)
	}
	switch {
	case err != nil:
		return err
	case in.JSON:
		return in.printJSON(e)
	}
	return in.screen.Print(display.Estimate(e))
}
