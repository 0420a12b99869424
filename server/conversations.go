package server

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon/journal"
)

// A conversationList is a page of a user's conversations.
type conversationList struct {
	Conversations []journal.Listing `json:"conversations"`
	Next          string            `json:"next,omitempty" jsonschema:"gets the next page as before; absent on the last, and in a search"`
}

func (s *Server) conversations(c *call) error {
	limit, err := number("limit", c.FormValue("limit"), 50, 1, 200)
	if err != nil {
		return err
	}
	var page conversationList
	if q := c.FormValue("q"); utf8.RuneCountInString(q) > journal.MaxTitle {
		return refuse(http.StatusBadRequest, "a search has at most %d characters", journal.MaxTitle)
	} else if q != "" {
		if page.Conversations, err = c.store.Search(c.Context(), q, limit); err != nil {
			return err
		}
		return c.reply(page)
	}
	before := c.FormValue("before")
	listed, err := c.store.Listings(c.Context(), before, limit+1)
	if errors.Is(err, journal.ErrBadCursor) {
		return errBadCursor
	} else if err != nil {
		return err
	}
	page.Conversations = listed[:min(limit, len(listed))]
	if len(listed) > limit {
		page.Next = listed[limit-1].Cursor()
	}
	if before == "" {
		pinned, err := c.store.Pinned(c.Context())
		if err != nil {
			return err
		}
		page.Conversations = slices.Insert(page.Conversations, 0, pinned...)
	}
	return c.reply(page)
}

func (s *Server) conversation(c *call) error {
	l, err := c.store.Listing(c.Context(), c.id)
	if err != nil {
		return err
	}
	return c.reply(l)
}

func (s *Server) arrange(c *call) error {
	a, err := bodyOf(c, decodeArrangement)
	if err != nil {
		return err
	}
	if a.Title != nil && (strings.TrimSpace(*a.Title) == "" || utf8.RuneCountInString(*a.Title) > journal.MaxTitle) {
		return refuse(http.StatusBadRequest, "a title has 1 to %d characters", journal.MaxTitle)
	}
	if a.Title != nil {
		*a.Title = s.runner.reword(*a.Title)
	}
	l, err := c.store.Arrange(c.Context(), c.id, a)
	if err != nil {
		return err
	}
	return c.reply(l)
}

// deleteConversation first stops a run that is going on.
func (s *Server) deleteConversation(c *call) error {
	if err := s.stop(c); err != nil {
		return err
	}
	if err := whileBusy(c.Context(), func() error { return c.store.Delete(c.Context(), c.id) }); err != nil {
		return err
	}
	s.runner.workspaces.clear(c.id)
	s.wake(c.id)
	return c.reply(struct{}{})
}

// followLink makes a call one about the conversation whose link is in its path.
func (s *Server) followLink(c *call) error {
	l, err := s.runner.store.Linked(c.Context(), c.link)
	if err != nil {
		return err
	}
	c.id, c.store = l.ID, s.runner.store.For(l.Owner)
	return nil
}

// checkLink returns an error if the call came by a link that has since been withdrawn.
func (c *call) checkLink() (err error) {
	if c.link != "" {
		_, err = c.store.Linked(c.Context(), c.link)
	}
	return err
}

// expire deletes the conversations that are older than the server keeps them.
func (s *Server) expire() {
	for tick := time.Tick(min(max(s.cfg.Keep/10, time.Second), time.Hour)); ; {
		n, err := s.runner.store.DeleteAskedBefore(s.draining, s.runner.cfg.Agent.Now().Add(-s.cfg.Keep))
		if err == nil && n > 0 {
			s.cfg.Log.Info("old conversations were deleted", "count", n)
		} else if err != nil && s.draining.Err() == nil {
			s.cfg.Log.Error("old conversations cannot be deleted yet", "error", err)
		}
		select {
		case <-tick:
		case <-s.draining.Done():
			return
		}
	}
}
