package cluster

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/reckon/reckon"
)

// sent returns the messages of a drive that makes a request and streams so many deltas.
func sent(request, deltas int) []message {
	o := new(outbox)
	publish := o.publisher("id")
	publish(reckon.Event{Kind: reckon.EventRequest, Seq: request})
	for i := range deltas {
		publish(reckon.Event{Kind: reckon.EventText, Text: fmt.Sprint(request, ".", i)})
	}
	return o.take()
}

// Whatever is lost, and however a worker that lost the run chimes in, a reply's deltas have no gap and no stranger.
func TestInboxPassesOnlyTheStartOfAReply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stale, fresh := sent(3, 8), sent(6, 8)
		var got, want []string
		in, whole := inbox{}, true
		in.admits(fresh[0])
		for _, m := range fresh[1:] {
			for len(stale) > 0 && rapid.Bool().Draw(t, "stale") {
				if in.admits(stale[0]) {
					t.Fatalf("passed %+v", stale[0])
				}
				stale = stale[1:]
			}
			if rapid.IntRange(0, 7).Draw(t, "fate") == 7 {
				whole = false
				continue
			}
			if whole {
				want = append(want, m.Event.Text)
			}
			if in.admits(m) {
				got = append(got, m.Event.Text)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if !in.admits(message{"id", place{Seq: 7}, reckon.Event{Kind: reckon.EventEnd, Seq: 7}}) || len(in) > 0 {
			t.Fatalf("after the end, the inbox has %v", in)
		}
	})
}

func TestOutboxIsBounded(t *testing.T) {
	if n := len(sent(1, 2*maxUnsent)); n != maxUnsent {
		t.Errorf("%d events wait", n)
	}
}
