package python

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reckon/reckon/tools/internal/confine"
)

// timeOut sends a script whose time runs out when it calls expire.
func (c *chat) timeOut(code string) (files []string, text string) {
	ctx, cancel := context.WithCancelCause(c.t.Context())
	defer cancel(nil)
	c.tools = plainTools{tool("expire", func(context.Context, json.RawMessage) (any, error) {
		cancel(context.DeadlineExceeded)
		return nil, nil
	})}
	out, err := c.send(ctx, code+"\nawait expire()")
	if err == nil {
		c.t.Fatal("the script did not time out")
	}
	for _, path := range out.Files {
		files = append(files, filepath.Base(path))
	}
	return files, err.Error()
}

func TestATimeoutKeepsFinishedFiles(t *testing.T) { eachLevel(t, keepsFinishedFiles) }

func keepsFinishedFiles(t *testing.T, cfg Config, _ confine.Level) {
	out := t.TempDir()
	cfg.Out = outIn(out)
	c := newChat(t, cfg)
	c.ok("from pathlib import Path; Path('old').write_text('1'); Path('changed').write_text('1')")
	files, text := c.timeOut("Path('changed').write_text('2'); Path('done').write_text('3'); f = open('half', 'w'); f.write('4'); f.flush()")
	if !slices.Equal(files, []string{"changed", "done"}) {
		t.Errorf("saved %q, and said:\n%s", files, text)
	}
	holds(t, filepath.Join(out, "changed"), "2")
	c.ok("import os; sorted(os.listdir()), open('done').read()", "(['changed', 'data', 'done', 'old'], '3')")
	c.ok("open('done', 'w').close()")
	if entries, _ := os.ReadDir(out); len(entries) != 3 {
		t.Errorf("the user has %v", entries)
	}
}
