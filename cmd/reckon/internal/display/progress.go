package display

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rerun"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// Follow shows a run as it goes, and returns its result. It gives each event to also, unless that is nil.
func (s *Screen) Follow(events iter.Seq2[reckon.Event, error], also func(reckon.Event)) (result *reckon.Result) {
	p := &progress{Screen: s, started: time.Now(), doing: "Starting"}
	s.update(func() { s.run = p })
	defer s.update(func() { s.run = nil })
	for e := range events { //nolint:errcheck // the result says what the error does
		result = e.Result
		if also != nil {
			also(e)
		}
		s.mu.Lock()
		// Deltas and nested calls come by the thousand, so they wait for the next frame.
		p.take(e)
		if len(s.queue) > 0 {
			s.draw()
		}
		s.mu.Unlock()
	}
	return result
}

// progress is the unfinished part of a run. Each thing becomes finished lines once it
// can no longer be discarded. The screen's lock guards it.
type progress struct {
	*Screen
	started   time.Time
	doing     string
	round     int
	spend     record.Spend
	rewritten int    // tokens that the last reply wrote to the cache
	announced bool   // the model and its depth have been shown
	depth     string // as the run has noted it
	plan      string // the plan that has been shown

	streaming       bool
	thinking, words strings.Builder // of the reply that streams
	last            string          // the words of a reply without calls, which may be a plan or the answer
	dropped         string          // why the last reply was discarded
	retried         string          // why the last try failed, until one succeeds
	held            string          // why the next request waits
	nextTry         time.Time       // zero while the request waits in line
	calls           []*call
	hosted          *call // code that runs in the API's container
}

func (p *progress) take(e reckon.Event) {
	if e.Parent != "" || e.Kind == reckon.EventProgress {
		p.takeInner(e)
		return
	}
	switch e.Kind {
	case reckon.EventRequest:
		p.request(e)
	case reckon.EventWait:
		p.wait(e)
	case reckon.EventThinking:
		p.doing = "Thinking"
		p.thinking.WriteString(e.Text)
	case reckon.EventText:
		p.doing = "Writing"
		p.words.WriteString(e.Text)
	case reckon.EventReply, reckon.EventDiscard:
		p.reply(e)
	case reckon.EventCall, reckon.EventOutput:
		p.follow(e)
	case reckon.EventPlan:
		p.last = ""
		if e.Topic == record.Asked && !p.quiet {
			p.plan = e.Text
			p.showPlan(e.Text)
		}
	case reckon.EventNote:
		p.remark(e)
	case reckon.EventEnd:
		p.streaming = false
		if !HasAnswer(e.Result) {
			p.showWords(p.last)
		}
	}
	if !p.streaming {
		p.calls = slices.DeleteFunc(p.calls, func(c *call) bool { return p.showCall(c, e.Kind == reckon.EventEnd) })
	}
}

// takeInner takes what happens inside a call. A script may start thousands of
// subagents, so their requests, words and ends are not shown, only their cost.
func (p *progress) takeInner(e reckon.Event) {
	switch e.Kind {
	case reckon.EventReply, reckon.EventDiscard:
		p.spend = p.spend.Add(e.Reply.Spend)
	case reckon.EventCall, reckon.EventOutput:
		p.follow(e)
	case reckon.EventProgress:
		if c := p.find(cmp.Or(e.Parent, e.Call.ID)); c != nil {
			c.progress = oneLine(e.Call.Tool + ": " + e.Text)
		}
	}
}

// show adds a block of progress.
func (p *progress) show(lines []string) {
	if !p.quiet && len(lines) > 0 {
		p.space()
		p.add(lines...)
	}
}

// wait starts a countdown. A log has had a line for each retry, and hears once of a wait in line.
func (p *progress) wait(e reckon.Event) {
	if !p.err.terminal && p.held == "" && p.retried == "" {
		p.aside("Waiting: " + e.Text)
	}
	p.held, p.nextTry = oneLine(e.Text), time.Time{}
	if e.Wait > 0 {
		p.nextTry = time.Now().Add(e.Wait)
	}
}

