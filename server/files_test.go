package server

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// reader equips an agent with a tool that returns each file's name and first line. It takes no empty file.
func reader(_ context.Context, w Workspace) ([]reckon.Tool, func(), error) {
	var lines []string
	for _, path := range w.Files {
		content, err := os.ReadFile(path)
		if err != nil || len(content) == 0 {
			return nil, nil, errors.Join(err, fmt.Errorf("%s is empty", path))
		}
		first, _, _ := strings.Cut(string(content), "\n")
		lines = append(lines, fmt.Sprintf("%s=%.20q", filepath.Base(path), first))
		w.Note(path + " was read as text.")
	}
	read := reckon.NewTool("read", "Reads the files.", func(context.Context, struct{}) (string, error) { return strings.Join(lines, " "), nil })
	return []reckon.Tool{read}, func() {}, nil
}

// reading is a model that answers with the result of a call.
func reading(t testing.TB, tool string) *reckontest.Server {
	return reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Round == 0 {
			return reckontest.Reply(reckontest.Call(tool, nil))
		}
		return reckontest.Say(r.Results[0].Text)
	}))
}

func picture() string {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, 64, 48)))
	return out.String()
}

func TestUploadsReachAnyServer(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		large := make([]byte, 1<<20+17) // several chunks
		_, _ = rand.NewChaCha8([32]byte{}).Read(large)
		model, o := reading(t, "read"), options{journal: journal, equip: reader}
		first := serve(t, model, o)
		o.Driver = first.driver
		second := serve(t, model, o)
		run := first.upload("/v1/runs", "Read.", "a.csv", "one\n"+string(large), "b.csv", "two").run()
		if got := first.await(run, reckon.Done).Answer; got != `a.csv="one" b.csv="two"` {
			t.Errorf("the tool read %s", got)
		}
		second.upload(run+"/messages", "Again.", "b.csv", "three", "c.csv", "four").is(http.StatusAccepted)
		if got := first.await(run, reckon.Done).Answer; got != `a.csv="one" b.csv="three" c.csv="four"` {
			t.Errorf("after an upload to the other server, the tool read %s", got)
		}
		if got := second.get(run + "/files/a.csv").is(http.StatusOK).body; got != "one\n"+string(large) {
			t.Errorf("a download of %d bytes differs", len(got))
		}
		second.get(run+"/files/b.csv").is(http.StatusOK, "three")
		second.get(run+"/files/b.csv?seq=0").is(http.StatusOK, "two")
		if n := strings.Count(first.get(run+"/events").body, `"a.csv was read as text."`); n != 1 {
			t.Errorf("the note was given %d times", n)
		}
	})
}

func TestUploadNamesAreNotTrusted(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "a", "b", "work")
	s := serve(t, reading(t, "read"), options{equip: reader, dir: dir})
	var form []string
	for _, name := range []string{"../../../up.csv", `C:\Users\ada\win.csv`, ".hidden", "..", "same.csv", "same.csv", `<b>"x".csv`, "数据 #1?.csv", strings.Repeat("n", 999) + ".csv"} {
		form = append(form, name, "x")
	}
	run := s.upload("/v1/runs", "Read.", form...).run()
	s.await(run, reckon.Done)
	var names []string
	for _, f := range parse[fileList](s.get(run + "/files")).Files {
		names = append(names, f.Name)
		s.get(run+"/files/"+url.PathEscape(f.Name)).is(http.StatusOK, "x")
	}
	want := []string{"_b__x_.csv", "file", "hidden", strings.Repeat("n", 196) + ".csv", "same-2.csv", "same.csv", "up.csv", "win.csv", "数据 #1_.csv"}
	if !slices.Equal(names, want) {
		t.Errorf("names: %q", names)
	}
	_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, _ error) error {
		if !d.IsDir() && !strings.HasPrefix(path, filepath.Join(dir, filepath.Base(run))) {
			t.Errorf("%s was written", path)
		}
		return nil
	})
}

