package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/reckontest"
)

func TestRunsListsWhatEachConversationCostInAll(t *testing.T) {
	t.Parallel()
	dir, model := t.TempDir(), reckontest.Start(t, reckontest.Say(strings.Repeat("word ", 200)).Times(3))
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "reckon", args...)
		cmd.Dir, cmd.Env = dir, environment(dir, model.URL)
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return string(out)
	}
	cost := func(args ...string) float64 { return gjson.Get(run(append(args, "--json")...), "cost_usd").Num }
	both := cost("ask", "--code=off", "First?") + cost("resume", "last", "Second?")
	run("fork", "last")
	own := cost("resume", "last", "Third?")
	lines := strings.Split(run("runs"), "\n")
	if own == 0 || !strings.Contains(lines[1], spell.Dollars(own)) || !strings.Contains(lines[2], spell.Dollars(both)) {
		t.Errorf("want %v for the fork and %v for the original: %q", own, both, lines)
	}
}
