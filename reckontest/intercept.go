package reckontest

import (
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/claude"
)

// An interception answers some requests ahead of the script.
type interception struct {
	match func(*Request) bool
	turn  Turn
}

// Intercept answers every request that match accepts with the turn. Such a
// request uses up no turn of the script. Where several match, the first added
// wins. Concurrent requests call match concurrently.
func (s *Server) Intercept(match func(*Request) bool, turn Turn) {
	s.script.mu.Lock()
	defer s.script.mu.Unlock()
	s.script.interceptions = append(s.script.interceptions, interception{match, turn})
}

// Overload answers a model's requests with status 529 for so long from now, by
// the server's clock. An empty model stands for all of them.
func (s *Server) Overload(model string, length time.Duration) {
	end := s.Now().Add(length)
	s.Intercept(func(r *Request) bool { return s.asks(r, model) && r.Time.Before(end) }, Fail(statusOverloaded, ""))
}

// Decline has a model refuse, before any output, each request in which some
// message holds the text. So, as with the API, a conversation is refused for as
// long as it keeps the declined turn. An empty model stands for all of them.
func (s *Server) Decline(model, text, category string) {
	holds := func(m *Message) bool {
		return slices.ContainsFunc(m.Blocks, func(b Block) bool { return strings.Contains(b.Text, text) })
	}
	s.Intercept(func(r *Request) bool { return s.asks(r, model) && slices.ContainsFunc(r.Messages, holds) },
		Reply().Refuse(category, "This request was declined."))
}

// asks reports whether a request is for a model, under any of its ids.
func (s *Server) asks(r *Request, model string) bool {
	m, known := claude.Lookup(model, s.config.Models...)
	return model == "" || known && m.ID == r.model.ID
}

func (s *script) intercept(r *Request) (Turn, bool) {
	s.mu.Lock()
	all := s.interceptions
	s.mu.Unlock()
	for _, i := range all {
		if i.match(r) {
			return i.turn, true
		}
	}
	return Turn{}, false
}