// status says what the run is doing now.
func (p *progress) status(width int) string {
	why, left := clip(p.held, width/3), time.Until(p.nextTry)
	switch {
	case p.held == "":
		return p.doing
	case left > 0:
		return fmt.Sprintf("%s: trying again in %.0f s", why, math.Ceil(left.Seconds()))
	}
	return why + ": waiting"
}

func (p *progress) request(e reckon.Event) {
	p.held = ""
	p.showWords(p.last)
	if p.dropped != "" { // had the run ended, its error would say this
		p.aside("Reply dropped: " + p.dropped)
	}
	p.dropped, p.last, p.streaming, p.round, p.doing = "", "", true, e.Round, "Waiting for the model"
	if e.Request.Compact {
		p.doing = "Summarising the conversation"
	}
	if !p.announced && e.Request.Model != rerun.Model {
		p.announced = true
		p.aside(e.Request.Model + " · " + cmp.Or(p.depth, e.Request.Thinking.String()))
	}
}

// costlyMiss is the size, in tokens, from which a miss of the cache is worth a
// word. Every first chart causes a small one.
const costlyMiss = 20_000

func (p *progress) remark(e reckon.Event) {
	switch e.Topic {
	case record.TopicDepth:
		p.depth = e.Text
		if p.announced {
			p.aside(e.Text)
		} else if from, to := strings.Index(e.Text, " ("), strings.LastIndex(e.Text, ")"); 0 < from && from < to && !p.verbose {
			p.depth = e.Text[:from] + e.Text[to+1:] // the reason would not fit on the first line
		}
	case record.TopicSteer: // it was shown as it was entered, which may be long before this event
	case record.TopicFiles, record.TopicCompacted:
		p.aside(e.Text)
	case record.TopicCorrection:
		if !p.verbose { // an answer that was refused should not be read as one
			p.last = ""
		}
		p.aside(e.Text)
	case record.TopicRenewal:
		if p.verbose {
			p.aside("Cache: " + e.Text)
		}
	case record.TopicCacheMiss:
		if p.verbose || p.rewritten >= costlyMiss {
			p.aside("Cache: " + e.Text)
		}
	default:
		p.space()
		p.note(e.Text)
	}
}

func (p *progress) aside(text string) { p.show(faint.each(wrap(clean(text), prose(p.width())))) }

func (p *progress) reply(e reckon.Event) {
	p.streaming, p.doing, p.spend = false, "Running tools", p.spend.Add(e.Reply.Spend)
	p.rewritten = e.Reply.Spend.Usage.CacheWrite
	p.thinking.Reset()
	p.words.Reset()
	if e.Kind == reckon.EventDiscard {
		why, _, again := strings.Cut(e.Text, "; trying again")
		p.doing, p.dropped = "Waiting", e.Text
		if again {
			why, _, _ = strings.Cut(why, ", request ")
			if why != p.retried || !p.err.terminal { // a terminal has the countdown
				p.aside(e.Text)
			}
			p.dropped, p.retried = "", why
		}
		return
	}
	p.retried = ""
	var words string
	for _, part := range e.Reply.Parts {
		if p.hosted != nil && part.Type != claude.TypeToolUse { // while it runs, nothing comes but its calls
			if !p.quiet {
				p.add(p.hosted.tallies()...)
			}
			p.hosted = nil
		}
		switch {
		case part.Type == claude.TypeText:
			words += part.Text
		case part.Type == claude.TypeThinking:
			p.show(p.thought(part.Text))
		case part.Tool != "":
			p.showWords(words)
			words = ""
			if part.Type != claude.TypeToolUse { // the server runs it
				c := &call{Call: reckon.Call{Tool: part.Tool, Input: []byte(part.Text)}}
				p.show(c.opening(cyan.of("●"), p.width(), p.verbose))
				if part.Tool == "code_execution" {
					p.hosted = c
				}
			}
		}
	}
	p.last = words
}