func TestBadUploadsStartNothing(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, echo(t), options{equip: reader, dir: dir})
	for name, want := range map[string]string{"a.csv": ": a.csv is empty", "a.png": "a.png"} {
		if body := s.upload("/v1/runs", "Read.", name, "").is(http.StatusBadRequest, want).body; strings.Contains(body, dir) {
			t.Errorf("the error has the server's path: %s", body)
		}
	}
	s.get("/v1/runs").is(http.StatusOK, `"runs":[]`)
	if left, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
	serve(t, echo(t), options{}).upload("/v1/runs", "Read.", "a.csv", "1").is(http.StatusBadRequest, "no data files")
}

func TestPicturesGoToTheModel(t *testing.T) {
	model := echo(t)
	s := serve(t, model, options{})
	s.await(s.upload("/v1/runs", "What is this?", "shot.PNG", picture()).run(), reckon.Done)
	if !strings.Contains(model.Last().Body(), `"image/png"`) {
		t.Error("the request has no image")
	}
}

// maker returns a tool that writes files, given as names and contents in turn, to the output folder under dir.
func maker(dir string, files ...string) reckon.Tool {
	return reckon.NewTool("draw", "Makes files.", func(ctx context.Context, _ struct{}) (reckon.Output, error) {
		out := reckon.Output{Text: "Made them."}
		for i := 0; i < len(files); i += 2 {
			path := filepath.Join(OutDir(dir)(reckon.ScopeOf(ctx).Conversation), files[i])
			err := os.MkdirAll(filepath.Dir(path), 0o700)
			if target, ok := strings.CutPrefix(files[i+1], "-> "); ok {
				err = errors.Join(err, os.Symlink(target, path))
			} else {
				err = errors.Join(err, os.WriteFile(path, []byte(files[i+1]), 0o600))
			}
			if out.Files = append(out.Files, path); err != nil {
				return out, err
			}
		}
		return out, nil
	})
}

func TestMadeFilesAreKeptAndInert(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		dir, model := t.TempDir(), reading(t, "draw")
		tool := maker(dir, "chart.png", picture(), "sub/page.html", "<script>1</script>", "empty.txt", "", "../outside.txt", "private", "link.txt", "-> ../outside.txt")
		s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{tool}}, dir: dir, journal: journal})
		run := s.ask("Draw.")
		if r := s.await(run, reckon.Done); !slices.Equal(r.Files, []string{"chart.png", "sub/page.html", "empty.txt"}) {
			t.Errorf("files: %q", r.Files)
		}
		if strings.Contains(s.get(run+"/events").body, dir) {
			t.Error("the events have the server's path")
		}
		other := serve(t, model, options{Config: Config{Driver: s.driver}, journal: journal})
		other.get(run+"/report").is(http.StatusOK, "data:image/png;base64,")
		for name, want := range map[string]string{"chart.png": "image/png", "sub/page.html": "application/octet-stream", "empty.txt": "application/octet-stream"} {
			h := other.get(run + "/files/" + name).is(http.StatusOK).Header
			if h.Get("Content-Type") != want || !strings.HasPrefix(h.Get("Content-Disposition"), "attachment") || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
				t.Errorf("%s: %v", name, h)
			}
		}
		for _, name := range []string{"link.txt", "..%2Foutside.txt"} {
			s.get(run + "/files/" + name).is(http.StatusNotFound)
		}
		if err := s.runner.store.Delete(t.Context(), filepath.Base(run)); err != nil {
			t.Fatal(err)
		}
		s.get(run + "/files/chart.png").is(http.StatusNotFound)
	})
}

