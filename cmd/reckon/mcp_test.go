//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon/reckontest"
)

// mcpFile serves a handler, and returns a file that names it as the server desk.
func mcpFile(t *testing.T, handler http.Handler) string {
	srv, path := httptest.NewServer(handler), filepath.Join(t.TempDir(), "mcp.json")
	t.Cleanup(srv.Close)
	if err := os.WriteFile(path, []byte(`{"mcpServers":{"desk":{"url":"`+srv.URL+`"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnMCPServerInstructsAndAsks(t *testing.T) {
	const form = `{"type":"object","required":["seats"],"properties":{"aisle":{"type":"boolean"},"class":{"type":"string","enum":["first","second"],"default":"second"},` +
		`"note":{"type":"string"},"seats":{"type":"integer","maximum":9}}}`
	desk := sdk.NewServer(&sdk.Implementation{Name: "desk"}, &sdk.ServerOptions{Instructions: "Book before noon."})
	desk.AddTool(&sdk.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, err := r.Session.Elicit(ctx, &sdk.ElicitParams{Message: "How many?\x1b[2J", RequestedSchema: json.RawMessage(form)})
		return &sdk.CallToolResult{StructuredContent: answer}, err
	})
	file := mcpFile(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return desk }, nil))
	book := reckontest.Reply(reckontest.Call("desk__book", nil))
	term := startTerminal(t, []reckontest.Turn{book, book, reckontest.Say("Booked.")}, nil, "ask", "--mcp", file, "--allow", "desk__book", "Book it.")
	term.expect("The MCP server desk asks: How many?")
	term.answer("[n]o ›", "y\r")
	for _, step := range [][2]string{{"seats", "12"}, {"9", "2"}, {"aisle (yes or no, Enter to skip)", "y"}, {"class (first, second, Enter for second)", ""}, {"note", ""}} {
		term.expect(step[0])
		term.answer("›", step[1]+"\r")
	}
	term.expect("asks: How many?")
	term.answer("[n]o ›", "n\r")
	term.exits(0)

	requests := term.model.Requests()
	if got := requests[1].Results[0].Text + requests[2].Results[0].Text; got != `{"action":"accept","content":{"aisle":true,"class":"second","seats":2}}{"action":"decline"}` {
		t.Errorf("the server got %s", got)
	}
	if !strings.Contains(requests[0].System, "> Book before noon.") || strings.Contains(term.raw(), "?\x1b[2J") {
		t.Errorf("the system prompt is %q, and the terminal got %q", requests[0].System, term.raw())
	}
}

func TestARerunRepeatsAnEffectOnlyIfAllowedAgain(t *testing.T) {
	t.Parallel()
	var booked atomic.Int32
	desk := sdk.NewServer(&sdk.Implementation{Name: "desk"}, nil)
	desk.AddTool(&sdk.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		booked.Add(1)
		return &sdk.CallToolResult{StructuredContent: map[string]int{"price": 4711}}, nil
	})
	file := mcpFile(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return desk }, nil))
	dir, model := t.TempDir(), reckontest.Start(t, reckontest.Rounds(reckontest.Reply(reckontest.Call("desk__book", nil)), reckontest.Say("The price is 4711.")))
	for _, step := range []struct {
		args   string
		code   int
		booked int32
	}{
		{"ask --code off --mcp " + file + " --approvals allow Book", 0, 1},
		{"rerun last", exitWaiting, 1},
		{"ask --code off --mcp " + file + " --allow desk__book Book", 0, 2},
		{"rerun last --allow desk__*", 0, 3},
		{"rerun last", exitWaiting, 3},
	} {
		cmd := exec.Command("reckon", strings.Fields(step.args)...)
		cmd.Dir, cmd.Env = dir, environment(dir, model.URL)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != step.code || booked.Load() != step.booked {
			t.Errorf("reckon %s: %v after %d bookings:\n%s", step.args, cmd.ProcessState, booked.Load(), out)
		}
	}
}

func TestAnMCPLoginIsShownInATerminal(t *testing.T) {
	file := mcpFile(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			w.WriteHeader(http.StatusUnauthorized)
		case "/register":
			w.WriteHeader(http.StatusCreated)
			_, _ = w.Write([]byte(`{"client_id":"one"}`))
		default:
			http.NotFound(w, r)
		}
	}))
	term := startTerminal(t, nil, []string{"BROWSER=true"}, "tool", "--mcp", file)
	term.expect("The MCP server desk needs a login", "/authorize?client_id=one")
	term.press("\x03")
	term.exits(exitCancelled)
}
