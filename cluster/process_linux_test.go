package cluster

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/tools/python"
)

const roleVariable = "RECKON_TEST_CLUSTER_ROLE"

// A role makes this test program a server or a worker.
type role struct {
	Name, Temporal, Journal, Model, World, Dir string

	Worker     *WorkerConfig
	Daily      float64
	Clock      clock // if set, the agent's
	Python     bool
	DieAtStart bool // between accepting a run and telling Temporal
}

// A clock stands still until it is set. It is the time of a file, so that processes can share it.
type clock string

func (c clock) now() time.Time  { return must(os.Stat(string(c))).ModTime() }
func (c clock) set(t time.Time) { check(os.Chtimes(string(c), t, t)) }

var stopTemporal = func() {}

func TestMain(m *testing.M) {
	if text := os.Getenv(roleVariable); text != "" {
		var r role
		check(json.Unmarshal([]byte(text), &r))
		r.play()
		return
	}
	m.Run()
	stopTemporal()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

const token = "token-for-tests-0123456789"

// play prints a line once it is ready: for a server, its URL.
func (r role) play() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	store := must(journal.Open(ctx, r.Journal))
	defer store.Close()
	c := must(Join(ctx, Config{Temporal: reach(r.Temporal, "default"), Journal: store}))
	defer c.Close()
	agent := reckon.Config{BaseURL: r.Model, APIKey: keyPrefix + r.Name, MaxCost: 50, MaxRounds: 500, Depth: "off", Tools: r.tools()}
	if r.Clock != "" {
		agent.Now = r.Clock.now
	}
	if r.Python {
		sandbox := must(newSandbox())
		defer sandbox.Close()
		agent.Tools = append(agent.Tools, sandbox.Tool())
	}
	runner := must(server.NewRunner(server.RunnerConfig{Journal: store, Agent: agent, Dir: r.Dir}))
	if r.Worker != nil {
		r.Worker.Runner = runner
		fmt.Println("ready")
		check(c.Work(ctx, *r.Worker))
		return
	}

	cfg := server.Config{Runner: runner, Driver: c, Tokens: []server.Token{{Name: "ada", Secret: token, Daily: r.Daily}}}
	if r.DieAtStart {
		cfg.Driver = doomed{c}
	}
	s := must(server.New(cfg))
	go c.Listen(ctx, s.Publish)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://" + listener.Addr().String())
	check(http.Serve(listener, s))
}

func newSandbox() (*python.Sandbox, error) {
	return python.New(python.Config{Python: cmp.Or(os.Getenv("RECKON_PYTHON"), "python3")})
}

type doomed struct{ server.Driver }

func (doomed) Start(context.Context, server.Ticket) error { return die() }

func die() error {
	check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	select {}
}

type keyed struct {
	Key string `json:"key"`
}

// tools have their effects in the test's process, which outlives theirs.
func (r role) tools() []reckon.Tool {
	act := func(ctx context.Context, in keyed) (string, error) {
		query := url.Values{"key": {in.Key}, "worker": {r.Name}}
		resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, r.World+"?"+query.Encode(), nil)))
		if err != nil {
			return "", err
		}
		return "did " + in.Key, resp.Body.Close()
	}
	guarded := reckon.NewTool("guarded", "Has an effect, once approved.", act)
	guarded.NeedsApproval = func(json.RawMessage) bool { return true }
	crash := reckon.NewTool("crash", "Kills its worker.", func(context.Context, struct{}) (string, error) { return "", die() })
	crash.ReadOnly = true
	save := reckon.NewTool("save", "Makes a large file.", func(ctx context.Context, in keyed) (reckon.Output, error) {
		dir := server.OutDir(r.Dir)(reckon.ScopeOf(ctx).Conversation)
		check(os.MkdirAll(dir, 0o700))
		path := filepath.Join(dir, in.Key)
		return reckon.Output{Text: "saved", Files: []string{path}}, os.WriteFile(path, []byte(largeFile()), 0o600)
	})
	return []reckon.Tool{reckon.NewTool("act", "Has an effect.", act), guarded, crash, save}
}

// largeFile is more than Temporal takes in a payload or a message.
func largeFile() string { return strings.Repeat("0123456789", 500_000) }

// A process is one that a test has started. It dies with the test program.
type process struct {
	*exec.Cmd
	exited chan struct{}
}

func launch(cmd *exec.Cmd) *process {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(cmd.Start())
	p := &process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	return p
}

func (p *process) signal(s syscall.Signal) { _ = p.Process.Signal(s) } // it may have exited

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// freeze returns once every thread has stopped, which the signal alone does not wait for.
func (p *process) freeze() {
	p.signal(syscall.SIGSTOP)
	must(syscall.Wait4(p.Process.Pid, nil, syscall.WUNTRACED, nil))
}

// spawn starts a process in a role, and returns its first line.
func spawn(t *testing.T, r role) (*process, string) {
	t.Helper()
	r.Dir = t.TempDir()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	lines, out, err := os.Pipe()
	check(err)
	defer lines.Close()
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), roleVariable+"="+string(must(json.Marshal(r))), "TMPDIR="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = out, log
	p := launch(cmd)
	out.Close()
	t.Cleanup(func() {
		p.kill()
		text := string(must(os.ReadFile(log.Name())))
		if strings.Contains(text, "DATA RACE") || p.ProcessState.ExitCode() > 0 {
			t.Errorf("%s has a race or has failed", r.Name)
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%.6000s", r.Name, text)
		}
	})
	line, err := bufio.NewReader(lines).ReadString('\n')
	if err != nil {
		t.Fatalf("%s did not start", r.Name)
	}
	return p, strings.TrimSpace(line)
}

func reach(address, namespace string) client.Options {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return client.Options{HostPort: address, Namespace: namespace, Logger: temporallog.NewStructuredLogger(log)}
}

// startTemporal starts a development server that keeps to loopback and to memory.
func startTemporal() (*process, string) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	free.Close()
	address := free.Addr().String()
	p := launch(exec.Command("temporal", "server", "start-dev", "--headless", "--disable-config-file", "--disable-config-env",
		"--ip", "127.0.0.1", "--port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port),
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false"))
	for deadline := time.Now().Add(ample); ; time.Sleep(100 * time.Millisecond) {
		c, err := client.Dial(reach(address, "default"))
		if err == nil {
			_, err = c.DescribeTaskQueue(context.Background(), "any", enums.TASK_QUEUE_TYPE_WORKFLOW)
			c.Close()
		}
		if err == nil {
			return p, address
		} else if time.Now().After(deadline) {
			panic(fmt.Sprint("Temporal did not start: ", err))
		}
	}
}

var sharedTemporal = sync.OnceValue(func() string {
	p, address := startTemporal()
	stopTemporal = p.kill
	return address
})
