package journal

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	dir := filepath.Join(t.TempDir(), "new ü?#%20")
	put(t, take(t, open(t, filepath.Join(dir, "j.db")), "a"), opening(noon))
	files := 0
	_ = filepath.Walk(dir, func(path string, info os.FileInfo, _ error) error {
		if files++; info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	})
	if files < 5 {
		t.Errorf("only %d files", files)
	}
}

func TestClaimHoldsThroughALink(t *testing.T) {
	path, link := inSQLite(t), inSQLite(t)
	take(t, open(t, path), "a")
	if err := os.Symlink(path, link); err != nil {
		t.Skip(err)
	}
	wantErr(t, "claim", tryClaim(open(t, link), "a", 0), reckon.ErrBusy)
}

func TestOpenRefuses(t *testing.T) {
	text, other := inSQLite(t), inSQLite(t)
	must(0, os.WriteFile(text, bytes.Repeat([]byte("a,b\n"), 100), 0o644))
	db := must(sql.Open("sqlite", other))
	must(db.Exec(`CREATE TABLE orders (id)`))
	db.Close()
	for where, want := range map[string]string{
		text: "not a database", other: "something else", t.TempDir(): "not a file", "": "no path",
		"mysql://me:hunter2@127.0.0.1/db": "not mysql://", "postgres://me:hunter2/x@127.0.0.1/db": "not valid",
	} {
		before, _ := os.ReadFile(where)
		_, err := Open(t.Context(), where)
		if after, _ := os.ReadFile(where); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") || !bytes.Equal(before, after) {
			t.Errorf("%q: got %v, want %q and no change", where, err, want)
		}
	}
}

func bytesOnDisk(path string) (all []byte) {
	for _, suffix := range []string{"", "-wal"} {
		data, _ := os.ReadFile(path + suffix)
		all = append(all, data...)
	}
	return all
}

func TestDeleteLeavesNoCopy(t *testing.T) {
	const secret = "the launch code is 0000"
	path := inSQLite(t)
	s := open(t, path)
	r := must(agentOf(t, reckon.Config{Journal: s}, rt.Say(secret)).Run(t.Context(), strings.Repeat(secret, 1000)))
	before := bytes.Contains(bytesOnDisk(path), []byte(secret))
	wantErr(t, "delete", s.Delete(t.Context(), r.ID), nil)
	if after := bytes.Contains(bytesOnDisk(path), []byte(secret)); !before || after {
		t.Errorf("on disk before: %v, after: %v", before, after)
	}
}

func TestSpaceGrowsWithWhatARunAdds(t *testing.T) {
	size := func(rounds int) int {
		path := inSQLite(t)
		s := open(t, path)
		must(agentOf(t, reckon.Config{Journal: s, MaxRounds: 100, Tools: []reckon.Tool{tool("echo", echo)}}, rt.Script(func(r *rt.Request) rt.Turn {
			if r.Round == rounds {
				return rt.Say("Done.")
			}
			return rt.Reply(rt.Call("echo", map[string]string{"text": fmt.Sprint(r.Round, strings.Repeat(" word", 200))}))
		})).Run(t.Context(), "Go."))
		s.Close()
		return len(bytesOnDisk(path))
	}
	if none, some, twice := size(0), size(25), size(50); twice-some > (some-none)*5/4 {
		t.Errorf("0, 25 and 50 rounds take %d, %d and %d bytes", none, some, twice)
	}
}

func TestDefaultPath(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_DATA_HOME", dir)
	if got := must(DefaultPath()); got != filepath.Join(dir, "reckon", "journal.db") {
		t.Errorf("got %s", got)
	}
}

// A holder keeps its claims for longer than a lease, and through the loss of every connection.
func TestLeaseIsRenewed(t *testing.T) {
	where := inPostgres(t)
	defer func(was time.Duration) { lease = was }(lease)
	lease = 800 * time.Millisecond
	holder, other := open(t, where), open(t, where)
	c := take(t, holder, "a")
	put(t, c, opening(noon))
	must(other.pool.Exec(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = $1`, sessionName(holder.holder)))
	time.Sleep(2 * lease)
	eventually(t, "the lease", func() bool { return must(other.Get(t.Context(), "a")).Status == reckon.Running })
	put(t, c, note(2))
}
