package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/internal/schema"
)

func newAsk() *cobra.Command {
	var files []string
	var dryRun, count bool
	var schemaFile string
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
	cmd.Flags().StringVar(&schemaFile, "schema", "", "`FILE` answer with JSON that fits this JSON Schema of an object")
	settings.Paths(cmd.Flags(), "schema")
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
		var options reckon.Options
		if options.Schema, err = readSchema(schemaFile); err != nil {
			return misuse(fmt.Errorf("--schema: %w", err))
		}
		if dryRun || count {
			return estimate(ctx, in, options, count, question, attachments)
		}
		s, err := in.start(ctx, "")
		if err != nil {
			return err
		}
		s.conv = s.conv.With(options)
		return s.finish(ctx, s.asking(question, attachments))
	})
}

// readSchema returns the schema in a file, or nil for "".
func readSchema(path string) (json.RawMessage, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(display.Decoded(file))
	if err == nil {
		_, err = schema.Compile(text)
	}
	if err == nil && gjson.GetBytes(text, "type").Str != "object" {
		err = errors.New(`the answer must be an object, so the schema needs "type": "object"`)
	}
	if err == nil {
		_, err = schema.ForAnswer(text)
	}
	return text, err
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

func estimate(ctx context.Context, in *invocation, options reckon.Options, count bool, question string, attachments []reckon.Attachment) error {
	agent, err := in.openAgent(ctx)
	if err != nil {
		return err
	}
	agent = agent.With(options)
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
