package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestStateStaysInItsConversation(t *testing.T) {
	a := newChat(t, Config{})
	a.box.warm()
	a.ok("x = 41; open('note', 'w').write('private')")
	b := a.other("second")
	if got := b.fails("x", "NameError"); strings.Contains(got, "new interpreter") {
		t.Errorf("a first script is told of lost state:\n%s", got)
	}
	b.fails("open('note')", "FileNotFoundError")
	b.fails(fmt.Sprintf("open('%s/note').read()", a.ok("import os; os.getcwd()").Text), "Error")
	a.is("x + 1", "42")
}

func TestResumedConversationIsToldOfItsLoss(t *testing.T) {
	c := newChat(t, Config{})
	c.turn.earlier = 3
	c.ok("x = 1", "new interpreter")
	c.is("x", "1")
	c.turn.earlier += 2 // as when another worker had the conversation meanwhile
	c.ok("x", "Not every earlier script ran")
}

func TestScriptsOfOneReplyRunInOrder(t *testing.T) {
	gate, entered := make(chan struct{}), make(chan struct{})
	c := newChat(t, Config{}, tool("wait", func(context.Context, json.RawMessage) (any, error) {
		close(entered)
		<-gate
		return nil, nil
	}))
	var wg sync.WaitGroup
	send := func(n int, code string) {
		wg.Go(func() {
			if _, err := c.box.run(t.Context(), job{caller: caller{conversation: "first", earlier: n}, toolbox: c.tools}, code); err != nil {
				t.Error(err)
			}
		})
	}
	send(0, "order = []; await wait()")
	<-entered
	for n := 5; n > 0; n-- {
		send(n, fmt.Sprintf("order.append(%d)", n))
	}
	eventually(t, "all wait", func() bool {
		c.box.pool.mu.Lock()
		defer c.box.pool.mu.Unlock()
		return len(c.box.pool.sessions["first"].waiting) == 5
	})
	close(gate)
	wg.Wait()
	c.turn.earlier = 6
	c.is("order", "[1, 2, 3, 4, 5]")
}

func TestLongestIdleMakesRoom(t *testing.T) {
	a := newChat(t, Config{MaxInterpreters: 2})
	b, c := a.other("b"), a.other("c")
	a.ok("x = 'a'")
	b.ok("x = 'b'")
	a.ok("x")
	c.ok("x = 'c'")
	a.is("x", "a")
	b.fails("x", "NameError", "new interpreter")
}

func TestBusyInterpretersAreNotTaken(t *testing.T) {
	entered := make(chan struct{})
	a := newChat(t, Config{MaxInterpreters: 1}, tool("hold", func(ctx context.Context, in json.RawMessage) (any, error) {
		close(entered)
		return hang.Run(ctx, in)
	}))
	held := make(chan error)
	go func() {
		_, err := a.send(t.Context(), "await hold()")
		held <- err
	}()
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := a.other("b").send(ctx, "1")
	contains(t, fmt.Sprint(err), "no interpreter came free")

	if err := a.box.Close(); err != nil {
		t.Error(err)
	}
	if err := <-held; !errors.Is(err, errClosed) {
		t.Errorf("the running script got %v", err)
	}
	if _, err := a.send(t.Context(), "1"); !errors.Is(err, errClosed) {
		t.Errorf("a script after Close got %v", err)
	}
}

func TestMoreConversationsThanInterpreters(t *testing.T) {
	first := newChat(t, Config{MaxInterpreters: 2}, echo)
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			first.box.warm()
			out, err := first.other(fmt.Sprint(i)).send(t.Context(), fmt.Sprintf("assert 'x' not in globals(); x = %d; await echo(a=x)", i))
			contains(t, fmt.Sprint(out.Text, err), fmt.Sprintf("{'a': %d}", i))
		})
	}
	wg.Wait()
}

