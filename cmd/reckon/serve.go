package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/server/oidc"
)

// serveFlags are the settings of the server itself.
type serveFlags struct {
	server.Config
	addr, tokens string
	temporal     string
	oidc         oidc.Config
	keepDays     int
	daily        float64
	uploadMB     int64
	storedMB     int64
	drain        time.Duration
	standIn      func(*reckon.Config) // gives the agent the demo's model
}

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer the agent to a team, by a web page and an HTTP API",
		Long: `Offer the agent by a web page and an HTTP API. The flags fix its tools, data and
limits; users can add files and lower the limits. Every request needs a token:
RECKON_TOKEN, those of --tokens, or else one that is made and printed. With
--oidc-issuer and RECKON_OIDC_SECRET, people sign in through your provider.`,
		Example: `reckon serve
reckon serve --addr :8080 --host reckon.example.com --tokens team.yaml`,
		Args: needs(0, 0, "serve takes no argument; give its address with --addr"),
	}
	var f serveFlags
	flags := cmd.Flags()
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "`ADDRESS` listen here (default 127.0.0.1:8080)")
	flags.StringSliceVar(&f.Hosts, "host", nil, "`NAMES` also answer to these, besides localhost and IP addresses")
	flags.StringVar(&f.tokens, "tokens", "", "`FILE` users, their tokens and their daily caps, in YAML")
	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "`URL` of the OpenID Connect provider that signs people in")
	flags.StringVar(&f.oidc.ClientID, "oidc-client", "", "`ID` of this server at that provider")
	flags.StringVar(&f.oidc.URL, "url", "", "`URL` at which people open the page, to which the provider returns them")
	flags.Float64Var(&f.daily, "daily-cost", 0, "`USD` the most that a user may spend in a day, unless they have their own cap")
	flags.IntVar(&f.MaxRuns, "max-runs", 0, "`N` drive at most so many runs at once (default 1000)")
	flags.IntVar(&f.MaxQueue, "max-queue", 0, "`N` let at most so many more wait (default 1000)")
	flags.Int64Var(&f.uploadMB, "max-upload", 0, "`MIB` the most that one request may upload (default 256)")
	flags.Int64Var(&f.storedMB, "max-stored", 0, "`MIB` the most files that a user may keep (default 10240)")
	flags.IntVar(&f.keepDays, "keep-days", 0, "`N` delete a conversation so many days after its last question")
	flags.DurationVar(&f.drain, "drain", 20*time.Second, "`TIME` at a shutdown, give runs so long to end (default 20s)")
	flags.StringVar(&f.temporal, "temporal", "", "`ADDRESS` of Temporal, to leave the runs to reckon worker processes")
	settings.Paths(flags, "tokens")
	return define(cmd, settings.Agent, f.serve)
}

func (f *serveFlags) serve(ctx context.Context, in *invocation, _ []string) error {
	listener, err := net.Listen("tcp", f.addr)
	if err != nil {
		return misuse(fmt.Errorf("%w\nName another address with --addr HOST:PORT", err))
	}
	defer listener.Close()
	at := listener.Addr().(*net.TCPAddr)
	if f.keepDays < 0 || f.keepDays > 36_500 {
		return misuse(errors.New("--keep-days must be from 1 to 36500, or 0 to keep everything"))
	}
	f.Log, f.Keep = slog.New(slog.NewTextHandler(in.screen, nil)), time.Duration(f.keepDays)*24*time.Hour
	people, made, err := f.readUsers(ctx, at.IP.IsLoopback())
	if err != nil {
		return misuse(err)
	}
	var secrets []string
	for _, token := range f.Tokens {
		secrets = append(secrets, token.Secret)
	}
	var workers *cluster.Cluster
	if f.temporal != "" {
		if workers, err = in.joinCluster(ctx, f.temporal); err != nil {
			return err
		}
	}
	f.MaxUpload, f.MaxStored = cmp.Or(f.uploadMB<<20, server.DefaultMaxUpload), f.storedMB<<20
	runner, kit, err := in.openRunner(ctx, f.MaxUpload, f.standIn, secrets...)
	if err != nil {
		return err
	}
	for name, daily := range people {
		if err := runner.Check(server.User{Name: name, Daily: daily}); err != nil {
			return misuse(err)
		}
	}
	f.Runner, f.Metrics = runner, kit.Metrics
	if workers != nil {
		f.Driver, f.Metrics = workers, workers
	}
	if host, _, _ := net.SplitHostPort(f.addr); host != "" {
		f.Hosts = append(f.Hosts, host)
	}
	handler, err := server.New(f.Config)
	if err != nil {
		return misuse(adviseOnJournal(err))
	}
	if workers != nil {
		go workers.Listen(ctx, handler.Publish)
	}

	web := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(f.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	announce(in, at, made)
	select {
	case err = <-failed:
	case <-ctx.Done():
		if workers == nil {
			in.screen.Say(fmt.Sprintf("Stopping. Runs have %v to end; the rest go on at the next start.", f.drain))
		}
	}

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.drain)
	defer cancel()
	handler.Shutdown(draining)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if web.Shutdown(closing) != nil {
		web.Close()
	}
	return err
}

