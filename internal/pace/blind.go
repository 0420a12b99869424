package pace

import "time"

// blind paces requests to a server that refuses some, but does not say what its
// limits are. Its bucket is empty at each refusal, so what it has answered
// between two refusals is what it allows in that time.
type blind struct {
	rate     float64   // requests a second; 0 for no limit
	last     time.Time // when the latest request left
	refused  time.Time // when the latest refusal came
	answered int       // requests since that refusal
	crowded  bool      // others were refused along with it
}

// blindMemory is how long a rate holds after the last refusal or request.
const blindMemory = time.Minute

func (b *blind) delay(now time.Time) time.Duration {
	if b.rate == 0 {
		return 0
	}
	return max(b.last.Add(time.Duration(float64(time.Second)/b.rate)).Sub(now), 0)
}

func (b *blind) take(now time.Time) {
	if now.Sub(b.last) > blindMemory {
		b.rate = 0
	}
	b.last = now
}

func (b *blind) succeed(waiting bool) {
	b.answered++
	if waiting {
		b.rate *= 1.005
	}
}

// refuse takes the refusal of a request that left at sent. Only a line of requests shows how much
// the server takes. That line is empty for a moment when all that were refused have just left again.
func (b *blind) refuse(sent time.Time, waiting bool) {
	now := time.Now()
	if !sent.After(b.refused) {
		b.crowded = true
		return
	}
	if took := now.Sub(b.refused); (waiting || b.crowded) && took < blindMemory && b.answered > 0 {
		b.rate = max(float64(b.answered)/took.Seconds(), 0.8*b.rate)
	}
	b.refused, b.answered, b.crowded = now, 0, false
}
