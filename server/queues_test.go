package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestOneUserCannotFillTheQueueOfRuns(t *testing.T) {
	gate := make(chan struct{})
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if strings.Contains(r.Question, "long") {
			return reckontest.Reply(reckontest.Text("Well. "), reckontest.Wait(gate))
		}
		return reckontest.Say("Quick.")
	}))
	s := serve(t, model, options{Config: Config{MaxRuns: 2, MaxQueue: 1}})
	s.untilDelta(s.ask("long"))
	s.ask("long")
	queued := s.ask("long")
	s.post("/v1/runs", `{"question":"long"}`).is(http.StatusTooManyRequests, "queue")
	s.as(bob).converse("short")
	for e := range s.events(queued) {
		if e.Topic == topicWaiting {
			close(gate)
		}
	}
	s.await(queued, reckon.Done)
}

func TestStalledUploadsHoldUpOnlyTheirUser(t *testing.T) {
	s := serve(t, echo(t), options{equip: reader})
	withData := s.upload("/v1/runs", "Read.", "a.csv", "one").run()
	s.await(withData, reckon.Done)
	var stalled []io.Closer
	for range maxUploading + 1 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		stalled = append(stalled, conn)
		fmt.Fprintf(conn, "POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 999\r\n\r\n--b", ada)
	}
	queued := func() int { return parse[account](s.get("/v1/me")).Queued }
	eventually(t, "the last three wait", func() bool { return queued() == 3 })
	s.as(bob).await(s.as(bob).upload("/v1/runs", "Read.", "b.csv", "two").run(), reckon.Done)
	s.converse("Without files.")

	followed := make(chan answer)
	go func() { followed <- s.post(withData+"/messages", `{"question":"Again."}`) }()
	eventually(t, "a further question about files waits too", func() bool { return queued() == 4 })
	for _, conn := range stalled {
		conn.Close()
	}
	(<-followed).is(http.StatusAccepted)
}

func TestHealthNeedsAJournalThatCanBeWritten(t *testing.T) {
	where := filepath.Join(t.TempDir(), "journal.db")
	s := serve(t, echo(t), options{journal: where})
	s.get("/healthz").is(http.StatusOK)
	for _, step := range []struct {
		change string
		status int
	}{
		{`CREATE TRIGGER no_room BEFORE INSERT ON probe BEGIN SELECT raise(ABORT, 'database or disk is full'); END`, http.StatusServiceUnavailable},
		{`DROP TRIGGER no_room`, http.StatusOK},
	} {
		execute(t, "sqlite", where, step.change)
		eventually(t, http.StatusText(step.status), func() bool { return s.get("/healthz").StatusCode == step.status })
		s.get("/v1/runs").is(http.StatusOK)
	}
}