func (p *progress) thought(text string) []string {
	width := inset(prose(p.width()), 2)
	var lines []string
	if p.verbose {
		lines = wrap(clean(strings.TrimSpace(text)), width)
	} else {
		lines = wrap(clip(oneLine(text), 4*width), width)
		if len(lines) > 2 {
			lines = []string{lines[0], clip(lines[1]+" "+lines[2]+" …", width)}
		}
	}
	if lines[0] == "" {
		return nil
	}
	return faint.each(hang("∴ ", "  ", italic.each(lines)))
}

func (p *progress) showWords(text string) {
	if strings.TrimSpace(text) != "" {
		p.show(p.render(text))
	}
}

// render returns Markdown as lines for standard error.
func (s *Screen) render(text string) []string {
	if !s.err.terminal {
		return strings.Split(clean(strings.TrimSpace(text)), "\n")
	}
	return markdown(text, s.width())
}

func (s *Screen) showPlan(plan string) {
	s.space()
	s.add(bold.of("Plan"))
	s.space()
	s.add(s.render(plan)...)
}

func (p *progress) find(id string) *call {
	if i := slices.IndexFunc(p.calls, func(c *call) bool { return c.ID == id }); i >= 0 {
		return p.calls[i]
	}
	return nil
}

// follow keeps up with a call. Those that a script makes are only counted, under the script.
func (p *progress) follow(e reckon.Event) {
	if script := cmp.Or(p.find(e.Parent), p.hosted); script != nil {
		if e.Kind == reckon.EventOutput {
			script.progress = ""
			script.count(e.Call)
			for _, note := range e.Call.Notes {
				p.note(note)
			}
		}
		return
	}
	c := p.find(e.Call.ID)
	if c == nil {
		c = &call{}
		p.calls = append(p.calls, c)
	}
	c.Call, c.done = *e.Call, e.Kind == reckon.EventOutput
}

// showCall reports whether it has shown the last of a call. A terminal gets a
// call whole, when it is done; a log also hears of its start.
func (p *progress) showCall(c *call, runEnded bool) bool {
	width := p.width()
	if !p.err.terminal && !c.announced {
		c.announced = true
		p.show(c.opening("●", width, p.verbose))
	}
	if !c.done && !runEnded {
		return false
	}
	var lines []string
	if !c.announced {
		lines = c.opening(c.mark(), width, p.verbose)
	}
	p.show(append(lines, c.closing(width, p.verbose)...))
	for _, note := range c.Notes {
		p.note(note)
	}
	return true
}

// live returns the lines of what is in progress.
func (p *progress) live(width int) []string {
	rows := 3
	if p.verbose {
		rows = 100 // as many as fit
	}
	var lines []string
	if p.thinking.Len() > 0 {
		thought := last(wrap(clean(recent(&p.thinking)), inset(prose(width), 2)), rows)
		lines = append(faint.each(hang("∴ ", "  ", italic.each(thought))), "")
	}
	if p.words.Len() > 0 {
		lines = append(append(lines, last(markdown(recent(&p.words), width), max(rows, 12))...), "")
	}
	for _, c := range p.calls {
		lines = append(lines, c.running(width, len(p.calls) == 1)...)
	}
	if len(p.calls) > 0 {
		lines = append(lines, "")
	}
	facts := []string{fmt.Sprint("round ", max(p.round, 1)), fmt.Sprintf("%.0f s", time.Since(p.started).Seconds())}
	if !p.spend.Unpriced && p.spend.USD > 0 {
		facts = append(facts, spell.Cost(p.spend.USD, p.spend.Estimated))
	}
	if p.input.watching() {
		facts = append(facts, "Ctrl-O folds")
	}
	lines = append(lines, spinner()+" "+p.status(width)+faint.of(" · "+strings.Join(facts, " · ")))
	if typed := p.input.unsent(); typed != "" {
		hint := "  Enter sends this to the model. Ctrl-U clears it."
		if typed[0] == '/' {
			hint = "  A command waits for the end of the run."
		}
		lines = append(append(lines, last(echo(questionPrompt, typed, width), 3)...), faint.of(hint))
	}
	return lines
}

// recent returns the end of a growing text. It lets go of the start in large
// steps, so that lines keep their breaks from one frame to the next.
func recent(growing *strings.Builder) string {
	const step = 4096
	text := growing.String()
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)/step-1, 0)*step:], ""))
}