func TestSubagentsWorkUnderTheirCaller(t *testing.T) {
	dir := t.TempDir()
	artist, err := reckon.New(reckon.Config{BaseURL: reading(t, "draw").URL, Tools: []reckon.Tool{maker(dir, "chart.png", picture())}})
	if err != nil {
		t.Fatal(err)
	}
	model := reckontest.Start(t, reckontest.Reply(reckontest.Call("artist", `{"task":"Draw."}`)), reckontest.Say("Drawn."))
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{artist.AsTool("artist", "Draws.")}}, dir: dir})
	run := s.ask("q")
	r := s.await(run, reckon.Done)
	s.get(run+"/files/chart.png").is(http.StatusOK, "PNG")
	s.get(run+"/view").is(http.StatusOK, "Made them.")
	if me := parse[account](s.get("/v1/me")); r.ToolErrors > 0 || me.SpentUSD <= model.Cost() {
		t.Errorf("%d errors, and $%f spent, of which $%f by the caller", r.ToolErrors, me.SpentUSD, model.Cost())
	}
}

func TestWorkingCopiesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, reading(t, "read"), options{equip: reader, dir: dir})
	s.runner.workspaces.linger, s.runner.workspaces.period = time.Millisecond, time.Millisecond
	run := s.upload("/v1/runs", "Read.", "a.csv", "one").run()
	s.await(run, reckon.Done)
	eventually(t, "the folder is empty", func() bool {
		left, _ := os.ReadDir(dir)
		return len(left) == 0
	})
	s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
	if got := s.await(run, reckon.Done).Answer; got != `a.csv="one"` {
		t.Errorf("the tool read %s", got)
	}
}

func TestAReplacedFileKeepsItsPlace(t *testing.T) {
	s := serve(t, reading(t, "read"), options{equip: reader})
	run := s.upload("/v1/runs", "Read.", "sales.csv", "old", "sales.xlsx", "book").run()
	s.await(run, reckon.Done)
	s.upload(run+"/messages", "Again.", "sales.csv", "new").is(http.StatusAccepted)
	if got := s.await(run, reckon.Done).Answer; got != `sales.csv="new" sales.xlsx="book"` {
		t.Errorf("the tool read %s", got)
	}
}

// The server that deletes is not the one whose runner has the copies, as in a cluster or with reckon runs --delete.
func TestWhatIsDeletedLeavesEveryProcess(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		dir, model, forgotten := t.TempDir(), reading(t, "read"), make(chan string, 9)
		worker := serve(t, model, options{journal: journal, equip: reader, dir: dir, forget: func(id string) { forgotten <- id }})
		worker.runner.workspaces.period = 10 * time.Millisecond
		s := serve(t, model, options{Config: Config{Driver: worker.driver}, journal: journal, equip: reader})
		for _, path := range []string{"/v1/runs/ID/files", "/v1/conversations/ID"} {
			run := s.upload("/v1/runs", "Read.", "a.csv", "one").run()
			id := s.await(run, reckon.Done).ID
			if _, err := os.Stat(filepath.Join(dir, id)); err != nil || len(forgotten) > 0 {
				t.Fatalf("before anything is deleted: %v, and %d are forgotten", err, len(forgotten))
			}
			s.do("DELETE", strings.Replace(path, "ID", id, 1), "").is(http.StatusOK)
			eventually(t, "the tools forget it", func() bool { return len(forgotten) > 0 })
			eventually(t, "the copies go", func() bool {
				left, _ := os.ReadDir(dir)
				return len(left) == 0
			})
			if got := <-forgotten; got != id {
				t.Errorf("%s was forgotten in place of %s", got, id)
			}
		}
	})
}

func TestToolsForgetDeletedFilesBeforeTheNextRun(t *testing.T) {
	where, model := filepath.Join(t.TempDir(), "journal.db"), echo(t)
	var forgotten atomic.Int32
	worker := serve(t, model, options{journal: where, equip: reader, forget: func(string) { forgotten.Add(1) }})
	worker.runner.workspaces.period = time.Hour
	s := serve(t, model, options{Config: Config{Driver: worker.driver}, journal: where, equip: reader})
	run := s.upload("/v1/runs", "Read.", "a.csv", "one").run()
	s.await(run, reckon.Done)
	s.do("DELETE", run+"/files", "").is(http.StatusOK)
	for range 2 {
		s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
		if s.await(run, reckon.Done); forgotten.Load() != 1 {
			t.Errorf("it was forgotten %d times", forgotten.Load())
		}
	}
}

