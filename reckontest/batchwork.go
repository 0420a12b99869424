package reckontest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/reckon/reckon/internal/recording/events"
)

// Expire is the turn for a request of a batch that is never run: its result is expired.
func Expire() Turn { return Turn{expires: true} }

// settle runs the requests of a batch that are due. They are spread evenly over
// [Config.BatchTime], and those that the batch's end overtakes are not run.
func (s *Server) settle(b *batch, now time.Time) {
	total, deadline := len(b.waiting)+len(b.results), b.created.Add(batchLife)
	for len(b.waiting) > 0 {
		item := b.waiting[0]
		due := b.created.Add(time.Duration(float64(s.config.BatchTime) * float64(len(b.results)+1) / float64(total)))
		var kind, members string
		switch {
		case due.After(deadline) && !now.Before(deadline):
			kind, due = "expired", deadline
		case due.After(now):
			return
		default:
			kind, members = s.runBatched(b, item, due)
		}
		b.counts[kind]++
		b.results = append(b.results, fmt.Sprintf(`{"custom_id":%s,"result":{"type":%q%s}}`+"\n", item.Get("custom_id").Raw, kind, members))
		b.waiting = b.waiting[1:]
		if len(b.waiting) == 0 {
			b.waiting, b.ended = nil, due
		}
	}
}

// runBatched answers one request of a batch, and logs it as a request of its own.
// It returns the type of the result, and the result's other members.
func (s *Server) runBatched(b *batch, item gjson.Result, at time.Time) (kind, members string) {
	x := &exchange{serial: s.ledger.serial.Add(1), Request: &Request{
		Path: "/v1/messages", Header: b.sender.Header, Betas: b.sender.Betas, Time: at, Status: http.StatusOK,
		Batch: b.id, CustomID: strings.Clone(item.Get("custom_id").Str),
	}}
	defer s.ledger.record(x)
	x.cold = s.config.random(^x.serial).Float64() >= cmp.Or(s.config.BatchHitRate, 0.8)

	message, err := s.answerBatched(x, item.Get("params").Raw)
	switch {
	case err != nil:
		return "errored", `,"error":` + s.reject(x, err).body(x)
	case message == "":
		x.Fault = "expired"
		return "expired", ""
	}
	return "succeeded", `,"message":` + string(pretty.Ugly([]byte(message)))
}

// answerBatched returns the message for a request of a batch, or "" if the request expires.
func (s *Server) answerBatched(x *exchange, params string) (string, error) {
	if err := s.check(x, params); err != nil {
		return "", err
	}
	turn, err := s.choose(x)
	switch {
	case err != nil || turn.expires:
		return "", err
	case turn.failure.status != 0:
		return "", unforeseen(&turn.failure)
	case turn.recorded != nil:
		return "", fmt.Errorf("request %s of a batch cannot have a Replay", events.Quote(x.CustomID))
	}
	r, err := s.compose(x, turn)
	if err != nil {
		return "", err
	}
	r.bill(len(r.blocks), true)
	return r.message(), nil
}

// checkBatched refuses what a request of a batch cannot have.
func checkBatched(r *Request) error {
	if r.Batch == "" {
		return nil
	}
	for _, field := range []string{"speed", "thread", "fallbacks"} {
		if present(r.get(field)) {
			return invalid("%s: not supported in a batch", field)
		}
	}
	switch {
	case r.Stream:
		return invalid("stream: not supported in a batch")
	case r.MaxTokens == 0:
		return invalid("max_tokens: must be at least 1 in a batch")
	}
	return nil
}