func TestIdleInterpretersEnd(t *testing.T) {
	c := newChat(t, Config{IdleTimeout: 20 * time.Millisecond})
	c.ok("x = 1")
	c.box.warm()
	eventually(t, "none is left", func() bool {
		c.box.pool.mu.Lock()
		defer c.box.pool.mu.Unlock()
		c.box.spare.mu.Lock()
		defer c.box.spare.mu.Unlock()
		return len(c.box.pool.sessions) == 0 && c.box.spare.interpreter == nil
	})
	c.fails("x", "NameError", "new interpreter")
}

// begin starts a run of the chat, and returns what ends it.
func (c *chat) begin() (end func()) {
	var after []func()
	c.turn.afterRun = func(f func()) { after = append(after, f) }
	return func() {
		for _, f := range after {
			f()
		}
		c.turn.afterRun = nil
	}
}

// queued sends a script in the background, and returns once that says why it waits.
func (c *chat) queued(code, why string) (result <-chan string) {
	said, done := make(chan string, 1), make(chan string, 1)
	c.turn.progress = func(text string) { said <- text }
	go func() {
		out, err := c.send(c.t.Context(), code)
		done <- fmt.Sprint(out.Text, err)
	}()
	select {
	case text := <-said:
		contains(c.t, text, why)
	case text := <-done:
		c.t.Fatalf("the script did not wait: %s", text)
	}
	return done
}

func TestARunKeepsItsInterpreterBetweenRounds(t *testing.T) {
	a := newChat(t, Config{MaxInterpreters: 1})
	end := a.begin()
	a.ok("x = 'a'")
	result := a.other("b").queued("6 * 7", "Waiting for a Python interpreter")
	child := a.other("a's subagent")
	child.turn.subagent = true
	child.is("1", "1")
	a.is("x", "a")
	end()
	contains(t, <-result, "42")
}

func TestMemoryBoundsThePool(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is measured only on Linux")
	}
	a := newChat(t, Config{MaxInterpreters: 10, poolMemory: 150 << 20})
	end := a.begin()
	a.ok("x = b'x' * (200 << 20)")
	result := a.other("b").queued("6 * 7", "Waiting for memory")
	end()
	contains(t, <-result, "42")
	a.fails("x", "new interpreter")
}

func TestOneUsersMemoryCostsOthersNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is measured only on Linux")
	}
	idle := newChat(t, Config{MaxInterpreters: 10, poolMemory: 400 << 20})
	as := func(user, id string) *chat {
		c := idle.other(id)
		c.turn.user = user
		return c
	}
	idle.turn.user = "idle"
	idle.ok("x = 1")
	heavy := as("heavy", "large")
	end := heavy.begin()
	heavy.ok("x = b'x' * (410 << 20)")
	result := as("heavy", "second").queued("6 * 7", "Waiting for memory")
	as("light", "third").is("1", "1")
	end()
	contains(t, <-result, "42")
	idle.is("x", "1")
}

func TestALightUserPassesAHeavyOne(t *testing.T) {
	first := newChat(t, Config{MaxInterpreters: 3})
	heavy := func(id string) *chat {
		c := first.other(id)
		c.turn.user = "heavy"
		return c
	}
	var ends []func()
	for _, id := range []string{"a", "b"} {
		c := heavy(id)
		ends = append(ends, c.begin())
		c.ok("1")
	}
	result := heavy("c").queued("3", "Waiting")
	first.turn.user = "light"
	first.is("x = 1; x", "1")
	ends[0]()
	contains(t, <-result, "3")
	first.is("x", "1") // the heavy user's idle interpreter made the room, although this one is older
	ends[1]()
}

func TestDropEndsAnInterpreter(t *testing.T) {
	var c *chat
	c = newChat(t, Config{}, tool("drop", func(context.Context, json.RawMessage) (any, error) {
		c.box.Drop("first")
		return nil, nil
	}))
	folder := c.ok("import os; x = 1; os.path.dirname(os.path.realpath('data'))").Text
	if _, err := os.Stat(folder); err != nil {
		t.Fatal(err)
	}
	c.box.Drop("first")
	if _, err := os.Stat(folder); err == nil {
		t.Errorf("%s is left", folder)
	}
	c.fails("x", "NameError")
	c.fails("import time; await drop(); time.sleep(60)", "are gone")
	c.ok("1")
}
