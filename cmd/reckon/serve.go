package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
)

// serveFlags are the settings of the server itself.
type serveFlags struct {
	server.Config
	addr, tokens string
	temporal     string
	daily        float64
	uploadMB     int64
	storedMB     int64
	drain        time.Duration
}

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer the agent to a team, by a web page and an HTTP API",
		Long: `Offer the agent by a web page and an HTTP API. The flags fix its tools, data and
limits; users can add files and lower the limits. Every request needs a token:
RECKON_TOKEN, those of --tokens, or else one that is made and printed.`,
		Example: `reckon serve
reckon serve --addr :8080 --host reckon.example.com --tokens team.yaml`,
		Args: needs(0, 0, "serve takes no argument; give its address with --addr"),
	}
	var f serveFlags
	flags := cmd.Flags()
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "`ADDRESS` listen here (default 127.0.0.1:8080)")
	flags.StringSliceVar(&f.Hosts, "host", nil, "`NAMES` also answer to these, besides localhost and IP addresses")
	flags.StringVar(&f.tokens, "tokens", "", "`FILE` named tokens and their daily caps, in YAML")
	flags.Float64Var(&f.daily, "daily-cost", 0, "`USD` the most that a token may spend in a day, unless it has its own cap")
	flags.IntVar(&f.MaxRuns, "max-runs", 0, "`N` drive at most so many runs at once (default 1000)")
	flags.IntVar(&f.MaxQueue, "max-queue", 0, "`N` let at most so many more wait (default 1000)")
	flags.Int64Var(&f.uploadMB, "max-upload", 0, "`MIB` the most that one request may upload (default 256)")
	flags.Int64Var(&f.storedMB, "max-stored", 0, "`MIB` the most files that a token may keep (default 10240)")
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
	made, err := f.readTokens(at.IP.IsLoopback())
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
	runner, kit, err := in.openRunner(ctx, f.MaxUpload, secrets...)
	if err != nil {
		return err
	}
	f.Runner, f.Metrics, f.Log = runner, kit.Metrics, slog.New(slog.NewTextHandler(in.screen, nil))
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

// readTokens sets f.Tokens. If the operator gave none, it makes one and returns it.
func (f *serveFlags) readTokens(loopback bool) (made string, err error) {
	if f.tokens != "" {
		if f.Tokens, err = setup.ReadTokens(f.tokens, f.daily); err != nil {
			return "", err
		}
	}
	secret := os.Getenv("RECKON_TOKEN")
	if secret == "" && f.Tokens == nil {
		secret = rand.Text()
		made = secret
	}
	if secret != "" {
		f.Tokens = append(f.Tokens, server.Token{Name: "default", Secret: secret, Daily: f.daily})
	}
	for _, token := range f.Tokens {
		if len(token.Secret) < 16 && !loopback {
			return "", errors.New("the token of " + token.Name + " could be guessed: beyond loopback it needs 16 characters or more")
		}
	}
	return made, nil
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
func (in *invocation) openRunner(ctx context.Context, maxUpload int64, secrets ...string) (*server.Runner, *setup.Kit, error) {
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
	runner, err := server.NewRunner(server.RunnerConfig{Journal: in.store, Agent: kit.Config, Equip: kit.Equip, Dir: dir})
	return runner, kit, misuse(err)
}
