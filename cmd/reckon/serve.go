package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/server/oidc"
)

// serveFlags are the settings of the server itself.
type serveFlags struct {
	server.Config
	addr, tokens string
	user, secret string // of the token that is not in a file; without a secret, one may be made
	temporal     string
	oidc         oidc.Config
	keepDays     int
	daily        float64
	uploadMB     int
	storedMB     int
	drain        time.Duration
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
	f := serveFlags{user: "default"}
	flags := cmd.Flags()
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "`ADDRESS` listen here (default 127.0.0.1:8080)")
	flags.StringSliceVar(&f.Hosts, "host", nil, "`NAMES` also answer to these, besides localhost and IP addresses")
	flags.StringVar(&f.tokens, "tokens", "", "`FILE` users, their tokens and their daily caps, in YAML")
	flags.StringVar(&f.oidc.Issuer, "oidc-issuer", "", "`URL` of the OpenID Connect provider that signs people in")
	flags.StringVar(&f.oidc.ClientID, "oidc-client", "", "`ID` of this server at that provider")
	flags.StringVar(&f.oidc.URL, "url", "", "`URL` at which people open the page, to which the provider returns them")
	flags.Var(settings.Positive(&f.daily), "daily-cost", "`USD` the most that a user may spend in a day, unless they have their own cap")
	bindRunner(flags, &f.MaxRuns, &f.drain)
	flags.Var(settings.Positive(&f.MaxQueue), "max-queue", "`N` let at most so many runs wait (default 1000)")
	flags.Var(settings.Positive(&f.uploadMB), "max-upload", "`MIB` the most that one request may upload (default 256)")
	flags.Var(settings.Positive(&f.storedMB), "max-stored", "`MIB` the most files that a user may keep (default 10240)")
	flags.Var(settings.Positive(&f.keepDays), "keep-days", "`N` delete a conversation so many days after its last question")
	flags.StringVar(&f.temporal, "temporal", "", "`ADDRESS` of Temporal, to leave the runs to reckon worker processes")
	settings.Paths(flags, "tokens")
	return define(cmd, settings.Agent, func(ctx context.Context, in *invocation, _ []string) error {
		f.secret = os.Getenv("RECKON_TOKEN")
		return f.serve(ctx, in)
	})
}

func (f *serveFlags) serve(ctx context.Context, in *invocation, adjust ...adjustment) error {
	switch {
	case f.keepDays > 36_500:
		return misuse(errors.New("--keep-days is at most 36500: to keep everything, leave it out"))
	case max(f.uploadMB, f.storedMB) > 1<<30:
		return misuse(errors.New("--max-upload and --max-stored count in MiB, not in bytes"))
	case f.drain < 0:
		return misuse(errors.New("--drain cannot be negative"))
	}
	listener, err := net.Listen("tcp", f.addr)
	if err != nil {
		return misuse(fmt.Errorf("%w\nName another address with --addr HOST:PORT", err))
	}
	defer listener.Close()
	at := listener.Addr().(*net.TCPAddr)
	f.Log, f.Keep = slog.New(slog.NewTextHandler(in.screen, nil)), time.Duration(f.keepDays)*24*time.Hour
	people, made, err := f.readUsers(ctx, at.IP.IsLoopback())
	if err != nil {
		return misuse(err)
	}
	var workers *cluster.Cluster
	if f.temporal != "" {
		if workers, err = in.joinCluster(ctx, f.temporal); err != nil {
			return err
		}
	}
	f.MaxUpload, f.MaxStored = cmp.Or(int64(f.uploadMB)<<20, server.DefaultMaxUpload), int64(f.storedMB)<<20
	resumesRuns := workers == nil && in.Journal != "off"
	runner, kit, err := in.openRunner(ctx, f.MaxUpload, append(adjust, f.hideTokens)...)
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
	f.announce(in, at, made)
	select {
	case err = <-failed:
	case <-ctx.Done():
		if resumesRuns {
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

func (f *serveFlags) announce(in *invocation, at *net.TCPAddr, token string) {
	url := "http://" + at.String()
	if at.IP.IsUnspecified() {
		url = fmt.Sprint("http://localhost:", at.Port)
	}
	in.screen.Say("Listening on " + url)
	if token != "" {
		if f.user != demoUser {
			in.screen.Say("Token: " + token + " (set RECKON_TOKEN to keep one)")
		}
		in.screen.Say("Open " + url + "/#token=" + token)
	}
	if !at.IP.IsLoopback() {
		in.screen.Note("Other machines can reach this server, and it speaks plain HTTP: put a proxy with TLS in front of it.")
	}
}
