package eval

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon"
)

// A job is a run that has yet to be made.
type job struct {
	trial int // its place in the report
	key   string
	task  *Task
	group *group
	lane  *lane
}

// A group is the tasks that have the same data. Their tools are open from the
// first of their jobs to the last.
type group struct {
	data     []string
	digest   string
	unfit    error // why the data cannot be inlined
	lanes    map[Variant]*lane
	jobs     []job
	opening  sync.Once
	agent    reckon.Config
	release  func()
	openErr  error
	finished int
}

// A lane is a group's jobs in one variant. They share a prompt prefix, so the
// first goes alone until its reply begins, which is when the cache has it.
type lane struct {
	Variant
	leading sync.Once
	warm    chan struct{}
	agent   *reckon.Agent
}

// plan lists a trial for each task and variant, and a job for each that the log
// lacks. All the variants of a task come together, so that wherever the
// evaluation stops they have been through the same tasks.
func (r *runner) plan(tasks []Task, variants []Variant, answers ...fs.FileInfo) error {
	groups, digests, settings := map[string]*group{}, map[string]string{}, r.settings()
	for i := range tasks {
		t := &tasks[i]
		name := strings.Join(t.Data, "\x00")
		g := groups[name]
		if g == nil {
			all := slices.Concat(r.Data, t.Data)
			g = &group{data: t.Data, lanes: map[Variant]*lane{}}
			for _, source := range all {
				if digests[source] == "" {
					var err error
					if digests[source], err = digestSource(source, answers...); err != nil {
						return fmt.Errorf("task %s: %w", t.ID, err)
					}
				}
				g.digest += digests[source]
			}
			if slices.Contains(r.Modes, Thinking) {
				_, g.unfit = inline(all) // the text is not kept, as there may be thousands
			}
			for _, v := range variants {
				g.lanes[v] = &lane{Variant: v, warm: make(chan struct{})}
			}
			groups[name], r.groups = g, append(r.groups, g)
		}
		question := t.Question
		if !r.shown.Raw {
			question = r.shown.Redactor.String(question)
		}
		for _, v := range variants {
			j := job{len(r.trials), digest(settings, g.digest, v, t.ID, t.prompt()), t, g, g.lanes[v]}
			r.trials = append(r.trials, Trial{Task: t.ID, Variant: v, Outcome: Outcome{State: Pending}, Question: question, Expected: plain(t.Answer)})
			if earlier, ok := r.log.scored[j.key]; ok {
				r.trials[j.trial].score(t, earlier)
				r.progress.Reused++
			} else if v.Mode == Thinking && g.unfit != nil {
				r.trials[j.trial].Outcome = Outcome{State: Skipped, Error: g.unfit.Error()}
			} else {
				g.jobs = append(g.jobs, j)
				r.progress.Total++
			}
		}
	}
	r.progress.Done = r.progress.Reused
	r.progress.Total += r.progress.Reused
	return nil
}

// settings returns a digest of all in the agent that bears on an answer.
func (c *Config) settings() string {
	a := c.Agent
	parts := []any{
		c.Revision, a.System, a.Plan, a.MaxRounds, a.MaxTokens, a.TokenCap, a.MaxOutput, a.Thinking.Ladder, a.Thinking.Ceiling, a.Cache,
		a.HostedCode, a.Advisor, a.ServerTools, a.Models, a.ToolTimeout, a.BaseURL, os.Getenv("ANTHROPIC_BASE_URL"),
	}
	if a.Platform != nil {
		parts = append(parts, a.Platform.Name)
	}
	for _, t := range a.Tools {
		parts = append(parts, t.Name, t.Description, string(t.Schema))
	}
	return digest(parts...)
}

func digest(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // reckon.New has accepted them
	return fmt.Sprintf("%.16x", h.Sum(nil))
}
