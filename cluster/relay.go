package cluster

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/reckon/reckon"
)

// A broadcast is what a worker sends to all servers at once.
type broadcast struct {
	Messages []message `json:"messages,omitempty"`
	Report   *report   `json:"report,omitempty"`
}

func (c *Cluster) send(ctx context.Context, b broadcast) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return c.channel.Send(ctx, data)
}

// A message takes an event from a worker to the servers. It may be lost, since
// clients get all that lasts from the journal.
type message struct {
	ID    string       `json:"id"`
	Place place        `json:"at"`
	Event reckon.Event `json:"e"`
}

// A place is where an event stands in its conversation: so many live events after an entry.
type place struct {
	Seq  int `json:"seq"`
	Live int `json:"n,omitempty"`
}

// next returns the place of the event that comes after p.
func (p place) next(e reckon.Event) place {
	if e.Seq > 0 {
		return place{Seq: e.Seq}
	}
	return place{p.Seq, p.Live + 1}
}

func endsRun(e reckon.Event) bool { return e.Kind == reckon.EventEnd && e.Parent == "" }

const (
	// gather is the least time between a worker's sends, each of which is a transaction.
	gather = 20 * time.Millisecond
	// maxUnsent is how many events may wait for the database. Later ones are dropped.
	maxUnsent = 20_000
)

// An outbox sends the events of all a worker's runs, and never holds one up.
type outbox struct {
	wake  chan struct{}
	close func()

	mu     sync.Mutex
	unsent []message
}

func (c *Cluster) newOutbox() *outbox {
	open, stop := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	o := &outbox{wake: make(chan struct{}, 1), close: func() { stop(); sending.Wait() }}
	sending.Go(func() {
		for failing := false; sleep(open, gather); {
			select {
			case <-o.wake:
			case <-open.Done():
				return
			}
			err := c.send(open, broadcast{Messages: o.take()})
			if err != nil && !failing && open.Err() == nil {
				c.log.Warn("live events cannot be sent; clients get whole replies from the journal", "error", err)
			}
			failing = err != nil
		}
	})
	return o
}

// publisher returns the function that takes the events of one drive.
func (o *outbox) publisher(id string) func(reckon.Event) {
	var at place
	return func(e reckon.Event) {
		if e.Seq > 0 || endsRun(e) { // a server reads the rest in the journal
			e = reckon.Event{Kind: e.Kind, Seq: e.Seq}
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		at = at.next(e)
		if len(o.unsent) < maxUnsent {
			o.unsent = append(o.unsent, message{id, at, e})
		}
		select {
		case o.wake <- struct{}{}:
		default:
		}
	}
}

func (o *outbox) take() []message {
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := o.unsent
	o.unsent = nil
	return batch
}

// Listen passes the events of all workers to publish, which is a server's
// [server.Server.Publish], until ctx ends. It reconnects as it needs to. Once a
// delta of a reply is lost, the rest of that reply's are left out.
func (c *Cluster) Listen(ctx context.Context, publish func(id string, e reckon.Event)) {
	for {
		seen := inbox{}
		err := c.channel.Listen(ctx, func(data []byte) {
			var b broadcast
			if err := json.Unmarshal(data, &b); err != nil {
				c.log.Warn("a worker's live events cannot be read", "error", err)
				return
			}
			if b.Report != nil {
				c.reports.update(b.Report, time.Now())
			}
			for _, m := range b.Messages {
				if seen.admits(m) {
					publish(m.ID, m.Event)
				}
			}
		})
		if !sleep(ctx, time.Second) {
			return
		}
		c.log.Warn("live events were cut off; clients get whole replies until they are back", "error", err)
	}
}

// An inbox has the place of the last event of each run in progress.
type inbox map[string]place

// admits reports whether a message is the next of its run, and not one that
// follows a gap or comes from a worker that has lost the run.
func (in inbox) admits(m message) bool {
	last := in[m.ID]
	if m.Place != last.next(m.Event) || m.Place.Seq < last.Seq {
		return false
	}
	in[m.ID] = m.Place
	if endsRun(m.Event) {
		delete(in, m.ID)
	}
	return true
}
