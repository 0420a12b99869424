package eval

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon"
)

// A job is a run that has yet to be made.
type job struct {
	trial  int // its place in the report
	key    string
	prompt string
	task   *Task
	group  *group
	lane   *lane
}

// A group is the tasks that have the same data. Their tools are open from the
// first of their jobs to the last.
type group struct {
	data     []string
	digest   string
	unfit    error             // why the data cannot be inlined
	tools    map[Mode][]string // the names of those that each mode has with the data
	settings string            // the digest of the agent with the data
	lanes    map[Variant]*lane
	jobs     []job
	opening  sync.Once
	agent    reckon.Config
	release  func()
	openErr  error
	finished int
}

func (g *group) close() {
	if g.release != nil {
		g.release()
	}
	g.agent, g.release = reckon.Config{}, nil
	for _, l := range g.lanes {
		l.agent = nil // and with it the data in its prompt
	}
}

// A lane is a group's jobs in one variant. They share a prompt prefix, so the
// first goes alone until its reply begins, which is when the cache has it.
type lane struct {
	Variant
	tagged  bool
	leading sync.Once
	warm    chan struct{}
	agent   *reckon.Agent
}

// plan lists a trial for each task and variant, and a job for each that the log
// lacks. All the variants of a task come together, so that wherever the
// evaluation stops they have been through the same tasks.
func (r *runner) plan(ctx context.Context, tasks []Task, variants []Variant, answers ...fs.FileInfo) (err error) {
	groups, digests, unequipped := map[string]*group{}, map[string]string{}, r.settings(r.Agent)
	for i := range tasks {
		t := &tasks[i]
		name := strings.Join(t.Data, "\x00")
		g := groups[name]
		if g == nil {
			if g, err = r.newGroup(t.Data, variants, digests, answers); err != nil {
				return fmt.Errorf("task %s: %w", t.ID, err)
			}
			groups[name], r.groups = g, append(r.groups, g)
		}
		if err := r.inspect(ctx, t, g); err != nil {
			return fmt.Errorf("task %s: %w", t.ID, err)
		}
		request := r.request(t)
		trial := Trial{
			Task: t.ID, Outcome: Outcome{State: Pending}, Question: r.hidden.String(t.Question), Digest: digest(strings.TrimSpace(t.Question)),
			Expected: plain(t.Answer), request: request,
		}
		prompt := t.Question
		if request != "" {
			prompt = strings.TrimSpace(prompt) + request
		}
		for _, v := range variants {
			settings := g.settings
			if v.Mode == Thinking {
				settings = unequipped
			}
			j := job{len(r.trials), digest(settings, g.digest, v, t.ID, prompt), prompt, t, g, g.lanes[v]}
			trial.Variant, trial.tagged = v, j.lane.tagged
			r.trials = append(r.trials, trial)
			if why := j.impossible(); why != nil {
				r.trials[j.trial].Outcome = Outcome{State: Skipped, Error: why.Error()}
			} else if earlier, ok := r.log.scored[j.key]; ok {
				r.score(ctx, j, earlier)
				r.progress.Reused++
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

// newGroup returns the group for some data. Digests keeps those of the sources, which groups may share.
func (r *runner) newGroup(data []string, variants []Variant, digests map[string]string, answers []fs.FileInfo) (_ *group, err error) {
	g, all := &group{data: data, tools: map[Mode][]string{}, lanes: map[Variant]*lane{}}, slices.Concat(r.Data, data)
	for _, source := range all {
		if digests[source] == "" {
			if digests[source], err = digestSource(source, answers...); err != nil {
				return nil, err
			}
		}
		g.digest += digests[source]
	}
	if slices.Contains(r.Modes, Thinking) {
		_, g.unfit = inline(all) // the text is not kept, as there may be thousands
	}
	for _, v := range variants {
		g.lanes[v] = &lane{Variant: v, tagged: r.needsTag(v, variants), warm: make(chan struct{})}
	}
	return g, nil
}

// inspect opens the group's data, once, to learn what agent a task will have. So no run is
// reused that had another, and a misspelt tool among the checks is found before anything is paid for.
func (r *runner) inspect(ctx context.Context, t *Task, g *group) error {
	usesTools := len(t.Calls) > 0 || slices.ContainsFunc(r.Modes, func(m Mode) bool { return m != Thinking })
	if usesTools && g.settings == "" {
		agent, release, err := r.equipped(ctx, g.data)
		if err != nil {
			return err
		}
		g.settings = r.settings(agent)
		for _, mode := range Modes() {
			g.tools[mode] = toolNames(Variant{Mode: mode}.shape(agent, ""))
		}
		if release != nil {
			release()
		}
	}
	for _, check := range t.Calls {
		if err := check.usable(g.tools[Auto], r.hidden); err != nil {
			return err
		}
	}
	return nil
}

// impossible says why a job's mode cannot do its task, or returns nil.
func (j job) impossible() error {
	for _, check := range j.task.Calls {
		if err := check.lacks(j.group.tools[j.lane.Mode]); err != nil {
			return err
		}
	}
	if j.lane.Mode == Thinking {
		return j.group.unfit
	}
	return nil
}

// settings returns a digest of all in an agent that bears on an answer.
func (c *Config) settings(a reckon.Config) string {
	parts := []any{
		c.Revision, a.System, a.Plan, a.MaxRounds, a.MaxTokens, a.TokenCap, a.MaxOutput, a.Thinking.Ladder, a.Thinking.Ceiling, a.Cache,
		a.HostedCode, a.Advisor, a.ServerTools, a.Models, a.ToolTimeout, a.BaseURL, os.Getenv("ANTHROPIC_BASE_URL"),
		a.Verify, a.MaxCorrections, a.Fallback, a.Body, a.Raw, a.TellDate, a.MaxCodeCalls, a.CompactAt, a.DeferAbove, a.Betas, a.Threads, len(a.Hooks),
		c.Verbatim, c.Batch, // runs at half price must not be set beside others
	}
	if a.Platform != nil {
		parts = append(parts, a.Platform.Name)
	}
	for _, t := range a.Tools {
		parts = append(parts, t.Name, t.Description, string(t.Schema), string(t.ResultSchema), t.Callers, t.Pinned, t.Timeout)
		if runsCode(t) {
			parts = append(parts, t.Describe(a.Tools, 0))
		}
	}
	return digest(parts...)
}

func digest(parts ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(parts) // reckon.New has accepted them
	return fmt.Sprintf("%.16x", h.Sum(nil))
}

// program returns a digest of the running program, which has the code of the tools.
var program = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	h := sha256.New()
	_, err = io.Copy(h, file)
	return digest(h.Sum(nil)), err
})
