package eval

import (
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
)

// A Report is the outcome of an evaluation.
type Report struct {
	Suite string `json:"suite"`
	// Complete is set if no run is pending or has failed.
	Complete bool `json:"complete"`
	// SpentUSD is the known cost of every run in the log, scored or not. JSON leaves out a zero, which may mean unknown.
	SpentUSD       float64   `json:"spent_usd,omitempty"`
	SpentEstimated bool      `json:"spent_estimated,omitempty"` // SpentUSD is a ceiling
	Recommendation string    `json:"recommendation"`
	Modes          []Summary `json:"modes"`
	Trials         []Trial   `json:"trials"` // by task, then in the order of Modes
	// Added is all that the evaluation put in the prompts.
	Added []Addition `json:"added"`
	// Changes compare a complete evaluation with [Config.Baseline].
	Changes []Change `json:"changes,omitempty"`
}

// A Summary is how one variant did. Its figures cover the tasks that were scored.
type Summary struct {
	Variant
	// Name is the mode, with the model and the depth where several are compared.
	Name    string `json:"name"`
	Tasks   int    `json:"tasks"`
	Correct int    `json:"correct"`
	Failed  int    `json:"failed"`
	Skipped int    `json:"skipped"`
	Pending int    `json:"pending"`

	// Accuracy is a share, and Low and High are its 95% Wilson interval.
	Accuracy float64 `json:"accuracy"`
	Low      float64 `json:"accuracy_low"`
	High     float64 `json:"accuracy_high"`

	CostUSD           *float64 `json:"cost_usd"`                 // nil if the price is unknown
	CostPerCorrectUSD *float64 `json:"cost_per_correct_usd"`     // also nil if none is right
	CostEstimated     bool     `json:"cost_estimated,omitempty"` // both are ceilings
	MedianSeconds     float64  `json:"median_seconds"`
	MeanRounds        float64  `json:"mean_rounds"`
	MeanThinking      float64  `json:"mean_thinking_tokens"`
	CacheHitRate      float64  `json:"cache_hit_rate"`
	Traced            *float64 `json:"traced_share"` // of the answers' figures; nil if they had none, or none were checked
	Recommended       bool     `json:"recommended"`

	trials []*Trial
}

// A Trial is one task in one variant.
type Trial struct {
	Task string `json:"task"`
	Variant
	Correct  bool   `json:"correct"`
	Question string `json:"-"`
	Expected string `json:"expected"`
	Answer   string `json:"answer"` // the part of the reply that was scored
	// Reason is what the scorer said, and each check on the calls that failed.
	Reason string `json:"reason,omitempty"`
	// Digest stands for the question, so that a later evaluation can find a task that has no id.
	Digest string `json:"question_digest"`
	Outcome

	request string // that was added to the question
	tagged  bool
}

// An Outcome is how a trial's run went.
type Outcome struct {
	State     State         `json:"state"`
	Status    reckon.Status `json:"status,omitempty"`
	Error     string        `json:"error,omitempty"`
	Run       string        `json:"run,omitempty"`    // the id of its conversation
	Report    string        `json:"report,omitempty"` // its page, from [Config.Dir]
	CostUSD   *float64      `json:"cost_usd"`
	Seconds   float64       `json:"seconds"` // 0 for a run that went through batches
	Rounds    int           `json:"rounds"`
	ToolCalls int           `json:"tool_calls"`
	Usage     claude.Usage  `json:"usage"`
	Traced    int           `json:"figures_traced,omitempty"`
	Untraced  int           `json:"figures_untraced,omitempty"`

	CostEstimated bool `json:"cost_estimated,omitempty"` // CostUSD is a ceiling
}

// A State says whether a trial counts.
type State string

// The states. Pending and failed trials are run when the evaluation goes on.
const (
	Scored  State = "scored"
	Failed  State = "failed"  // through no fault of the model's, such as an outage
	Skipped State = "skipped" // its data cannot be put in a prompt, or it needs a tool that the mode lacks
	Pending State = "pending" // the evaluation stopped first
)

func newReport(name string, variants []Variant, trials []Trial, spent float64) *Report {
	r := &Report{Suite: name, Complete: true, SpentUSD: spent, Trials: trials, Added: additions(trials)}
	for i, v := range variants {
		s := Summary{Variant: v, Name: string(v.Mode)}
		if slices.ContainsFunc(variants, func(o Variant) bool { return o.Model != v.Model }) {
			s.Name = v.Model + " " + s.Name
		}
		if slices.ContainsFunc(variants, func(o Variant) bool { return o.Mode == v.Mode && o.Depth != v.Depth }) {
			s.Name += " " + string(v.Depth)
		}
		for at := i; at < len(trials); at += len(variants) {
			s.trials = append(s.trials, &trials[at])
		}
		s.total()
		r.Complete = r.Complete && s.Failed+s.Pending == 0
		r.Modes = append(r.Modes, s)
	}
	r.Recommendation = recommend(r.Modes)
	return r
}

func (s *Summary) total() {
	var usage claude.Usage
	var seconds []float64
	var traced, untraced int
	states, cost, priced, rounds := map[State]int{}, 0.0, true, 0
	for _, t := range s.trials {
		states[t.State]++
		if t.State != Scored {
			continue
		}
		if t.Correct {
			s.Correct++
		}
		priced = priced && t.CostUSD != nil
		if priced {
			cost, s.CostEstimated = cost+*t.CostUSD, s.CostEstimated || t.CostEstimated
		}
		usage, seconds, rounds = usage.Add(t.Usage), append(seconds, t.Seconds), rounds+t.Rounds
		traced, untraced = traced+t.Traced, untraced+t.Untraced
	}
	if traced+untraced > 0 {
		s.Traced = new(float64(traced) / float64(traced+untraced))
	}
	s.Tasks, s.Failed, s.Skipped, s.Pending = states[Scored], states[Failed], states[Skipped], states[Pending]
	s.Low, s.High = wilson(s.Correct, s.Tasks)
	if s.Tasks == 0 {
		return
	}
	n := float64(s.Tasks)
	slices.Sort(seconds)
	s.MedianSeconds = (seconds[(s.Tasks-1)/2] + seconds[s.Tasks/2]) / 2
	s.Accuracy, s.MeanRounds, s.MeanThinking = float64(s.Correct)/n, float64(rounds)/n, float64(usage.Thinking)/n
	s.CacheHitRate = usage.HitRate()
	if priced {
		s.CostUSD = &cost
	}
	if priced && s.Correct > 0 {
		s.CostPerCorrectUSD = new(cost / float64(s.Correct))
	}
}
