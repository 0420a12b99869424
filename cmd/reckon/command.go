package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/display"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/journal"
)

// An invocation is one use of a subcommand: its settings, its screen and what it has opened.
type invocation struct {
	*settings.Settings
	screen    *display.Screen
	store     *journal.Store // nil until openJournal, and with --journal off
	kit       *setup.Kit     // nil until openKit
	closers   []func() error
	stdinRead bool // the command has a use for standard input
}

// define gives a subcommand the flags of some groups and its action. Every flag
// that it has, then or later, is also read from the environment and the agent
// file. An error of the action exits 1, unless it is an [exit].
func define(cmd *cobra.Command, groups []settings.Group, action func(context.Context, *invocation, []string) error) *cobra.Command {
	cmd.DisableFlagsInUseLine = true
	s := settings.Bind(cmd.Flags(), groups...)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if choices := settings.Choices(flag); choices != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
		}
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.Resolve(allSettings(cmd.Root())); err != nil {
			return misuse(err)
		}
		in := &invocation{Settings: s, screen: display.New(s.Quiet, s.Verbose)}
		defer in.close()
		err := misuse(in.savePipes(cmd.Context(), cmd.Name(), args))
		if err == nil {
			err = action(cmd.Context(), in, args)
		}
		e, isExit := errors.AsType[*exit](err)
		switch {
		case err == nil, isExit && e.cause == nil:
			return err
		case cmd.Context().Err() != nil:
			return &exit{code: exitCancelled}
		case isOutputError(err) && errors.Is(err, syscall.EPIPE):
			return &exit{code: exitPipe}
		case isExit:
			return e
		}
		return &exit{exitFailed, err}
	}
	return cmd
}

// runGroups are the flags of a command that runs an agent and shows its progress.
var runGroups = append(slices.Clone(settings.Agent), settings.Output)

func allSettings(root *cobra.Command) (names []string) {
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if settings.IsSetting(flag) {
				names = append(names, flag.Name)
			}
		})
	}
	return names
}

func (in *invocation) close() {
	for _, closer := range slices.Backward(in.closers) {
		if err := closer(); err != nil {
			in.screen.Note(err.Error())
		}
	}
}

// openKit prepares the agent that the settings describe. The kit is closed when the command ends.
func (in *invocation) openKit(ctx context.Context) (*setup.Kit, error) {
	return in.openKitWith(ctx, setup.Options{MCP: in.screen.MCPOptions()})
}

func (in *invocation) openKitWith(ctx context.Context, options setup.Options) (*setup.Kit, error) {
	options.Report = in.screen
	kit, err := setup.Open(ctx, in.Settings, options)
	if err != nil {
		return nil, misuse(err)
	}
	in.kit, in.closers = kit, append(in.closers, kit.Close)
	return kit, nil
}

// openAgent returns the agent that the settings describe, after any adjustments, for a command that records nothing.
func (in *invocation) openAgent(ctx context.Context, adjust ...adjustment) (*reckon.Agent, error) {
	kit, err := in.openKit(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := reckon.New(adjusted(kit.Config, adjust))
	return agent, misuse(err)
}

// An adjustment is what one command changes in the agent that the settings describe.
type adjustment func(*reckon.Config)

func adjusted(config reckon.Config, all []adjustment) reckon.Config {
	for _, adjust := range all {
		adjust(&config)
	}
	return config
}

// openJournal sets in.store, unless the journal is off. It is closed when the command ends.
func (in *invocation) openJournal(ctx context.Context) (err error) {
	if in.store != nil || in.Journal == "off" {
		return nil
	}
	if in.store, err = setup.OpenJournal(ctx, in.Journal); err != nil {
		return misuse(err)
	}
	in.closers = append(in.closers, in.store.Close)
	return nil
}

// needJournal is openJournal for a command that is of no use without one.
func (in *invocation) needJournal(ctx context.Context) error {
	if in.Journal == "off" {
		return misuse(errors.New("the journal is off, so there are no recorded runs: name one with --journal"))
	}
	if in.Origin("journal") == settings.FromFlag && in.Journal != "" && !strings.Contains(in.Journal, "://") {
		if _, err := os.Stat(in.Journal); errors.Is(err, fs.ErrNotExist) { // a mistyped name must not become an empty journal
			return misuse(fmt.Errorf("there is no journal at %s", in.Journal))
		}
	}
	return in.openJournal(ctx)
}

func (in *invocation) printJSON(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return in.screen.Print(display.SafeJSON(text.Bytes()))
}

// argument returns its text, or for "-" what is on standard input.
func argument(ctx context.Context, text string) (string, error) {
	if text != "-" {
		return text, nil
	}
	const limit = 256 << 20
	defer context.AfterFunc(ctx, func() { os.Exit(exitCancelled) })() // a read cannot be cancelled, and nothing is open yet
	all, err := io.ReadAll(io.LimitReader(display.Decoded(os.Stdin), limit+1))
	if len(all) > limit {
		err = fmt.Errorf("standard input has more than %d MB: give large data with --data", limit>>20)
	}
	return string(all), misuse(err)
}

// needs checks the number of arguments, with a message that says what they are. A most of -1 is any.
func needs(least, most int, message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return errors.New(message)
		}
		return nil
	}
}
