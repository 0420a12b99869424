package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/mcp"
)

// The test binary plays each kind of process that the tests need.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "server":
		fakeServer()
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		fakeServer()
		time.Sleep(time.Hour)
	case "silent":
		fmt.Fprintln(os.Stderr, "pid", os.Getpid())
		time.Sleep(time.Hour)
	case "broken":
		fmt.Fprintln(os.Stderr, "the service refused", os.Getenv("API_KEY"))
		os.Exit(3)
	case "owner":
		ownAServer()
	case "reckon":
		serveAnAgent()
	default:
		os.Setenv("XDG_CONFIG_HOME", "/nonexistent") // so that no test reads the user's own logins
		goleak.VerifyTestMain(m)
	}
}

func self(role string, env ...string) mcp.Server {
	program, _ := os.Executable()
	s := mcp.Server{Command: program, Env: map[string]string{"ROLE": role, "GORACE": "atexit_sleep_ms=0"}}
	for i := 0; i < len(env); i += 2 {
		s.Env[env[i]] = env[i+1]
	}
	return s
}

func command(s mcp.Server) *exec.Cmd {
	cmd := exec.Command(s.Command)
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

const fakeTools = `[{"name":"echo"},{"name":"reply"},{"name":"pid"},{"name":"env"},{"name":"spawn"},{"name":"die"},{"name":"freeze"},{"name":"ignore"},{"name":"refuse"},{"name":"mutter"}]`

// fakeServer does one thing at a time, and is written without the SDK so that it can send any bytes.
func fakeServer() {
	fmt.Println("Server listening on stdio") // as many do, against the protocol
	tools := fakeTools
	if data, err := os.ReadFile(os.Getenv("TOOLS")); err == nil {
		tools = gjson.GetBytes(data, "@ugly").Raw
	}
	listed := gjson.Parse(tools).Array()
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<30)
	for lines.Scan() {
		request := gjson.ParseBytes(lines.Bytes())
		if answer := fakeAnswer(request, listed); answer != "" && request.Get("id").Exists() {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\r\n", request.Get("id").Raw, answer)
		}
	}
}

func fakeAnswer(request gjson.Result, all []gjson.Result) string {
	text := func(v any) string {
		quoted, _ := json.Marshal(fmt.Sprint(v))
		return `"result":{"content":[{"type":"text","text":` + string(quoted) + `}]}`
	}
	switch request.Get("method").Str {
	case "initialize":
		return `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1"}}`
	case "tools/list":
		const page = 50
		from := int(request.Get("params.cursor").Int())
		var listed []string
		for _, t := range all[from:min(from+page, len(all))] {
			listed = append(listed, t.Raw)
		}
		next := ""
		if from+page < len(all) {
			next = strconv.Itoa(from + page)
		}
		return fmt.Sprintf(`"result":{"tools":[%s],"nextCursor":%q}`, strings.Join(listed, ","), next)
	case "tools/call":
	default:
		return `"error":{"code":-32601,"message":"no such method"}`
	}
	input := request.Get("params.arguments")
	switch name := request.Get("params.name").Str; name {
	case "echo":
		return `"result":{"content":[],"structuredContent":` + input.Raw + `}`
	case "reply":
		return `"result":` + input.Raw
	case "pid":
		return text(os.Getpid())
	case "env":
		return text(strings.Join(os.Environ(), "\n"))
	case "spawn":
		child := command(self("silent"))
		_ = child.Start()
		return text(child.Process.Pid)
	case "die":
		fmt.Fprintln(os.Stderr, "out of luck")
		os.Exit(7)
	case "freeze":
		time.Sleep(time.Hour)
	case "refuse":
		return `"error":{"code":-32602,"message":"no such project"}`
	case "mutter":
		fmt.Print(input.Get("log").Str)
		return text(input.Get("say").Str)
	case "ignore":
	default:
		return text(name)
	}
	return ""
}

// ownAServer prints the process id of a server that it never closes.
func ownAServer() {
	client, err := mcp.Connect(context.Background(), mcp.Config{"fake": self("stubborn")}, nil)
	if err != nil {
		panic(err)
	}
	out, _ := agentFor(client.Tools()).CallTool(context.Background(), "fake__pid", nil)
	fmt.Println(out.Text)
	time.Sleep(time.Hour)
}

func approveAll(context.Context, reckon.Call) error { return nil }

// agentFor returns an agent for calls without a model.
func agentFor(tools []reckon.Tool, change ...func(*reckon.Config)) *reckon.Agent {
	cfg := reckon.Config{Tools: tools, Approve: approveAll, BaseURL: "http://127.0.0.1:1", APIKey: "dummy"}
	for _, f := range change {
		f(&cfg)
	}
	agent, err := reckon.New(cfg)
	if err != nil {
		panic(err)
	}
	return agent
}

func connect(t testing.TB, config mcp.Config, options *mcp.Options) *mcp.Client {
	t.Helper()
	client, err := mcp.Connect(t.Context(), config, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// offering returns a fake server with these definitions of tools.
func offering(t testing.TB, tools string) mcp.Server {
	return self("server", "TOOLS", write(t, t.TempDir(), "tools.json", tools))
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func call(t testing.TB, agent *reckon.Agent, name, input string) reckon.Output {
	t.Helper()
	out, err := agent.CallTool(t.Context(), name, json.RawMessage(input))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return out
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func names(tools []reckon.Tool) (list []string) {
	for _, t := range tools {
		list = append(list, t.Name)
	}
	return list
}
