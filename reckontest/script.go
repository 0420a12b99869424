package reckontest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/recording/events"
)

// A Turn is the server's answer to one request. Its methods return changed
// copies, so a Turn can be shared.
type Turn struct {
	parts       []Part
	stop        string
	stopDetails string

	choose   func(*Request) Turn
	failure  apiError
	recorded *recorded
	expires  bool

	times  int // beyond the first; negative for ever
	header [][2]string
	pace   time.Duration
	before []Part
	placed []placed
}

type recorded struct {
	status int
	body   string
}

// A Part is a piece of a reply: a content block, or something that befalls the
// stream at that point, such as [Wait] or [Cut].
type Part struct {
	write    func(*reply, Part) error
	tokens   int
	id       string
	unclosed bool
	midway   []Part

	act   func(*delivery) bool // false if the response ends here
	fault string
}

// Reply is a turn made of the parts. Its stop reason is tool_use if it has a
// call and otherwise end_turn, unless max_tokens or the window cuts it short.
func Reply(parts ...Part) Turn { return Turn{parts: parts} }

// Say is a reply of nothing but text. For a typed answer, say its JSON: the
// script is not held to the output format of the request.
func Say(text string) Turn { return Reply(Text(text)) }

// Script answers this request and every later one with the turn that choose
// returns for it; use [Turn.Times] for fewer. Concurrent requests call choose
// concurrently. It must not change the request.
func Script(choose func(*Request) Turn) Turn { return Turn{choose: choose, times: -1} }

// Rounds is a [Script] that answers by [Request.Round], so that every question
// of every conversation gets the same turns. The last one repeats.
func Rounds(turns ...Turn) Turn {
	return Script(func(r *Request) Turn { return turns[min(r.Round, len(turns)-1)] })
}

// Replay answers with a recorded response. Server-sent events and errors go out
// as they are; a JSON message becomes a stream if the request asks for one.
// Nothing is billed. Its signatures are not this server's, so a conversation
// that goes on from it needs [Config.SkipSignatures].
func Replay(status int, body string) Turn { return Turn{recorded: &recorded{status, body}} }

// Times makes the turn answer n requests in a row.
func (t Turn) Times(n int) Turn {
	if n < 1 {
		panic("reckontest: Times needs a count of at least 1")
	}
	t.times = n - 1
	return t
}

// Stop sets the stop reason.
func (t Turn) Stop(reason string) Turn {
	t.stop = reason
	return t
}

// Refuse ends the reply with the stop reason refusal and these details. Before
// any output a refusal is free, unless its category is bio, frontier_llm or
// reasoning_extraction; its usage is reported all the same.
func (t Turn) Refuse(category, explanation string) Turn {
	t.stopDetails = fmt.Sprintf(`{"type":"refusal","category":%s,"explanation":%s}`, events.Quote(category), events.Quote(explanation))
	return t.Stop("refusal")
}

// Header sets a header of the response, such as retry-after.
func (t Turn) Header(name, value string) Turn {
	t.header = append(slices.Clip(t.header), [2]string{name, value})
	return t
}

// Text is a text block.
func Text(text string) Part {
	return Part{write: func(r *reply, _ Part) error {
		r.text(text)
		return nil
	}}
}

// Think is a signed thinking block. The summary is left out where the request's
// display hides it, and the whole block where thinking is off.
func Think(summary string) Part {
	return Part{write: func(r *reply, p Part) error {
		r.think(summary, cmp.Or(p.tokens, r.parser.tokens(summary), 1), false)
		return nil
	}}
}

// Redacted is a redacted thinking block, left out where thinking is off.
func Redacted() Part {
	return Part{write: func(r *reply, p Part) error {
		r.think("", cmp.Or(p.tokens, 50), true)
		return nil
	}}
}

// Call is a call of one of the client's tools, declared or not. An input that is
// a string or bytes is JSON text, and is streamed as it is even if it is broken;
// nil is no arguments; any other value is marshalled.
func Call(name string, input any) Part {
	return Part{write: func(r *reply, p Part) error { return r.call(p.id, name, input, `{"type":"direct"}`) }}
}

// Raw is a block given as JSON, of any type. It is accepted when it comes back.
func Raw(block string) Part {
	return Part{write: func(r *reply, _ Part) error {
		if !json.Valid([]byte(block)) {
			return fmt.Errorf("the Raw block %s is not JSON", block)
		}
		r.server.raw.Store(r.addWhole(block).digest, true)
		return nil
	}}
}

// Tokens sets how many tokens of hidden reasoning a [Think], [Redacted] or
// [Advise] is billed for. By default it is what the text counts.
func (p Part) Tokens(n int) Part {
	p.tokens = n
	return p
}

// ID sets the id of a [Call] or [CodeCall]. By default each gets a new one.
func (p Part) ID(id string) Part {
	p.id = id
	return p
}

func inputText(input any) (string, error) {
	switch input := input.(type) {
	case nil:
		return "{}", nil
	case string:
		return cmp.Or(strings.TrimSpace(input), "{}"), nil
	case []byte:
		return inputText(string(input))
	}
	text, err := json.Marshal(input)
	return string(text), err
}

// script is the queue of turns that are still to come.
type script struct {
	mu            sync.Mutex
	turns         []Turn
	interceptions []interception
}

// Add appends turns to the script.
func (s *Server) Add(turns ...Turn) {
	s.script.mu.Lock()
	defer s.script.mu.Unlock()
	s.script.turns = append(s.script.turns, turns...)
}

func (s *script) next(use bool) (Turn, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.turns) == 0 {
		return Turn{}, false
	}
	turn := s.turns[0]
	switch {
	case use && turn.times == 0:
		s.turns = s.turns[1:]
	case use && turn.times > 0:
		s.turns[0].times--
	}
	return turn, true
}

// resolve asks a Script for its turn, which keeps the Script's own settings.
func (t Turn) resolve(r *Request) (_ Turn, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the script panicked: %v\n%s", p, debug.Stack())
		}
	}()
	for t.choose != nil {
		outer := t
		t = outer.choose(r)
		t.stop, t.stopDetails = cmp.Or(t.stop, outer.stop), cmp.Or(t.stopDetails, outer.stopDetails)
		t.pace, t.header = cmp.Or(t.pace, outer.pace), slices.Concat(outer.header, t.header)
		t.before, t.placed = slices.Concat(outer.before, t.before), slices.Concat(outer.placed, t.placed)
	}
	return t, nil
}