func TestASlowImportIsGivenUp(t *testing.T) {
	s := serve(t, echo(t), options{equip: func(ctx context.Context, _ Workspace) ([]reckon.Tool, func(), error) {
		<-ctx.Done()
		return nil, nil, ctx.Err()
	}})
	s.runner.importTime = 10 * time.Millisecond
	s.upload("/v1/runs", "Read.", "a.csv", "one").is(http.StatusBadRequest, "more than 10ms to import")
}

func TestFilesHaveAQuota(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		dir := t.TempDir()
		draws := []reckon.Tool{maker(dir, "out.txt", strings.Repeat("m", 500))}
		s := serve(t, reading(t, "draw"), options{Config: Config{MaxStored: 1000}, agent: reckon.Config{Tools: draws}, equip: reader, dir: dir, journal: journal})
		stored := func(want int64) {
			t.Helper()
			if me := parse[account](s.get("/v1/me")); me.Stored != want || me.SpentUSD == 0 {
				t.Fatalf("want %d bytes and some spending: %+v", want, me)
			}
		}
		s.upload("/v1/runs", "Draw.", "a.csv", strings.Repeat("a", 1001)).is(http.StatusRequestEntityTooLarge, "may keep 1000 B")
		run := s.upload("/v1/runs", "Draw.", "a.csv", strings.Repeat("a", 600)).run()
		s.await(run, reckon.Done)
		s.get(run+"/files/out.txt").is(http.StatusOK, "mmm") // though it does not fit
		stored(1100)
		s.post("/v1/runs", `{"question":"More."}`).is(http.StatusRequestEntityTooLarge, "delete")
		s.post(run+"/messages", `{"question":"More."}`).is(http.StatusRequestEntityTooLarge)
		s.as(bob).await(s.as(bob).ask("Mine."), reckon.Done)

		eventually(t, "the working copies are gone", func() bool { // the run may still be letting go of them
			s.do("DELETE", run+"/files", "").is(http.StatusOK)
			_, err := os.Stat(filepath.Join(dir, filepath.Base(run)))
			return err != nil
		})
		stored(0)
		s.get(run + "/files/a.csv").is(http.StatusNotFound)
		s.post(run+"/messages", `{"question":"More."}`).is(http.StatusAccepted)
		s.await(run, reckon.Done)
		stored(500)
		eventually(t, "the run is deleted", func() bool { return s.runner.store.Delete(t.Context(), filepath.Base(run)) == nil })
		stored(0) // and what it cost still counts
	})
}

// A name comes back when a follow-up runs on another machine, or after the working copies have gone.
func TestEachRunShowsItsOwnVersionOfAFile(t *testing.T) {
	dir := t.TempDir()
	versions := []string{"GIF89a-first!", "GIF89a-second"}
	draw := maker(dir)
	draw.Run = func(ctx context.Context, input json.RawMessage) (any, error) {
		return maker(dir, "chart.gif", versions[reckon.ScopeOf(ctx).Earlier]).Run(ctx, input)
	}
	s := serve(t, reading(t, "draw"), options{agent: reckon.Config{Tools: []reckon.Tool{draw}}, dir: dir})
	run := s.ask("Draw.")
	s.await(run, reckon.Done)
	s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
	s.await(run, reckon.Done)
	for _, content := range versions {
		s.get(run+"/report").is(http.StatusOK, base64.StdEncoding.EncodeToString([]byte(content[:12])))
	}
}

