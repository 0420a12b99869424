// Package transcript folds the entries of a conversation into what the loop
// needs, and answers questions about them.
//
// Only Apply changes a transcript, and it reads nothing but the entry, so a
// conversation that is read back is the one that was written. It adds no words
// of its own to the history: a later wording would break the signatures in an old record.
package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A Transcript is what the entries of a conversation add up to. The zero value has none.
type Transcript struct {
	Tally
	seq          int             // of the last entry
	meta         json.RawMessage // the application's settings
	settings     *record.Settings
	prefix       *claude.Prefix // what requests begin with: the recorded prefix, less what they may no longer have
	webUses      int            // the most uses of each web tool in a request; 0 leaves it to their definitions
	withheld     []string       // the server's tools that requests leave out
	restrictions int            // changes to the features that are off, to webUses and to withheld
	context      string         // the context of the latest question that had one
	steering     []string       // the user's messages that the model has yet to get
	lastMessage  int64          // the highest id among messages from an inbox
	files        []string       // the paths of the files that the conversation's calls have made

	history   wire.History
	size      promptSize
	replies   int       // in the history
	lastReply wire.Mark // the history before the last reply

	model    string          // the model that thinking was fitted to
	thinking claude.Thinking // at the top of each request
	unbind   bool            // the API is asked to drop thinking that no longer fits
	stale    bool            // the prefix has changed since some of the history's thinking

	container    string    // the id of the hosted container
	serverCalls  []string  // the ids of calls that await the server's result
	beforeServer wire.Mark // the history before the first open server call
	sinceServer  []Made    // our own calls since beforeServer

	uses map[string]int     // calls of each tool
	owed []*record.Subagent // the subagents' requests in flight
	warmth
	run
}

// run is the state of the latest question.
type run struct {
	question   *record.Question
	limits     record.Limits
	askedAt    int       // the question's seq
	start      wire.Mark // the history before the question
	unfinished span      // this run, and any before it that did not end on an answer
	finished   *span     // the empty span after the run, if the run has ended on an answer
	active     bool      // the run has not ended
	untouched  bool      // no request, call or decision has followed the question or its reopening
	answered   bool      // some reply to the question was kept
	ended      string    // the status that the run ended with
	outcome    string    // the status that the last reply calls for
	fallback   string    // the model that has taken over
	givenUp    []string  // the models that the run does not return to

	request     *record.Request // the request that has no reply yet
	attempts    Attempts
	cuts        int      // replies lost to max_tokens
	stop        string   // the stop reason of the last kept reply
	silent      bool     // the last kept reply had no words and no calls
	askedAgain  bool     // the model has been asked, once, to break a silence
	words       string   // the model's latest words
	hasResults  bool     // some call has its result
	steered     []string // what the user added to the question, as the model got it
	corrections int      // answers that were sent back
	calls       []*Call  // of the last kept reply, until all have results
	hostedCalls int      // calls from the hosted script in progress

	depthSet    bool // thinking is set for this question
	failedRound bool // every call of the last round failed, and nothing has been done about it
	breaker     breaker

	plan       Plan
	lastRound  bool // the model has been asked to stop calling tools
	instructed bool // the instruction for the plan or the last round is in the history
	lifted     bool // such an instruction no longer holds, and the model has yet to be told

	overflow bool           // the window is full
	summary  []claude.Block // a summary that has come, and is not yet in the history
}

// A span is the end of the history, from some place on. A run that is declined takes the unfinished span out.
type span struct {
	from    wire.Mark
	replies int      // in the history before from
	effects []Effect // of the calls in the span
}

func (t *Transcript) spanFromHere() span { return span{from: t.history.Mark(), replies: t.replies} }

// Attempts counts what has gone wrong since the last reply that was kept.
// Each kind has its own count, so that one does not use up the retries of another.
type Attempts struct {
	Errors       int    // requests that failed
	BadReplies   int    // replies that came, but were of no use
	BadSummaries int    // tries at a summary that gave none
	Malformed    bool   // the last reply could not be read
	Stripped     string // the last repair that took blocks out of the history

	Waits  int           // requests that failed for a reason that is waited out
	Waited time.Duration // the time spent on those waits
}

// A Plan is the state of a run's plan.
type Plan struct {
	Phase    PlanPhase
	Text     string
	Edited   bool // the user has changed the model's text
	Rejected bool // it has been rejected once, so only a person can accept it
	AgreedAt int  // the round in which it was agreed
}

// A PlanPhase says how far a plan has got.
type PlanPhase int

// The phases of a plan.
const (
	PlanSettled PlanPhase = iota // it is agreed, or none was wanted
	PlanWanted
	PlanWritten
	PlanPutForward
)

// Follows returns an error unless a stored entry can come next.
func (t *Transcript) Follows(e *record.Entry) error {
	misplaced := (e.Settings != nil) != (t.settings == nil) ||
		e.Settings == nil && e.Question == nil && t.question == nil ||
		e.Reply != nil && t.request == nil
	switch {
	case e.Seq != t.seq+1 || misplaced:
		return fmt.Errorf("the record is damaged: entry %d cannot follow entry %d", e.Seq, t.seq)
	case e.Kind() == "":
		return fmt.Errorf("entry %d is of a kind that this version does not know: upgrade reckon", e.Seq)
	}
	return nil
}

