package record_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// The fixture was written by the release of format 1, and is never written
// again. Each line has a conversation's entries as encoding/json stored them,
// and a digest of each request that the release sent for it.
func TestFormat1SendsTheSameBytes(t *testing.T) {
	lines, err := os.ReadFile("testdata/format1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(lines) {
		var c struct {
			Name    string
			Sent    []string
			Entries []record.Entry
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			var storedAgain []record.Entry
			data, _ := json.Marshal(c.Entries)
			if err := json.Unmarshal(data, &storedAgain); err != nil {
				t.Fatal(err)
			}
			for _, entries := range [][]record.Entry{c.Entries, storedAgain} {
				if got := requestsOf(t, entries); !slices.Equal(got, c.Sent) {
					t.Errorf("the requests are\n%v, and were\n%v", got, c.Sent)
				}
			}
		})
	}
}

// requestsOf makes each request of a record again, and returns their digests.
func requestsOf(t *testing.T, entries []record.Entry) (digests []string) {
	srv := reckontest.Config{AllowRefusals: true}.Start(t, reckontest.Rounds(reckontest.Say("Yes.")))
	client, err := wire.NewClient(wire.ClientConfig{BaseURL: srv.URL, APIKey: "dummy"})
	if err != nil {
		t.Fatal(err)
	}
	run := rules.Run{Transcript: new(transcript.Transcript), Platform: client.Platform(), MaxCost: 5}
	for _, e := range entries {
		if e.Request != nil {
			model, _ := claude.Lookup(e.Request.Model)
			run.Tariff = &spend.Tariff{Model: &model, Cache: claude.CacheOff}
			req, _ := run.Request()
			if _, err := client.Send(t.Context(), req, deaf{}); err != nil && req.Container == "" { // which this server never had
				t.Errorf("entry %d: %v", e.Seq, err)
			}
			var sent string
			for _, field := range []string{"system", "tools", "thinking.type", "thinking.block_binding", "output_config", "messages"} {
				sent += srv.Last().Field(field)
			}
			digests = append(digests, fmt.Sprintf("%.8x", sha256.Sum256([]byte(sent))))
		}
		if err := run.Follows(&e); err != nil {
			t.Fatal(err)
		}
		run.Apply(&e)
	}
	return digests
}

type deaf struct{}

func (deaf) Delta(_, _ string)             {}
func (deaf) Input(_, _, _ string)          {}
func (deaf) Closed(claude.Block)           {}
func (deaf) Waiting(string, time.Duration) {}
func (deaf) Leaving() error                { return nil }
func (deaf) Began(*wire.Reply)             {}