// Without its result beside it, each listing would read a run's whole record, charts and all.
func TestEveryEndStoresItsResult(t *testing.T) {
	dir, where := t.TempDir(), filepath.Join(t.TempDir(), "journal.db")
	model := reckontest.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Call("draw", nil)), reckontest.Reply(reckontest.Call("pay", `{"to":"ada"}`).ID("toolu_a")),
		reckontest.Reply(reckontest.Call("draw", nil)), reckontest.Say("Drawn."),
	))
	tools := []reckon.Tool{maker(dir, "chart.png", picture(), "../outside.txt", ""), payer(new(atomic.Int32))}
	s := serve(t, model, options{agent: reckon.Config{Tools: tools}, dir: dir, journal: where})
	done, cancelled := s.ask("done"), s.ask("cancelled")
	s.await(done, reckon.AwaitingApproval)
	s.await(cancelled, reckon.AwaitingApproval)
	s.post(done+"/approvals", `{"call":"toolu_a","approve":true}`).is(http.StatusOK)
	s.await(done, reckon.Done)
	s.post(cancelled+"/cancel", "").is(http.StatusOK)
	s.get(done+"/events").is(http.StatusOK, "Only plain files")

	execute(t, "sqlite", where, `DELETE FROM entries`)
	s.get(done).is(http.StatusOK, `"status":"done"`, `"files":["chart.png"]`)
	s.get(cancelled).is(http.StatusOK, `"status":"cancelled"`, `"files":["chart.png"]`)
}

// The versions have one size, and the second is made by another runner.
func TestToolsReadTheLatestVersionOfAMadeFile(t *testing.T) {
	where, tickets := filepath.Join(t.TempDir(), "journal.db"), make(byHand, 99)
	model := reading(t, "draw")
	var runners []*Runner
	for range 2 {
		dir := t.TempDir()
		count := maker(dir)
		count.Run = func(ctx context.Context, input json.RawMessage) (any, error) {
			scope := reckon.ScopeOf(ctx)
			if got, _ := os.ReadFile(filepath.Join(OutDir(dir)(scope.Conversation), "n.txt")); scope.Earlier > 0 && string(got) != fmt.Sprint(scope.Earlier-1) {
				t.Errorf("call %d read what call %s wrote", scope.Earlier, got)
			}
			return maker(dir, "n.txt", fmt.Sprint(scope.Earlier)).Run(ctx, input)
		}
		runners = append(runners, newRunner(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{count}}, journal: where, dir: dir}))
	}
	s := serve(t, model, options{Config: Config{Driver: tickets}, agent: reckon.Config{Tools: []reckon.Tool{maker("")}}, journal: where})
	run := s.ask("Count.")
	for i := range 3 {
		tickets.drive(t, runners[i%2])
		s.await(run, reckon.Done)
		s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
	}
}

// A tool can leave anything in its folder, in the place of what it made before.
func TestMadeFilesAreRestoredOnlyWithinTheirFolder(t *testing.T) {
	for name, obstruct := range map[string]func(outside, sub string) error{
		"a link":   os.Symlink,
		"a file":   func(_, sub string) error { return os.WriteFile(sub, nil, 0o600) },
		"a folder": func(_, sub string) error { return os.MkdirAll(filepath.Join(sub, "n.txt", "more"), 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, outside, tickets := t.TempDir(), t.TempDir(), make(byHand, 99)
			model := reckontest.Start(t, reckontest.Reply(reckontest.Call("draw", nil)), reckontest.Say("Drawn."), reckontest.Say("Still."))
			s := serve(t, model, options{Config: Config{Driver: tickets}, agent: reckon.Config{Tools: []reckon.Tool{maker(dir, "sub/n.txt", "made")}}, dir: dir})
			run := s.ask("Draw.")
			tickets.drive(t, s.runner)
			sub := filepath.Join(OutDir(dir)(filepath.Base(run)), "sub")
			if err := errors.Join(os.RemoveAll(sub), obstruct(outside, sub)); err != nil {
				t.Fatal(err)
			}

			s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
			tickets.drive(t, s.runner)
			s.await(run, reckon.Done)
			if written, _ := os.ReadDir(outside); len(written) > 0 {
				t.Errorf("%v was written outside the folder", written)
			}
		})
	}
}
