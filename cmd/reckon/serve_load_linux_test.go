package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/corpus"
)

const deltaInterval = 100 * time.Millisecond

// A ticker is a model whose deltas are the times at which it sent them. Each
// reply streams from its start, and has so many more deltas once all have begun.
type ticker struct {
	runs, deltas int
	epoch        time.Time
	begun, sent  atomic.Int64
}

func (m *ticker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, rest string) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, rest)
		w.(http.Flusher).Flush()
	}
	event("message_start", `,"message":{"id":"msg_1","type":"message","role":"assistant","model":"claude-opus-5-5","content":[],"usage":{"input_tokens":500,"output_tokens":1}}`)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	m.begun.Add(1)
	time.Sleep(rand.N(deltaInterval))
	tick := time.NewTicker(deltaInterval)
	defer tick.Stop()
	for left := m.deltas; left > 0 && r.Context().Err() == nil; <-tick.C {
		if m.begun.Load() >= int64(m.runs) {
			left--
		}
		m.sent.Add(1)
		event("content_block_delta", fmt.Sprintf(`,"index":0,"delta":{"type":"text_delta","text":"%d "}`, time.Since(m.epoch).Microseconds()))
	}
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":500}`)
	event("message_stop", "")
}

// A load is what a server did with many runs at once.
type load struct {
	delays []time.Duration // sorted; of every delta, from the model to its client
	sent   int64           // deltas
	peak   int64           // bytes resident
	cpu    time.Duration
}

// loadServer starts runs at 200 a second, each with its own client, and has them all stream together.
// The answers are times, which come from no tool, so verify must not be repair.
func loadServer(t testing.TB, runs, deltas int, verify string) load {
	model := &ticker{runs: runs, deltas: deltas, epoch: time.Now()}
	api := httptest.NewServer(model)
	t.Cleanup(api.Close)
	h := startHost(t, serveCommand(t, t.TempDir(), api.URL, "--code", "off", "--verify", verify)).signIn()
	delays := make([][]time.Duration, runs)
	var clients sync.WaitGroup
	pace := time.Tick(time.Second / 200)
	for i := range runs {
		<-pace
		clients.Go(func() {
			var err error
			if delays[i], err = watchRun(h, model.epoch); err != nil {
				t.Error(err)
				model.begun.Store(int64(runs)) // so that the others end
			}
		})
	}
	clients.Wait()
	if err := h.Process.Signal(syscall.SIGTERM); err != nil || h.Wait() != nil {
		t.Fatalf("the server did not stop cleanly: %s", h.printed(`(?s)(.*)`))
	}
	state := h.ProcessState
	return load{
		delays: slices.Sorted(slices.Values(slices.Concat(delays...))), sent: model.sent.Load(),
		peak: state.SysUsage().(*syscall.Rusage).Maxrss << 10, cpu: state.UserTime() + state.SystemTime(),
	}
}

// watchRun starts a run and returns the delay of each delta, which must be those of its answer, in order.
func watchRun(h *host, epoch time.Time) (delays []time.Duration, err error) {
	status, text := h.do("POST", "/v1/runs", "application/json", strings.NewReader(`{"question":"Count."}`))
	if status != http.StatusAccepted {
		return nil, fmt.Errorf("starting a run: %d %s", status, text)
	}
	resp, err := h.send("GET", "/v1/runs/"+gjson.Get(text, "id").Str+"/events", "", nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var words strings.Builder
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		data, ok := strings.CutPrefix(lines.Text(), "data: ")
		if !ok {
			continue
		}
		switch gjson.Get(data, "kind").Str {
		case "text":
			delta := gjson.Get(data, "text").Str
			words.WriteString(delta)
			for stamp := range strings.FieldsSeq(delta) {
				sent, _ := strconv.ParseInt(stamp, 10, 64)
				delays = append(delays, time.Since(epoch)-time.Duration(sent)*time.Microsecond)
			}
		case "end":
			if r := gjson.Get(data, "result"); r.Get("status").Str != "done" || !strings.HasPrefix(r.Get("answer").Str, words.String()) {
				return nil, fmt.Errorf("after the deltas %.100q, the result is %.500s", words.String(), r.Raw)
			}
			return delays, nil
		}
	}
	return nil, io.ErrUnexpectedEOF
}

func TestServeStreamsManyRunsAtOnce(t *testing.T) {
	runs := corpus.Size(30, 1000)
	if l := loadServer(t, runs, 20, "flag"); len(l.delays) < runs {
		t.Errorf("%d of %d deltas arrived", len(l.delays), l.sent)
	}
}

// BenchmarkServe1000Runs has 1,000 runs stream 10 deltas a second each for 20
// seconds, after 5 in which they start. The model and the clients share the machine.
// With tracing on, they then all end at once with over 200 figures each.
func BenchmarkServe1000Runs(b *testing.B) {
	for _, verify := range []string{"off", "flag"} {
		b.Run("verify="+verify, func(b *testing.B) { serve1000Runs(b, verify) })
	}
}

func serve1000Runs(b *testing.B, verify string) {
	for b.Loop() {
		l := loadServer(b, 1000, 200, verify)
		if b.Failed() {
			return
		}
		for unit, share := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99, "max-ms": 1} {
			b.ReportMetric(l.delays[int(share*float64(len(l.delays)-1))].Seconds()*1000, unit)
		}
		b.ReportMetric(float64(l.peak)/1e6, "peak-MB")
		b.ReportMetric(l.cpu.Seconds(), "server-cpu-s")
		b.ReportMetric(100*float64(len(l.delays))/float64(l.sent), "%-delivered")
	}
}

// startTeam starts a server with Python, and returns it as each of so many users sees it.
func startTeam(t testing.TB, n int) (users []*host) {
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	dir, tokens := t.TempDir(), ""
	for i := range n {
		tokens += fmt.Sprintf("user%d: {token: token-of-user-%04[1]d}\n", i)
	}
	writeIn(t, dir, "team.yaml", tokens)
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--tokens", "team.yaml", "--code-timeout", "1h"))
	for i := range n {
		user := *h
		user.token, users = fmt.Sprintf("token-of-user-%04d", i), append(users, &user)
	}
	return users
}

func TestServeKeepsEachUsersVariables(t *testing.T) {
	t.Parallel()
	users := startTeam(t, corpus.Size(3, 100))
	var runs []string
	for i, user := range users {
		runs = append(runs, user.ask("/v1/runs", fmt.Sprintf(`run_python_code {"code":"mine = %d"}`, i)))
	}
	for i, user := range users {
		user.outcome(runs[i])
	}
	for i, user := range users {
		user.ask(runs[i]+"/messages", `run_python_code {"code":"mine"}`)
		if answer := user.outcome(runs[i]).Get("answer").Str; answer != strconv.Itoa(i) {
			t.Errorf("user %d got %q", i, answer)
		}
	}
}

// BenchmarkServeLightUser times a question that runs print(1), while another user has 32 scripts that never stop computing.
func BenchmarkServeLightUser(b *testing.B) {
	users := startTeam(b, 2)
	heavy, light := users[0], users[1]
	for range 32 {
		run := heavy.ask("/v1/runs", `run_python_code {"code":"while True: pass"}`)
		eventually(func() bool { return gjson.Get(heavy.get(run), "rounds").Int() > 0 })
	}
	for b.Loop() {
		if r := light.outcome(light.ask("/v1/runs", `run_python_code {"code":"print(1)"}`)); r.Get("answer").Str != "1" {
			b.Fatal(r)
		}
	}
}
