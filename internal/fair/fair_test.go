package fair_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/internal/fair"
)

// work holds a slot for d, and returns how long it waited for it.
func work(ctx context.Context, q *fair.Queue, user string, d time.Duration) time.Duration {
	start := time.Now()
	release, err := q.Acquire(ctx, user, nil)
	waited := time.Since(start)
	if err == nil {
		time.Sleep(d)
		release()
	}
	return waited
}

func TestALightUserDoesNotWaitForAHeavyOne(t *testing.T) {
	for slots, want := range map[int]int{2: 1, 4: 3, 16: 14, 64: 56} {
		synctest.Test(t, func(t *testing.T) {
			q := fair.New(slots)
			var heavy sync.WaitGroup
			var atOnce atomic.Int32
			for range 100 {
				heavy.Go(func() {
					if work(t.Context(), q, "heavy", time.Minute) == 0 {
						atOnce.Add(1)
					}
				})
			}
			synctest.Wait()
			if waited := work(t.Context(), q, "light", time.Second); waited > 0 {
				t.Errorf("with %d slots the light user waited %v", slots, waited)
			}
			heavy.Wait()
			if got := int(atOnce.Load()); got != want {
				t.Errorf("of %d slots the heavy user got %d at once, want %d", slots, got, want)
			}
		})
	}
}

func TestTheOnlyUserTakesEverySlot(t *testing.T) {
	q := fair.New(16)
	for range 16 {
		if _, err := q.Acquire(t.Context(), "", func() { t.Fatal("it waited") }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestUsersTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := fair.New(1)
		first, _ := q.Acquire(t.Context(), "z", nil)
		var order []string
		var all sync.WaitGroup
		for name := range strings.FieldsSeq("a1 a2 a3 b1 b2 c1") {
			all.Go(func() {
				release, _ := q.Acquire(t.Context(), name[:1], nil)
				order = append(order, name)
				release()
			})
			synctest.Wait()
		}
		first()
		all.Wait()
		if got := strings.Join(order, " "); got != "a1 b1 c1 a2 b2 a3" {
			t.Errorf("served in the order %s", got)
		}
	})
}

func TestAWaitIsReportedAndCanBeCancelled(t *testing.T) {
	q := fair.New(1)
	release, _ := q.Acquire(t.Context(), "a", nil)
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("the user left")
	if _, err := q.Acquire(ctx, "b", func() { cancel(cause) }); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
	release()
	release() // which frees nothing more
	_, _ = q.Acquire(t.Context(), "c", func() { t.Fatal("the slot is still held") })
	ctx, cancel = context.WithCancelCause(t.Context())
	if _, err := q.Acquire(ctx, "d", func() { cancel(cause) }); err == nil {
		t.Error("one slot has become two")
	}
}

func TestSlotsAreNeitherExceededNorLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slots = 5
		q, random := fair.New(slots), rand.New(rand.NewPCG(1, 2))
		var inUse atomic.Int32
		var all sync.WaitGroup
		for range 2000 {
			user := fmt.Sprint(random.IntN(4))
			arrival, patience, length := random.IntN(300), random.IntN(20), random.IntN(4)
			all.Go(func() {
				time.Sleep(time.Duration(arrival))
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(patience))
				defer cancel()
				release, err := q.Acquire(ctx, user, nil)
				if err != nil {
					return
				}
				defer release()
				if n := inUse.Add(1); n > slots {
					t.Errorf("%d slots are in use", n)
				}
				time.Sleep(time.Duration(length))
				inUse.Add(-1)
			})
		}
		all.Wait()
		for range slots {
			_, _ = q.Acquire(t.Context(), "", func() { t.Fatal("a slot was lost") })
		}
	})
}
