package cluster

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// stop asks a worker to drain, and waits for it to exit.
func stop(t *testing.T, p *process) {
	t.Helper()
	p.signal(syscall.SIGTERM)
	receive(t, "the worker to exit", p.exited)
}

// The frozen worker wakes to a whole reply that asks for an effect, but another has finished the run.
func TestFrozenWorkerIsFencedOff(t *testing.T) {
	midway, reached := mark()
	gate := make(chan struct{})
	l := newLab(t, rt.Reply(rt.Text("So."), midway, rt.Wait(gate), rt.Call("act", keyed{"stale"})), calling("act", "fresh"), echo)
	s, frozen := l.server(), l.worker("frozen", WorkerConfig{Drain: ample})
	id := s.ask("Go.")
	receive(t, "the reply", reached)
	frozen.freeze()
	l.worker("other", WorkerConfig{})
	close(gate)
	s.await(id, reckon.Done)
	before := places(s.events(id, 0))

	frozen.signal(syscall.SIGCONT)
	stop(t, frozen)
	l.wantActors("stale")
	l.wantActors("fresh", "other")
	if after := places(s.events(id, 0)); !slices.Equal(after, before) {
		t.Errorf("the run had the entries %v, and now has %v", before, after)
	}
}

func TestCancelOutlastsAFrozenWorker(t *testing.T) {
	midway, reached := mark()
	l := newLab(t, rt.Reply(rt.Text("So."), midway, rt.Stall())) // a further request would fail the test
	s, frozen := l.server(), l.worker("frozen", WorkerConfig{})
	id := s.ask("Go.")
	receive(t, "the reply", reached)
	frozen.freeze()
	s.ok("POST", "/"+id+"/cancel", nil)
	s.kill()
	l.worker("other", WorkerConfig{})
	l.server().await(id, reckon.Cancelled)
}

func TestKillDuringAnEffect(t *testing.T) {
	python := func(code string) rt.Turn { return rt.Reply(rt.Call("run_python_code", object{"code": code})) }
	l := newLab(t, python("x = 1"), calling("act", "pay"), python("print(x)"), echo)
	sandbox := must(newSandbox())
	defer sandbox.Close()
	if _, err := sandbox.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	l.role.Python = true
	l.hold("pay")
	s, killed := l.server(), l.worker("killed", WorkerConfig{})
	id := s.ask("Go.")
	eventually(t, "the effect", func() bool { return l.actors("pay") != nil })
	killed.kill()
	l.worker("other", WorkerConfig{})

	if r := s.await(id, reckon.Done); !strings.Contains(r.Answer, "new interpreter") || !strings.Contains(r.Answer, "NameError") {
		t.Errorf("after the takeover, Python said: %s", r.Answer)
	}
	l.wantActors("pay", "killed")
	if !strings.Contains(l.model.Last().Body(), "its outcome is unknown") {
		t.Error("the model was not told that the effect may have happened")
	}
}

func TestDrain(t *testing.T) {
	midway, reached := mark()
	l := newLab(t, rt.Script(func(r *rt.Request) rt.Turn {
		switch {
		case r.Question == "short" && r.Round == 0:
			return calling("act", "short")
		case r.Question == "long" && workerOf(r) == "hasty":
			return rt.Reply(rt.Text("So."), midway, rt.Stall())
		}
		return rt.Say(workerOf(r))
	}))
	s, hasty := l.server(), l.worker("hasty", WorkerConfig{Drain: 100 * time.Millisecond})
	long := s.ask("long")
	receive(t, "the reply", reached)
	stop(t, hasty)
	patient := l.worker("patient", WorkerConfig{Drain: 10 * ample, MaxLosses: 1}) // a handover is no loss
	if r := s.await(long, reckon.Done); r.Answer != "patient" {
		t.Errorf("the interrupted run was finished by %s", r.Answer)
	}

	release := l.hold("short")
	short := s.ask("short")
	eventually(t, "the effect", func() bool { return l.actors("short") != nil })
	patient.signal(syscall.SIGTERM)
	time.Sleep(beat)
	close(release)
	if r := s.await(short, reckon.Done); r.ToolErrors > 0 {
		t.Error("the drain cut a call short")
	}
	receive(t, "the worker to exit", patient.exited)
}

func TestServerDiesBeforeTheWorkflowStarts(t *testing.T) {
	l := newLab(t, rt.Say("Done."))
	l.role.DieAtStart = true
	if _, err := l.server().try("POST", "", object{"question": "Go."}); err == nil {
		t.Fatal("the server has not died")
	}
	l.role.DieAtStart = false
	l.server()
	l.worker("w", WorkerConfig{})
	eventually(t, "the run", func() bool { return count(l.role.Journal, `SELECT FROM conversations WHERE status = 'done'`) == 1 })
}

func TestRunThatKillsWorkersIsStopped(t *testing.T) {
	l := newLab(t, rt.Reply(rt.Call("crash", nil)))
	s, first := l.server(), l.worker("first", WorkerConfig{MaxLosses: 1})
	id := s.ask("Go.")
	receive(t, "the crash", first.exited)
	l.worker("second", WorkerConfig{MaxLosses: 1})
	if r := s.await(id, reckon.Failed); !strings.Contains(r.Error, "too many workers") {
		t.Errorf("got %q", r.Error)
	}
}

func TestRunGoesOnWithoutTemporal(t *testing.T) {
	l := newLab(t, calling("act", "slow"), echo)
	var temporal *process
	temporal, l.role.Temporal = startTemporal()
	defer temporal.kill()
	release := l.hold("slow")
	s := l.server()
	l.worker("w", WorkerConfig{})
	id := s.ask("Go.")
	eventually(t, "the effect", func() bool { return l.actors("slow") != nil })
	temporal.kill()
	time.Sleep(silence + beat + time.Second) // so that a heartbeat has failed for good
	close(release)
	if r := s.await(id, reckon.Done); r.Answer != "did slow" {
		t.Errorf("got %q", r.Answer)
	}
}