func adviseOnJournal(err error) error {
	if errors.Is(err, journal.ErrInUse) {
		return fmt.Errorf("%w: stop that, or name another --journal. To share one, every server needs --temporal", err)
	}
	return err
}

func announce(in *invocation, at *net.TCPAddr, token string) {
	url := "http://" + at.String()
	if at.IP.IsUnspecified() {
		url = fmt.Sprint("http://localhost:", at.Port)
	}
	in.screen.Say("Listening on " + url)
	if token != "" {
		in.screen.Say("Token: " + token + " (set RECKON_TOKEN to keep one)\nOpen " + url + "/#token=" + token)
	}
	if !at.IP.IsLoopback() {
		in.screen.Note("Other machines can reach this server, and it speaks plain HTTP: put a proxy with TLS in front of it.")
	}
}

// openRunner prepares the journal and the agent for a process that serves runs
// or drives them. It keeps secrets out of everything. All is closed when the command ends.
// A worker has no maxUpload, as it reads only files that a server has accepted.
func (in *invocation) openRunner(ctx context.Context, maxUpload int64, adjust func(*reckon.Config), secrets ...string) (*server.Runner, *setup.Kit, error) {
	dir, remove, err := newWorkDir()
	if err != nil {
		return nil, nil, err
	}
	in.closers = append(in.closers, remove)
	if in.Out != "" {
		in.screen.Note("--out has no effect here: the files of runs go to the journal.")
	}
	if in.Journal == "off" {
		in.Journal = filepath.Join(dir, "journal.db")
		in.screen.Note("With the journal off, runs last only until the server stops.")
	}
	if err := in.openJournal(ctx); err != nil {
		return nil, nil, err
	}
	kit, err := setup.Open(ctx, in.Settings, setup.Options{Report: in.screen, Scrape: true, Uploads: true, MaxUpload: maxUpload, OutDir: server.OutDir(dir)})
	if err != nil {
		return nil, nil, misuse(err)
	}
	in.closers = append(in.closers, kit.Close)
	kit.Config.Credentials = append(kit.Config.Credentials, secrets...)
	kit.Config.Redact.Secrets = append(kit.Config.Redact.Secrets, secrets...)
	if adjust != nil {
		adjust(&kit.Config)
	}
	runner, err := server.NewRunner(server.RunnerConfig{
		Journal: in.store, Dir: dir, Agent: kit.Config, Interactive: []reckon.Tool{setup.AskUser()},
		Describe: kit.Describe, Forget: kit.Drop,
		Equip: func(ctx context.Context, w server.Workspace) ([]reckon.Tool, func(), error) {
			agent := kit.Config
			release, err := kit.Equip(ctx, &agent, w)
			return agent.Tools, release, err
		},
	})
	return runner, kit, misuse(err)
}
