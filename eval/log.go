package eval

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// A log keeps every run of a folder, so that none is paid for twice and the cap
// covers them all. A run has a line for each reply, and a later one replaces an earlier.
type log struct {
	file   *os.File // nil if nothing is kept
	info   fs.FileInfo
	lock   *flock.Flock
	scored map[string]attempt
	costs  map[string]cost // by run
	total  cost
	job    string // the id of the folder's bulk job, once it has one

	program   string // the digest of the one that last started afresh
	finished  bool   // an evaluation has been completed with these runs
	estimated bool   // the total spent is a ceiling
}

// A cost is dollars that have been billed, and the most that requests in batches can add.
type cost struct{ spent, held float64 }

// An attempt is a line of the log. It has the reply and the calls, not the score,
// so that an expected answer or a check can be corrected for free.
type attempt struct {
	Key string `json:"key"`
	Outcome
	Reply   string  `json:"reply"`
	Calls   []Call  `json:"calls,omitempty"`
	Tagged  bool    `json:"tagged,omitempty"`
	HeldUSD float64 `json:"held_usd,omitempty"`
	Job     string  `json:"job,omitempty"`

	Finished bool   `json:"finished,omitempty"` // an evaluation was complete here
	Afresh   bool   `json:"afresh,omitempty"`   // the lines above no longer count
	Program  string `json:"program,omitempty"`  // the digest of the one that began again
}

func openLog(dir string) (*log, error) {
	l := &log{scored: map[string]attempt{}, costs: map[string]cost{}}
	if dir == "" {
		return l, nil
	}
	if err := l.open(dir); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *log) open(dir string) (err error) {
	if err := os.MkdirAll(filepath.Join(dir, "runs"), 0o755); err != nil {
		return err
	}
	l.lock = flock.New(filepath.Join(dir, ".lock"))
	if locked, err := l.lock.TryLock(); !locked {
		return cmp.Or(err, fmt.Errorf("another evaluation is using %s: wait for it, or name another folder", dir))
	}
	if l.file, err = os.OpenFile(filepath.Join(dir, "log.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if l.info, err = l.file.Stat(); err != nil {
		return err
	}
	return l.read()
}

func (l *log) read() error {
	text, err := io.ReadAll(l.file)
	if err != nil {
		return err
	}
	whole, number := text[:bytes.LastIndexByte(text, '\n')+1], 0
	for line := range bytes.Lines(whole) {
		var a attempt
		number++
		if err := json.Unmarshal(line, &a); err != nil {
			return fmt.Errorf("%s is damaged at line %d, which you can delete: %w", l.file.Name(), number, err)
		}
		l.note(a)
	}
	if len(whole) < len(text) { // a crash cut the last line
		return os.Truncate(l.file.Name(), int64(len(whole)))
	}
	return nil
}

func (l *log) note(a attempt) {
	if a.Afresh {
		*l = log{file: l.file, info: l.info, lock: l.lock, program: a.Program, scored: map[string]attempt{}, costs: map[string]cost{}}
	}
	l.finished = l.finished || a.Finished
	if a.State == Scored {
		l.scored[a.Key] = a
	}
	if a.CostUSD != nil {
		before := l.costs[a.Run]
		l.total.spent += *a.CostUSD - before.spent
		l.total.held += a.HeldUSD - before.held
		l.costs[a.Run], l.estimated = cost{*a.CostUSD, a.HeldUSD}, l.estimated || a.CostEstimated
	}
	l.job = cmp.Or(l.job, a.Job)
}

// committed returns the dollars that count against the cap.
func (l *log) committed() float64 { return l.total.spent + l.total.held }

// jobName returns the id of the folder's bulk job. It is random, since several folders may share a journal.
func (l *log) jobName() (name string, err error) {
	if l.job == "" {
		err = l.add(attempt{Job: "eval-" + strings.ToLower(rand.Text()[:12])})
	}
	return l.job, err
}

func (l *log) add(a attempt) error {
	l.note(a)
	if l.file == nil {
		return nil
	}
	return json.NewEncoder(l.file).Encode(a)
}

func (l *log) close() {
	if l.file != nil {
		l.file.Close()
	}
	if l.lock != nil {
		l.lock.Close()
	}
}
