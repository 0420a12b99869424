package reckontest

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/reckon/reckon/internal/recording/events"
)

// Fail answers with an HTTP error in the API's shape. The error's type follows
// from the status, as does the message if it is empty.
func Fail(status int, message string) Turn {
	return Turn{failure: apiError{status: status, message: message}}
}

// ErrorCode sets error.details.error_code of a [Fail], and the paths of the
// blocks at fault, such as messages.0.content.1.
func (t Turn) ErrorCode(code string, paths ...string) Turn {
	t.failure.code, t.failure.details = code, pathsMember(paths)
	return t
}

// RetryAfter sets retry-after, or retry-after-ms if d is not whole seconds.
func (t Turn) RetryAfter(d time.Duration) Turn {
	if d%time.Second == 0 {
		return t.Header("Retry-After", strconv.Itoa(int(d.Seconds())))
	}
	return t.Header("Retry-After-Ms", strconv.FormatInt(d.Milliseconds(), 10))
}

// Pace makes the stream pause for d before each event.
func (t Turn) Pace(d time.Duration) Turn {
	t.pace = d
	return t
}

// Before makes something, such as [Sleep] or [Cut], happen before the response's
// headers. Nothing is billed or cached until it has passed.
func (t Turn) Before(what Part) Turn {
	t.before = append(slices.Clip(t.before), what.happening())
	return t
}

// At makes something happen after that many events of the stream, or with a
// negative count, that many before its end. Too large a count means just before
// the last event.
func (t Turn) At(count int, what Part) Turn {
	t.placed = append(slices.Clip(t.placed), placed{count, what.happening()})
	return t
}

// Midway makes something happen in the middle of this block.
func (p Part) Midway(what Part) Part {
	p.midway = append(slices.Clip(p.midway), what.happening())
	return p
}

// Unclosed leaves out this block's content_block_stop.
func (p Part) Unclosed() Part {
	p.unclosed = true
	return p
}

func (p Part) happening() Part {
	if p.act == nil {
		panic("reckontest: Before, At and Midway take a pause or a fault, not a content block")
	}
	return p
}

// placed is something that happens before the event of that index.
type placed struct {
	at   int
	what Part
}

// Wait holds the stream until it receives from the gate, or the gate is closed.
// The client has all that came before.
func Wait(gate <-chan struct{}) Part {
	return Part{act: func(d *delivery) bool { return await(d, gate) }}
}

// Do calls f once all that came before has been sent.
func Do(f func()) Part {
	return Part{act: func(*delivery) bool {
		f()
		return true
	}}
}

// Sleep sends nothing for a while.
func Sleep(length time.Duration) Part {
	return Part{act: func(d *delivery) bool { return await(d, time.After(length)) }}
}

// Pings sends nothing but count pings, each after a pause. With a negative
// count it goes on until the client leaves.
func Pings(count int, pause time.Duration) Part {
	return Part{act: func(d *delivery) bool {
		for left := count; left != 0; left-- {
			if !await(d, time.After(pause)) {
				return false
			}
			d.write(events.Ping)
			d.flush()
		}
		return true
	}}
}

// Stall sends nothing more, and keeps the connection until the client leaves.
func Stall() Part { return Part{fault: "stall", act: Wait(nil).act} }

// Cut drops the connection.
func Cut() Part { return Part{fault: "cut", act: func(d *delivery) bool { return d.abort() }} }

// End ends the response cleanly, though the message is not complete.
func End() Part { return Part{fault: "early end", act: func(*delivery) bool { return false }} }

// ErrorEvent ends the stream with an error event, of the type that goes with the
// status: 529 gives overloaded_error.
func ErrorEvent(status int, message string) Part {
	return Part{fault: "error event", act: func(d *delivery) bool {
		e := &apiError{status: status, message: message}
		if !d.streaming {
			return d.fail(e)
		}
		d.write(events.Frame("error", e.member()))
		return false
	}}
}

// Malformed sends an event whose data is not JSON, and goes on.
func Malformed() Part {
	p := Send("event: content_block_delta\ndata: {\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"type\":\"te\n\n")
	p.fault = "malformed event"
	return p
}

// Send puts bytes into the stream as they are, such as an event of a new type.
func Send(wire string) Part {
	return Part{act: func(d *delivery) bool {
		d.write(wire)
		return true
	}}
}

func await[T any](d *delivery, c <-chan T) bool {
	select {
	case <-c:
		return true
	case <-d.http.Context().Done():
	case <-d.server.closing.Done():
	}
	return d.abort()
}

// random returns the nth source of randomness of the seed.
func (c Config) random(n uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(digest(c.Seed).with(digest(n))), n))
}

// spoil adds to a turn one of the faults that a retry can fix.
func spoil(t Turn, random *rand.Rand, stream bool) Turn {
	if statuses := []int{http.StatusTooManyRequests, http.StatusInternalServerError, statusOverloaded}; !stream || random.IntN(2) == 0 {
		return Fail(statuses[random.IntN(len(statuses))], "").RetryAfter(time.Millisecond)
	}
	at, fault := 1+random.IntN(24), []Part{Cut(), End(), ErrorEvent(statusOverloaded, "")}[random.IntN(3)]
	if fault.fault == End().fault {
		at = -2 - at%4 // before the stop reason, after which a reply is whole
	}
	return t.At(at, fault)
}
