package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/redact"
)

// find returns the latest run of the conversation that the user names, by its
// id or as "last", which is never that of a server's user.
func (in *invocation) find(ctx context.Context, name string) (*reckon.Result, error) {
	if err := in.needJournal(ctx); err != nil {
		return nil, err
	}
	if name == "last" {
		latest, err := in.store.For("").List(ctx, journal.Filter{Limit: 1})
		if err != nil {
			return nil, err
		} else if len(latest) == 0 {
			return nil, misuse(errors.New("no run has been recorded yet"))
		}
		return latest[0], nil
	}
	result, err := in.store.Get(ctx, name)
	if errors.Is(err, reckon.ErrNotFound) {
		err = misuse(fmt.Errorf("the journal has no run %q; reckon runs lists those that it has", name))
	}
	return result, err
}

// restore finds a conversation, takes on its settings and returns its id.
func (in *invocation) restore(ctx context.Context, name string) (id string, err error) {
	latest, err := in.find(ctx, name)
	if err != nil {
		return "", err
	}
	meta, err := in.store.Meta(ctx, latest.ID)
	if err != nil {
		return "", err
	}
	changes, err := in.Restore(meta)
	for _, change := range changes {
		in.screen.Note(change)
	}
	return latest.ID, misuse(err)
}

// isServed reports whether a server accepted the conversation.
func (in *invocation) isServed(ctx context.Context, id string) (bool, error) {
	_, err := journal.JobsOf(in.store).Job(ctx, id)
	if errors.Is(err, reckon.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// list returns the newest runs, redacted.
func (in *invocation) list(ctx context.Context, limit int) ([]*reckon.Result, error) {
	redactor, err := setup.Redactor(in.Settings)
	if err != nil {
		return nil, misuse(err)
	}
	withOwnPatterns := func(meta json.RawMessage) (*redact.Redactor, error) {
		return setup.Redactor(in.Settings, settings.Patterns(meta)...)
	}
	return in.store.Redacting(redactor).RedactingByMeta(withOwnPatterns).List(ctx, journal.Filter{Limit: limit})
}

// reopen starts a session on a recorded conversation, with its settings.
func (in *invocation) reopen(ctx context.Context, name string, adjust ...adjustment) (*session, error) {
	id, err := in.restore(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := in.checkOwn(ctx, id); err != nil {
		return nil, err
	}
	return in.start(ctx, id, adjust...)
}

// checkOwn returns an error for a conversation that the command cannot go on with.
func (in *invocation) checkOwn(ctx context.Context, id string) error {
	if served, err := in.isServed(ctx, id); err != nil {
		return err
	} else if served {
		return misuse(fmt.Errorf("run %s belongs to a server, which has its files and limits: go on with it there, on the page or by the API", id))
	}
	if strings.HasPrefix(id, jobPrefix) {
		return misuse(errors.New("that is a job of reckon map, or one of its rows: to go on, give the same map command again"))
	}
	if strings.HasPrefix(id, demoPrefix) {
		return misuse(errors.New("the demo's model was a script, so it cannot go on: use reckon ask --data with the demo's files"))
	}
	return nil
}

// completeRun offers a shell the ids of recent runs, each with its question.
func completeRun(cmd *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	in := &invocation{Settings: &settings.Settings{}, screen: display.New(true, false)}
	defer in.close()
	in.Journal = cmp.Or(cmd.Flag("journal").Value.String(), os.Getenv(settings.Variable("journal")))
	if len(args) > 0 || in.needJournal(cmd.Context()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	recent, _ := in.list(cmd.Context(), 20) // a shell has no place for the error
	for _, r := range recent {
		ids = append(ids, cobra.CompletionWithDesc(r.ID, display.Brief(r.Question)))
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
