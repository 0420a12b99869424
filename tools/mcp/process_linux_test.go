package mcp_test

import (
	"bufio"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/mcp"
)

func wantGone(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("process %s is left behind", pid)
		}
	}
}

func TestServerThatDiesIsRestarted(t *testing.T) {
	agent := agentFor(connect(t, mcp.Config{"s": self("server")}, nil).Tools())
	first, child := call(t, agent, "s__pid", "").Text, call(t, agent, "s__spawn", "").Text
	_, err := agent.CallTool(t.Context(), "s__die", nil)
	wantError(t, err, "exit status 7", "may have taken effect", "out of luck")
	if second := call(t, agent, "s__pid", "").Text; second == first {
		t.Error("the same process answered")
	}
	wantGone(t, child)
}

func TestServerThatHangsIsRestarted(t *testing.T) {
	tools := connect(t, mcp.Config{"s": self("server")}, &mcp.Options{PingTimeout: 50 * time.Millisecond}).Tools()
	agent, hasty := agentFor(tools), agentFor(tools, func(c *reckon.Config) { c.ToolTimeout = time.Second })
	first := call(t, agent, "s__pid", "").Text
	_, err := hasty.CallTool(t.Context(), "s__freeze", nil)
	wantError(t, err, "timed out")
	if second := call(t, agent, "s__pid", "").Text; second == first {
		t.Error("the same process answered")
	}
	wantGone(t, first)
}

func TestSlowCallDoesNotCostTheServerItsState(t *testing.T) {
	agent := agentFor(connect(t, mcp.Config{"s": self("server")}, &mcp.Options{PingTimeout: time.Minute}).Tools())
	first := call(t, agent, "s__pid", "").Text
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := agent.CallTool(ctx, "s__ignore", nil); err == nil {
		t.Error("the call had a result")
	}
	if second := call(t, agent, "s__pid", "").Text; second != first {
		t.Error("a server that answers pings was restarted")
	}
}

func TestCloseEndsAStubbornServerAndItsChildren(t *testing.T) {
	client := connect(t, mcp.Config{"s": self("stubborn")}, nil)
	agent := agentFor(client.Tools())
	server, child := call(t, agent, "s__pid", "").Text, call(t, agent, "s__spawn", "").Text
	waiting := make(chan error)
	go func() {
		_, err := agent.CallTool(t.Context(), "s__ignore", nil)
		waiting <- err
	}()
	client.Close()
	wantError(t, <-waiting, "closed")
	wantGone(t, server)
	wantGone(t, child)
	_, err := agent.CallTool(t.Context(), "s__pid", nil)
	wantError(t, err, "closed")
}

func TestServerDiesWithItsOwner(t *testing.T) {
	owner := command(self("owner"))
	out, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	pid, err := bufio.NewReader(out).ReadString('\n')
	_ = owner.Process.Kill()
	_ = owner.Wait()
	if err != nil {
		t.Fatal(err)
	}
	wantGone(t, strings.TrimSpace(pid))
}

func TestFailureToStartIsExplained(t *testing.T) {
	const key = "key-0a1b2c3d4e5f6789"
	var log strings.Builder
	_, err := mcp.Connect(t.Context(), mcp.Config{"good": self("server"), "bad": self("broken", "API_KEY", key)}, &mcp.Options{Log: &log})
	wantError(t, err, "MCP server bad", "exit status 3", "the service refused")
	if all := err.Error() + log.String(); strings.Contains(all, key) || !strings.Contains(log.String(), "the service refused") {
		t.Errorf("the error and the log have:\n%s", all)
	}

	_, err = mcp.Connect(t.Context(), mcp.Config{"typo": {Command: "no-such-program"}}, nil)
	wantError(t, err, "MCP server typo", `"no-such-program"`, "not found")

	_, err = mcp.Connect(t.Context(), mcp.Config{"line": {Command: "npx -y files"}}, nil)
	wantError(t, err, `its arguments go in "args"`)
	lost := self("server")
	lost.Dir = "nowhere"
	_, err = mcp.Connect(t.Context(), mcp.Config{"lost": lost}, nil)
	wantError(t, err, `"cwd", nowhere, is not a folder`)

	log.Reset()
	_, err = mcp.Connect(t.Context(), mcp.Config{"mute": self("silent")}, &mcp.Options{StartTimeout: time.Second, Log: &log})
	wantError(t, err, "MCP server mute", "no answer within 1s")
	if pid, said := strings.CutPrefix(strings.TrimSpace(log.String()), "pid "); said {
		wantGone(t, pid)
	}
}