// Apply takes the next entry. A Steer entry changes only what Seq, OnlySubmitted, Steering and LastMessage return.
func (t *Transcript) Apply(e *record.Entry) {
	t.seq = e.Seq
	t.Add(e)
	if e.Request != nil || e.Approval != nil || e.Call != nil || e.Plan != nil || e.End != nil {
		t.untouched = false
	}
	switch {
	case e.Settings != nil:
		t.settings, t.prefix = e.Settings, &e.Settings.Prefix
		t.size.begin(t.prefix)
	case e.Question != nil:
		t.meta = e.MetaAfter(t.meta)
		t.applyQuestion(e.Question)
	case e.Resume != nil:
		t.meta = e.MetaAfter(t.meta)
		t.applyResume(e.Resume)
	case e.Renewal != nil:
		t.applyRenewal(e.Renewal, e.Time)
	case e.Request != nil:
		t.pauses, t.sendingFor = t.Pauses(e.Time), e.Request.Cache
		t.request, t.failedRound, t.size.sending = e.Request, false, e.Time
	case e.Reply != nil:
		t.applyReply(e.Reply)
	case e.Approval != nil:
		if c := t.Call(e.Approval.ID); c != nil {
			c.Approval = e.Approval
		}
	case e.Call != nil:
		t.applyCall(e.Call)
	case e.Result != nil:
		t.applyResult(e.Result)
	case e.Plan != nil:
		t.applyPlan(e.Plan)
	case e.Steer != nil:
		t.lastMessage = max(t.lastMessage, e.Steer.ID)
		if e.Steer.Text != "" {
			t.steering = append(t.steering, e.Steer.Text)
		}
	case e.Prompt != nil:
		t.applyPrompt(e.Prompt)
	case e.Fact != nil:
		t.applyFact(e.Fact)
	case e.Depth != nil:
		t.applyDepth(e.Depth)
	case e.Repair != nil:
		t.applyRepair(e.Repair)
	case e.Summary != nil:
		t.applySummary(e.Summary)
	case e.Fallback != nil:
		t.applyFallback(e.Fallback)
	case e.Subagent != nil:
		t.owed = slices.DeleteFunc(t.owed, func(s *record.Subagent) bool { return s.ID == e.Subagent.ID })
		if e.Subagent.Worst != nil {
			t.owed = append(t.owed, e.Subagent)
		}
	case e.End != nil:
		t.active, t.ended, t.outcome, t.finished = false, e.End.Status, "", nil
		if t.history.EndsOnReply() && len(t.calls) == 0 && !t.ServerAtWork() && t.ended != record.Refused {
			t.finished = new(t.spanFromHere())
		}
	}
}

func (t *Transcript) applyQuestion(q *record.Question) {
	// A question that the API would not take must not spoil those after it.
	if !t.answered && (t.ended == record.Failed || t.ended == record.Refused || t.ended == record.MaxCost) {
		t.rewind(t.start)
	}
	if t.question != nil && string(q.Format) != string(t.question.Format) {
		t.size.cached = 0
	}
	unfinished := *cmp.Or(t.finished, &t.unfinished)
	for _, x := range q.History {
		t.say(t.history.User, nil, x.User)
		if x.Assistant != "" {
			t.say(func(blocks ...claude.Block) { t.history.Assistant(blocks) }, nil, x.Assistant)
			t.replies++
		}
		unfinished = t.spanFromHere()
	}
	t.run = run{question: q, limits: q.Limits, askedAt: t.seq, start: t.history.Mark(), unfinished: unfinished, active: true, untouched: true}
	t.context = cmp.Or(q.Context, t.context)
	if q.Plan {
		t.plan.Phase = PlanWanted
	}
	t.say(t.history.User, q.Attachments, q.Text)
}

func (t *Transcript) applyResume(r *record.Resume) {
	if !t.active {
		t.lifted, t.instructed = t.lifted || t.lastRound, t.instructed && !t.lastRound
		t.lastRound, t.breaker, t.outcome = false, breaker{}, ""
		if t.ended != record.AwaitingApproval { // the run gets a fresh start
			t.fallback, t.givenUp, t.corrections = "", nil, 0
		}
	}
	// A row is resumed for each batch, so its failures must go on counting, or it would be tried without end.
	if betweenBatches := t.active && t.latest != nil && t.latest.Batched != ""; !betweenBatches {
		t.attempts = Attempts{Stripped: t.attempts.Stripped}
	}
	t.active, t.untouched, t.ended, t.limits = true, true, "", r.Limits.Or(t.limits)
}

// applyFallback gives the next model its own retries. All models share the request's patience.
func (t *Transcript) applyFallback(f *record.Fallback) {
	t.fallback, t.attempts, t.cuts = f.Model, Attempts{Waits: t.attempts.Waits, Waited: t.attempts.Waited}, 0
	if f.GivenUp != "" {
		t.givenUp = append(slices.Clip(t.givenUp), f.GivenUp)
	}
}

func (t *Transcript) applyPlan(p *record.Plan) {
	t.plan.Edited = p.Text != t.plan.Text
	t.plan.Text, t.words = p.Text, ""
	switch p.State {
	case record.Approved:
		t.plan.Phase, t.plan.AgreedAt = PlanSettled, t.rounds
		t.instructed, t.lifted = false, true
	case record.Denied: // so that a resume puts it forward again
		t.plan.Phase, t.plan.Rejected = PlanWritten, true
	default:
		t.plan.Phase = PlanPutForward
	}
}

// say adds text to the history, which makes any instruction lapse.
func (t *Transcript) say(add func(...claude.Block), attachments []claude.Block, text string) {
	if text != "" {
		blocks := append(slices.Clip(attachments), wire.TextBlock(text))
		add(blocks...)
		t.size.add(blocks...)
		t.instructed = false
	}
}

func (t *Transcript) rewind(to wire.Mark) {
	t.history.Rewind(to)
	t.size.forget()
	t.serverCalls, t.sinceServer, t.stop, t.depthSet, t.instructed = nil, nil, "", false, false
}
