package main

import (
	"bytes"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

func newShow() *cobra.Command {
	var asJSON, asMarkdown, asHTML, asAnswer, asNotebook bool
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Report on a recorded run: its thinking, calls, time and cost",
		Example:           "reckon show last\nreckon show 4hq7zk2mwx5a --html > report.html\nreckon show last --answer > answer.html",
		Args:              needs(1, 1, "give the id of one run, as reckon runs lists it, or last"),
		ValidArgsFunction: completeRun,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&asMarkdown, "markdown", false, "print Markdown")
	cmd.Flags().BoolVar(&asHTML, "html", false, "print a web page that needs nothing else")
	cmd.Flags().BoolVar(&asAnswer, "answer", false, "print the answer alone as a web page to pass on, with its charts, files and sources")
	cmd.Flags().BoolVar(&asNotebook, "ipynb", false, "print a Jupyter notebook that does the work again without reckon")
	settings.Actions(cmd.Flags(), "markdown", "html", "answer", "ipynb")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown", "html", "answer", "ipynb")
	return define(cmd, []settings.Group{settings.Journal, settings.Secrets, settings.Redaction}, func(ctx context.Context, in *invocation, args []string) error {
		id, err := in.restore(ctx, args[0])
		if err != nil {
			return err
		}
		report, err := in.report(ctx, id, nil)
		if err != nil {
			return err
		}
		write := report.Text
		switch {
		case asHTML:
			write = report.HTML
		case asMarkdown:
			write = report.Markdown
		case asAnswer:
			write = report.AnswerPage
		case asNotebook:
			if write, err = in.notebook(ctx, report); err != nil {
				return err
			}
		case asJSON:
			return in.printJSON(report)
		}
		text, err := render(write)
		if err != nil {
			return err
		}
		if asNotebook {
			return in.screen.Print(display.SafeJSON(text.Bytes()))
		}
		return in.screen.Print(text.String())
	})
}

// report describes a conversation from the journal or, without one, from its entries.
func (in *invocation) report(ctx context.Context, id string, entries []record.Entry) (*audit.Report, error) {
	redactor, err := setup.Redactor(in.Settings)
	if err != nil {
		return nil, misuse(err)
	}
	options := audit.Options{Redactor: redactor, Raw: in.Raw, ReadFile: func(path string, _ int) ([]byte, error) { return os.ReadFile(path) }}
	if in.store == nil {
		return audit.New(id, entries, options), nil
	}
	if served, err := in.isServed(ctx, id); err != nil {
		return nil, err
	} else if served { // its record has names, not paths
		options.ReadFile = journal.JobsOf(in.store).FileReader(ctx, id)
	}
	return audit.Load(ctx, in.store, id, options)
}

// saveReport puts the conversation's page among its files.
func (s *session) saveReport(ctx context.Context) error {
	report, err := s.report(ctx, s.conv.ID(), s.conv.Entries())
	if err != nil {
		return err
	}
	page, err := render(report.HTML)
	if err != nil {
		return err
	}
	path, err := outdir.Save(setup.OutDir(s.Settings, s.conv.ID()), "report.html", page)
	if err == nil {
		s.screen.Say("The report is in " + path)
	}
	return err
}

func render(write func(io.Writer) error) (*bytes.Buffer, error) {
	var text bytes.Buffer
	return &text, write(&text)
}
