// Modes compares direct, hosted and local tool calling on the same tasks. It
// is a simulation: reckon, its tools and local Python are real, while the model
// is a script behind package reckontest. See docs/when-code-pays.md.
//
// Tools answer at once, and a token is 3 bytes. Billed tokens are all input, cached
// or not, and output. Every mode starts with an empty prompt cache. Direct calls
// that can be parallel are made in one reply. The model learns the answer only from
// the results that it is sent, and every answer is checked.
//
// Local code is billed for its tool's real description, and starts a new
// interpreter with pandas and matplotlib. Hosted code is billed 2,000 tokens for
// its tool, which is an assumption. Its pauses are free, but each is a request, and
// Go code stands in for its script.
//
// A long prompt takes no longer to read, which favours direct calls. The hosted
// container starts at once and costs nothing, which favours hosted code.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/python"
)

const modelID = "claude-opus-5-5"

type mode string

const (
	direct mode = "direct"
	hosted mode = "hosted"
	local  mode = "local"
)

func main() {
	var l latency
	flag.DurationVar(&l.request, "request", 500*time.Millisecond, "the model's delay for each request")
	flag.DurationVar(&l.token, "token", 15*time.Millisecond, "its delay for each token that it writes")
	flag.Parse()
	if err := table(context.Background(), os.Stdout, l); err != nil {
		log.Fatal(err)
	}
}

func table(ctx context.Context, w io.Writer, l latency) error {
	fmt.Fprintf(w, "Simulation: %s prices, %d bytes a token, %v a request and %v a written token.\n\n", modelID, bytesPerToken, l.request, l.token)
	fmt.Fprintln(w, "| Task | Mode | Requests | Billed tokens | Of them, cache reads | Cost | Time |\n|---|---|--:|--:|--:|--:|--:|")
	for _, t := range tasks() {
		label := t.name
		for _, m := range []mode{direct, hosted, local} {
			f, err := measure(ctx, t, m, l)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", t.name, m, err)
			}
			fmt.Fprintf(w, "| %s | %s | %d | %d | %d | $%.4f | %.1f s |\n", label, m, f.requests, f.tokens, f.cached, f.usd, f.took.Seconds())
			label = ""
		}
	}
	return nil
}

// figures are what one run took. All but the time are the server's own count.
type figures struct {
	requests, tokens, cached int
	usd                      float64
	took                     time.Duration
}

// measure runs a task from a cold start: an empty prompt cache, and no interpreter.
func measure(ctx context.Context, t task, m mode, l latency) (figures, error) {
	player := &model{task: t, mode: m, latency: l}
	srv, err := reckontest.Config{BytesPerToken: bytesPerToken}.Listen(reckontest.Script(player.turn))
	if err != nil {
		return figures{}, err
	}
	defer srv.Close()

	cfg := reckon.Config{
		Model: modelID, BaseURL: srv.URL, APIKey: "simulation", Depth: reckon.Standard, MaxRounds: 100,
		Tools: []reckon.Tool{t.tool}, HostedCode: m == hosted,
	}
	if m == local {
		sandbox, err := python.New(python.Config{Python: os.Getenv("RECKON_PYTHON")})
		if err != nil {
			return figures{}, err
		}
		defer sandbox.Close()
		cfg.Tools = append(cfg.Tools, sandbox.Tool())
	}
	agent, err := reckon.New(cfg)
	if err != nil {
		return figures{}, err
	}

	start := time.Now()
	result, err := agent.Run(ctx, t.question)
	took := time.Since(start)
	if err != nil {
		return figures{}, err
	}
	if result.Status != reckon.Done || result.Answer != t.want {
		return figures{}, fmt.Errorf("ended as %s with %q, want %q", result.Status, result.Answer, t.want)
	}
	u := srv.Billed()
	tokens := u.Input + u.CacheRead + u.CacheWrite5m + u.CacheWrite1h + u.Output
	return figures{len(srv.Requests()), tokens, u.CacheRead, srv.Cost(), took}, nil
}
