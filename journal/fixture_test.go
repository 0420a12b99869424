package journal

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

var makeFixture = flag.Bool("fixture", false, "write the fixture of this format, if there is none")

func fixtureConfig(s *Store) reckon.Config {
	var picture bytes.Buffer
	must(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	pay := tool("pay", echo)
	pay.NeedsApproval = func(json.RawMessage) bool { return true }
	script := tool("script", func(ctx context.Context, _ json.RawMessage) (any, error) {
		out, err := reckon.ScopeOf(ctx).Call(ctx, "echo", []byte(`{"from":"code"}`))
		return reckon.Output{Text: out.Text, Attachments: []reckon.Attachment{{Data: picture.Bytes()}}, Files: []string{"plot.png"}, Notes: []string{"A note."}}, err
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	return reckon.Config{
		Journal: s, System: "Be brief.", Depth: reckon.Deep, MaxCost: 50, Meta: json.RawMessage(`{"data":["a.csv"]}`),
		Tools: []reckon.Tool{tool("echo", echo), pay, script},
	}
}

// writeFixture records three conversations: one done, with a subagent and a
// plan; one that awaits approval; and one that was interrupted inside a reply.
func writeFixture(t *testing.T, path string) {
	ctx, work := t.Context(), inSQLite(t)
	s := open(t, work)
	cfg := fixtureConfig(s)
	helper := agentOf(t, reckon.Config{Journal: s, Model: "claude-sonnet-5-5"}, rt.Say("Found."))
	rich := cfg
	rich.Plan, rich.Tools = true, append(rich.Tools, helper.AsTool("helper", "Helps."))
	c := agentOf(t, rich,
		rt.Say("1. Ask. 2. Pay."), rt.Fail(529, "Overloaded"),
		rt.Reply(rt.Think("Größe <b>"), rt.Redacted(), rt.Call("helper", `{"task":"Find it."}`), rt.Call("script", nil), rt.Call("pay", `{"to": "a"}`).ID("toolu_a")),
		rt.Say("It is 42.")).Conversation("done")
	must(c.Run(ctx, "What is it?"))
	must(0, c.Deny(ctx, "toolu_a", "Not today."))
	must(c.Resume(ctx))
	must(agentOf(t, cfg, rt.Reply(rt.Think("I must pay."), rt.Call("pay", `{"to": "b"}`).ID("toolu_b"))).Conversation("parked").Run(ctx, "Pay b."))
	must(0, agentOf(t, cfg).Conversation("lost").Submit(ctx, "Go on."))
	claim, entries, _ := s.Claim(ctx, "lost", 0)
	put(t, claim, numbered(len(entries), time.Now(), record.Entry{Request: &record.Request{Model: "claude-opus-5-5", MaxTokens: 1000, Worst: record.Spend{USD: 0.25, Estimated: true}}}))
	must(s.pool.Exec(`VACUUM INTO $1`, path))
}

// Each format has a fixture, which is never written again.
func TestEveryFormatOpens(t *testing.T) {
	for version := 1; version <= format; version++ {
		fixture := fmt.Sprintf("testdata/format%d.db", version)
		if _, err := os.Stat(fixture); *makeFixture && errors.Is(err, os.ErrNotExist) {
			writeFixture(t, fixture)
		}
		data, err := os.ReadFile(fixture)
		if err != nil {
			t.Fatalf("%v: make it with go test ./journal -run TestEveryFormatOpens -fixture", err)
		}
		path := inSQLite(t)
		must(0, os.WriteFile(path, data, 0o600))
		addJob(t, path, version)
		t.Run(fmt.Sprint("postgres-", version), func(t *testing.T) { checkFixture(t, open(t, copyToPostgres(t, path, version)), version) })
		t.Run(fmt.Sprint("sqlite-", version), func(t *testing.T) {
			s := open(t, path)
			var mode string
			if err := s.pool.QueryRow(`PRAGMA journal_mode`).Scan(&mode); mode != "wal" {
				t.Errorf("a restored backup has the mode %q, %v", mode, err)
			}
			checkFixture(t, s, version)
		})
	}
}

func TestMetaOfARunThatWasResumedInFormatOne(t *testing.T) {
	ctx, s := t.Context(), open(t, inSQLite(t))
	must(agentOf(t, fixtureConfig(s), rt.Say("Done.")).Conversation("old").Run(ctx, "Well?"))
	const meta = `{"data":["b.csv"]}`
	must(s.pool.ExecContext(ctx, `UPDATE entries SET kind = 'note', exact = NULL, body = json_object('seq', seq, 'resume', json_object('meta', json($1)))
		WHERE kind = 'reply'`, meta))
	if got := must(s.Meta(ctx, "old")); string(got) != meta {
		t.Errorf("the meta is %s", got)
	}
}

// addJob makes the conversation "done" one that a server accepted, with an upload, by the columns of format 1.
func addJob(t *testing.T, path string, version int) {
	db := must(sql.Open("sqlite", path))
	defer db.Close()
	must(db.ExecContext(t.Context(), `
		INSERT INTO jobs (conversation, seq, max_cost, max_rounds, set_aside) VALUES ('done', 2, 1.5, 7, 0);
		INSERT INTO files VALUES ('done', 'a.csv', 0, true, 2, 9); INSERT INTO chunks VALUES ('done', 9, 0, x'610a');
		INSERT INTO owners VALUES ('', 2); INSERT INTO receipts VALUES ('done', 'key', 'digest')`))
	if version > 1 {
		must(db.ExecContext(t.Context(), `UPDATE jobs SET asked_cost = max_cost`))
	}
}

// copyToPostgres returns the URL of a journal of that format, with the rows of one in SQLite.
func copyToPostgres(t *testing.T, path string, version int) string {
	ctx, where := t.Context(), inPostgres(t)
	config := must(pgx.ParseConfig(where))
	from, to := must(sql.Open("sqlite", path)), stdlib.OpenDB(*config)
	defer from.Close()
	defer to.Close()
	must(to.ExecContext(ctx, `CREATE SCHEMA `+config.RuntimeParams["search_path"]))
	provider := must(goose.NewProvider(goose.DialectPostgres, to, must(fs.Sub(migrations, "migrations/postgres")), goose.WithTableName(versionTable)))
	must(provider.UpTo(ctx, int64(version)))
	for _, table := range []string{"conversations", "entries", "usage", "jobs", "owners", "spending", "receipts", "files", "chunks"} {
		columns := must(collect(ctx, from, `SELECT name FROM pragma_table_info($1)`, []any{table}, func(scan scanner, name *string) error { return scan(name) }))
		var pairs []string
		for _, name := range columns {
			pairs = append(pairs, fmt.Sprintf(`'%s', iif(typeof(%[1]s) = 'blob', '\x' || hex(%[1]s), %[1]s)`, name))
		}
		var rows string
		must(0, from.QueryRowContext(ctx, `SELECT json_group_array(json_object(`+strings.Join(pairs, ", ")+`)) FROM `+table).Scan(&rows))
		must(to.ExecContext(ctx, `INSERT INTO `+table+` SELECT * FROM json_populate_recordset(NULL::`+table+`, $1)`, rows))
	}
	return where
}

func checkFixture(t *testing.T, s *Store, version int) {
	ctx, jobs := t.Context(), JobsOf(s)
	must(jobs.Serve(ctx, true))()
	if meta := must(s.Meta(ctx, "done")); string(meta) != `{"data":["a.csv"]}` {
		t.Errorf("format %d has the meta %s", version, meta)
	}
	if job := must(jobs.Job(ctx, "done")); job.Asked() != (Terms{AskedCost: 1.5, MaxRounds: 7}) || must(jobs.Receipt(ctx, "done", "key")) != "digest" {
		t.Errorf("format %d has the job %+v", version, job)
	}
	if upload := must(jobs.FileReader(ctx, "done")("a.csv", 0)); string(upload) != "a\n" || must(jobs.Stored(ctx)) != 2 {
		t.Errorf("format %d has the upload %q", version, upload)
	}
	if found := must(jobs.Search(ctx, "42", 9)); len(found) != 1 || found[0].Title != "What is it?" || *found[0].CostUSD != *must(s.Get(ctx, "done")).CostUSD {
		t.Errorf("format %d finds %s", version, asJSON(found))
	}
	var listed string
	for _, r := range must(s.List(ctx, Filter{})) {
		listed += fmt.Sprint(r.ID, " ", r.Status, " ", r.Answer, " ", r.ToolCalls, "; ")
	}
	if want := "lost interrupted  0; parked awaiting_approval  0; done done It is 42. 4; "; listed != want {
		t.Errorf("format %d lists %q", version, listed)
	}
	if total := Total(must(s.Stats(ctx, time.Time{}))); total.Runs != 3 || total.Requests != 6 || total.ToolErrors != 1 {
		t.Errorf("format %d totals %+v", version, total)
	}
	// No field has been renamed or dropped, as it would be missing from the entry written anew.
	// Notes of format 1 change their shape, which the root package's tests follow to the bytes sent.
	for _, body := range must(collect(ctx, s.pool, `SELECT body FROM entries WHERE kind <> 'note'`, nil, func(scan scanner, b *[]byte) error { return scan(b) })) {
		var e record.Entry
		var was, is any
		must(0, errors.Join(decode(body, &e), json.Unmarshal(body, &was)))
		if must(0, json.Unmarshal([]byte(must(encode(&e))), &is)); !within(was, is) {
			t.Errorf("format %d: %s is read as %s", version, body, asJSON(is))
		}
	}

	// The stand-in checks the signatures and the pairing of what is sent again.
	agent := agentOf(t, fixtureConfig(s), rt.Say("Fine.").Times(3))
	must(0, agent.Conversation("parked").Approve(ctx, "toolu_b"))
	for _, r := range []*reckon.Result{
		must(agent.Conversation("parked").Resume(ctx)), must(agent.Conversation("lost").Resume(ctx)), must(agent.Conversation("done").Run(ctx, "And now?")),
	} {
		if r.Status != reckon.Done || r.ToolErrors != 0 {
			t.Errorf("format %d went on to %s", version, asJSON(r))
		}
	}
}

// within reports whether all of the JSON value old is in the other.
func within(old, other any) bool {
	fields, ok := old.(map[string]any)
	if !ok {
		return asJSON(old) == asJSON(other)
	}
	others, _ := other.(map[string]any)
	for name, value := range fields {
		if !within(value, others[name]) {
			return false
		}
	}
	return true
}
