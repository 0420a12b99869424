// Package safely runs an application's code, which may panic or never return.
package safely

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"
)

// An Outcome is what a function returned.
type Outcome[T any] struct {
	Value T
	Err   error
}

// A Panic is the error of a function that panicked.
type Panic struct {
	What  string
	Value any
}

func (p *Panic) Error() string { return fmt.Sprintf("%s crashed (%v)", p.What, p.Value) }

// Go runs f in the background, and always delivers an outcome. A panic becomes
// a [*Panic] that names what, and its stack goes to the default logger, as in
// net/http. The value is not logged, since it may hold a secret.
func Go[T any](what string, f func() (T, error)) <-chan Outcome[T] {
	done := make(chan Outcome[T], 1)
	go func() {
		var o Outcome[T]
		returned := false
		defer func() {
			if p := recover(); p != nil {
				slog.Error("reckon: "+what+" panicked", "stack", string(debug.Stack()))
				o.Err = &Panic{what, p}
			} else if !returned {
				o.Err = errors.New(what + " ended its goroutine without returning")
			}
			done <- o
		}()
		o.Value, o.Err = f()
		returned = true
	}()
	return done
}

// Await is [Go] with the wait for the outcome, which it gives up when ctx ends.
func Await[T any](ctx context.Context, what string, f func() (T, error)) (value T, err error) {
	select {
	case o := <-Go(what, f):
		return o.Value, o.Err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// Do is [Await] for a function that returns only an error.
func Do(ctx context.Context, what string, f func() error) error {
	_, err := Await(ctx, what, func() (struct{}, error) { return struct{}{}, f() })
	return err
}

// grace is how long [Finish] goes on after a cancel.
const grace = 40 * time.Millisecond

// Finish is [Await] for a step without which work would be lost, such as a hook
// that a result must pass to be recorded. A quick f is not cut short by a cancel.
func Finish[T any](ctx context.Context, what string, f func(context.Context) (T, error)) (T, error) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	value, err := Await(later, what, func() (T, error) { return f(later) })
	if err != nil && later.Err() != nil {
		err = ctx.Err()
	}
	return value, err
}

// Reword returns an error that says text, and wraps cause.
func Reword(text string, cause error) error { return &reworded{text, cause} }

type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }
