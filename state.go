package reckon

import (
	"fmt"
	"slices"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// state is what the entries of a conversation add up to. Only apply changes
// it, and apply reads nothing but the entry, so a conversation that is read
// back is the one that was written. It must add no words of its own to the
// history, or a later wording would break the signatures in an old record.
type state struct {
	view     *Replay
	seq      int
	opened   int    // seq, if only notes have followed the last question or reopening
	meta     []byte // the application's settings
	settings *record.Settings
	digest   string // of the differences from settings that the model has been told

	history wire.History
	size    promptSize
	replies int       // in history
	round   wire.Mark // before the last reply

	model    string          // that thinking was fitted to
	thinking claude.Thinking // at the top of each request
	unbind   bool

	container   string
	serverCalls []string   // ids of those that await the server's result
	settled     wire.Mark  // before the first of them
	sinceServer []finished // our calls since then

	uses map[string]int // calls of each tool
	owed []*record.Note // for the subagents' requests in flight
	turn
}

// A turn is the state of the latest run.
type turn struct {
	question *record.Question
	asked    int       // its place in the record
	start    wire.Mark // before it
	knew     string    // the digest at that point
	answered bool      // some reply to it was kept
	active   bool
	ended    Status
	verdict  Status // the last reply settles the run

	request  *record.Request // in flight
	failures int             // attempts since the last kept reply
	mended   string          // the topic of the last repair among them
	cuts     int             // replies lost to max_tokens
	stop     string          // of the last kept reply
	silent   bool            // it had no words and no calls
	prompted bool            // the model has been asked, once, to break such a silence
	calls    []*pending      // of that reply, until all have results
	hosted   int             // calls from the hosted script in progress

	tuned       bool // thinking is set for this question
	failedRound bool // and nothing has been done about it yet
	breaker     breaker

	plan       planPhase
	planText   string
	planEdited bool
	plannedAt  int  // the round in which it was agreed
	lastRound  bool // the model has been asked to stop calling tools
	told       bool // the instruction for the plan or the last round is in the history
	lifted     bool // that instruction no longer holds, and the model does not know

	overflow     bool           // a summary is due
	summary      []claude.Block // it has come, and is not yet in the history
	badSummaries int
}

type planPhase int

const (
	planNone planPhase = iota // or agreed
	planWanted
	planWritten
	planPutForward
)

// A pending is a call of the last reply.
type pending struct {
	claude.Block
	malformed bool
	approval  *record.Approval
	begun     *record.Call
	nested    []finished
	result    *record.Result
}

// A finished is a call as the model is told of it when its script is lost.
type finished struct {
	call   *record.Call
	done   bool
	failed bool
}

func (p *pending) awaitsApproval() bool {
	return p.result == nil && p.approval != nil && p.approval.State == record.Asked
}

func newState(id string, shown *redact.Redactor) *state { return &state{view: NewReplay(id, shown)} }

func (s *state) rounds() int { return s.view.result.Rounds }

func (s *state) pending(id string) *pending {
	for _, p := range s.calls {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// load applies entries that were stored.
func (s *state) load(entries []record.Entry) error {
	for _, e := range entries {
		misplaced := (e.Settings != nil) != (s.settings == nil) ||
			e.Settings == nil && e.Question == nil && s.question == nil ||
			e.Reply != nil && s.request == nil
		if e.Seq != s.seq+1 || misplaced {
			return fmt.Errorf("the record is damaged: entry %d cannot follow entry %d", e.Seq, s.seq)
		}
		s.apply(e)
		s.view.Add(e)
	}
	return nil
}

// apply takes the next entry, which view must be given too.
func (s *state) apply(e record.Entry) {
	if e.Question != nil || e.Resume != nil || e.Note != nil && s.opened == s.seq {
		s.opened = e.Seq
	}
	s.seq, s.meta = e.Seq, e.MetaAfter(s.meta)
	switch {
	case e.Settings != nil:
		s.settings = e.Settings
		s.size.begin(&e.Settings.Prefix)
	case e.Question != nil:
		s.applyQuestion(e.Question)
	case e.Resume != nil:
		if !s.active {
			s.lifted, s.told = s.lifted || s.lastRound, s.told && !s.lastRound
			s.lastRound, s.breaker, s.verdict = false, breaker{}, ""
		}
		s.active, s.ended, s.failures, s.badSummaries = true, "", 0, 0
	case e.Request != nil:
		s.request, s.failedRound = e.Request, false
		s.size.sending = e.Time
	case e.Reply != nil:
		s.applyReply(e.Reply)
	case e.Approval != nil:
		if p := s.pending(e.Approval.ID); p != nil {
			p.approval = e.Approval
		}
	case e.Call != nil:
		s.applyCall(e.Call)
	case e.Result != nil:
		s.applyResult(e.Result)
	case e.Plan != nil:
		s.planEdited, s.planText, s.plan = e.Plan.Text != s.planText, e.Plan.Text, planPutForward
		if e.Plan.State == record.Approved {
			s.plan, s.plannedAt, s.told, s.lifted = planNone, s.rounds(), false, true
		}
	case e.Note != nil:
		s.applyNote(e.Note)
	case e.End != nil:
		s.active, s.ended, s.verdict = false, Status(e.End.Status), ""
	}
}

func (s *state) applyQuestion(q *record.Question) {
	// A question that the API would not take must not spoil those after it.
	if !s.answered && (s.ended == Failed || s.ended == Refused || s.ended == MaxCost) {
		s.rewind(s.start)
		s.digest = s.knew
	}
	if s.question != nil && string(q.Format) != string(s.question.Format) {
		s.size.cached = 0
	}
	s.turn = turn{question: q, asked: s.seq, start: s.history.Mark(), knew: s.digest, active: true}
	if q.Plan {
		s.plan = planWanted
	}
	s.say(s.history.User, q.Attachments, q.Text)
}

// say adds to the user's turn, which makes any steering lapse.
func (s *state) say(add func(...claude.Block), attachments []claude.Block, text string) {
	blocks := append(slices.Clip(attachments), wire.TextBlock(text))
	add(blocks...)
	s.size.add(blocks...)
	s.told = false
}

func (s *state) rewind(to wire.Mark) {
	s.history.Rewind(to)
	s.size.forget()
	s.serverCalls, s.sinceServer, s.stop, s.tuned, s.told = nil, nil, "", false, false
}

func (s *state) applyReply(r *record.Reply) {
	compact := s.request.Compact
	s.request = nil
	if r.Discarded != "" {
		s.failures++
		switch {
		case compact && r.StopReason != "":
			s.badSummaries++
		case r.StopReason == claude.StopMaxTokens:
			s.cuts++
		}
		return
	}
	s.failures, s.mended = 0, ""
	if compact {
		s.summary, s.size.summary = r.Blocks, r.Last.Output
		return
	}
	if r.Container != "" {
		s.container = r.Container
	}
	s.answered, s.stop = true, r.StopReason
	before := s.history.Mark()
	blocks := wire.Replayable(r.Blocks)
	if len(blocks) > 0 && !s.history.EndsOnReply() {
		s.round = before
		s.replies++
	}
	s.history.Assistant(blocks)
	s.size.report(r, &s.settings.Prefix)
	for _, b := range blocks {
		switch {
		case b.Type == claude.TypeToolUse:
			s.calls = append(s.calls, &pending{Block: b, malformed: slices.Contains(r.Malformed, b.ID)})
		case b.IsServerCall():
			if len(s.serverCalls) == 0 {
				s.settled, s.sinceServer, s.hosted = before, nil, 0
			}
			s.serverCalls = append(s.serverCalls, b.ID)
		case b.IsServerResult():
			s.serverCalls = slices.DeleteFunc(s.serverCalls, func(id string) bool { return id == b.ID })
		}
	}
	if text := answerOf(blocks); s.plan == planWanted && text != "" {
		if s.planText != "" {
			s.planText += "\n\n"
		}
		s.planText += text
	}
	if s.silent = len(s.calls) == 0 && !s.paused() && answerOf(blocks) == ""; len(s.calls) == 0 {
		s.afterWords()
	}
}

// afterWords decides what follows a reply that calls nothing of ours.
func (s *state) afterWords() {
	switch {
	case s.paused():
	case s.cutOff():
		s.verdict = Truncated
	case s.lastRound:
		s.verdict = MaxRounds
	case s.silent && !s.prompted: // steer asks again
	case s.plan == planWanted:
		s.plan, s.silent = planWritten, false
	default:
		s.verdict = Done
	}
}

// cutOff reports whether the last kept reply ran out of room.
func (s *state) cutOff() bool {
	return s.stop == claude.StopMaxTokens || s.stop == claude.StopContext
}

// paused reports whether the server is to go on with its own turn.
func (s *state) paused() bool {
	return s.stop == claude.StopPause || s.stop == claude.StopCompaction || s.stop == claude.StopToolUse && len(s.serverCalls) > 0
}

func (s *state) applyCall(c *record.Call) {
	if p := s.pending(c.Parent); p != nil {
		p.nested = append(p.nested, finished{call: c})
	} else if p := s.pending(c.ID); p != nil {
		p.begun = c
	}
	if s.uses == nil {
		s.uses = map[string]int{}
	}
	s.uses[c.Tool]++
}

func (s *state) applyResult(r *record.Result) {
	if p := s.pending(r.Parent); p != nil {
		for i, n := range slices.Backward(p.nested) {
			if n.call.ID == r.ID {
				p.nested[i].done, p.nested[i].failed = true, r.IsError
				break
			}
		}
		return
	}
	if p := s.pending(r.ID); p != nil {
		p.result = r
	}
	if len(s.calls) == 0 || slices.ContainsFunc(s.calls, func(p *pending) bool { return p.result == nil }) {
		return
	}

	blocks, direct := make([]claude.Block, len(s.calls)), false
	for i, p := range s.calls {
		blocks[i] = wire.ResultBlock(p.Block, p.result.Text, p.result.Blocks, p.result.IsError)
		if p.FromCode {
			s.hosted++
		} else {
			direct = true
			s.size.addResult(p.result, &s.settings.Prefix)
		}
		if p.begun != nil && len(s.serverCalls) > 0 {
			s.sinceServer = append(s.sinceServer, finished{p.begun, true, p.result.IsError})
		}
	}
	s.history.User(blocks...)
	if direct {
		s.failedRound = s.breaker.add(s.calls) && s.plan == planNone
		if s.lastRound && s.active {
			s.verdict = MaxRounds
		}
	}
	s.calls = nil
}

func (s *state) applyNote(n *record.Note) {
	var attachments []claude.Block // of a question that the note puts again
	switch n.Topic {
	case record.TopicDepth:
		s.tuned, s.failedRound = true, false
	case record.TopicLastRound:
		s.lastRound = true
	case record.TopicSilent:
		s.silent, s.prompted = false, true
	case record.TopicStuck:
		s.breaker.warn()
	case record.TopicTools:
		s.digest = n.Digest
	case record.TopicSubagent:
		s.owed = slices.DeleteFunc(s.owed, func(o *record.Note) bool { return o.Subagent == n.Subagent })
		if n.Worst != nil {
			s.owed = append(s.owed, n)
		}
	case record.TopicUnbind:
		s.unbind, s.size.cached = true, 0
	case record.TopicStrip, record.TopicStripMedia:
		s.history.Strip(n.Topic == record.TopicStripMedia)
		s.size.forget()
		s.mended = n.Topic
	case record.TopicOwnSummary:
		s.badSummaries++
	case record.TopicContainer:
		if s.container = ""; len(s.serverCalls) > 0 {
			s.rewind(s.settled)
		}
	case record.TopicOverflow:
		s.overflow = true
	case record.TopicDropRound:
		s.rewind(s.round)
		s.round, s.replies = wire.Mark{}, s.replies-1
		if !s.answered {
			s.start, attachments = s.history.Mark(), s.question.Attachments
		}
	case record.TopicCompacted:
		s.applySummary(n)
		return
	case record.TopicGoOn:
		s.lifted = false
	}
	if n.Thinking != nil {
		if n.Model != s.model && s.model != "" {
			s.size.changeModel()
		} else if *n.Thinking != s.thinking {
			s.size.cached = 0
		}
		s.model, s.thinking = n.Model, *n.Thinking
	}
	if n.Say != "" {
		s.say(s.history.Remark, attachments, n.Say)
	}
	if n.Steer != "" {
		if n.AsUser {
			s.history.SteerAsUser(n.Steer)
		} else {
			s.history.Steer(n.Steer)
		}
		s.size.fresh += len(n.Steer) + blockOverhead
		s.told = s.told || n.Topic == record.TopicPlan || n.Topic == record.TopicLastRound
	}
	if n.Effort != "" {
		s.history.SetEffort(n.Effort)
	}
}

// applySummary starts the history afresh from the summary, then the note that says how to go on.
func (s *state) applySummary(n *record.Note) {
	if n.Thinking != nil { // messages that set the effort go with the rest
		s.thinking = *n.Thinking
	}
	s.history = wire.History{}
	s.size.begin(&s.settings.Prefix)
	if i := slices.IndexFunc(s.summary, func(b claude.Block) bool { return b.Type == claude.TypeCompaction }); i >= 0 {
		s.history.Assistant(s.summary[i : i+1])
		s.size.fresh += max(s.size.summary, len(s.summary[i].Raw)/2)
	}
	s.say(s.history.User, s.question.Attachments, n.Say)
	s.size.floor = load{bytes: s.history.Size(), images: s.size.images}
	s.summary, s.overflow, s.badSummaries, s.replies, s.stop, s.digest = nil, false, 0, 0, "", ""
	s.round, s.answered = wire.Mark{}, true
}

// inForce returns how the model thinks now, given whether it follows messages that set the effort.
func (s *state) inForce(messageEffort bool) claude.Thinking {
	t := s.thinking
	if messageEffort && t.Mode == claude.Adaptive {
		if e := s.history.Effort(); e != "" {
			t.Effort = e
		}
	}
	return t
}
