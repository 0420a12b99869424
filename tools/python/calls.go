package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// Bounds on the host's memory, whatever a script sends or fails to read. The
// agent has its own, lower limits on how many calls run and how many at once.
const (
	maxCallers      = 64
	maxQueuedCalls  = 100_000
	maxQueuedInputs = 128 << 20
)

// maxWarnings bounds the warnings of a script's calls that are passed on.
const maxWarnings = 8

// A toolbox is the part of [reckon.Scope] that a script reaches tools through.
type toolbox interface {
	Tools() []reckon.Tool
	Call(ctx context.Context, name string, input json.RawMessage) (reckon.Output, error)
	CallForTable(ctx context.Context, name string, input json.RawMessage) (reckon.Output, error)
}

type request struct {
	kind  byte
	id    uint32
	name  string
	input []byte
}

func (r request) size() int64 { return int64(len(r.name) + len(r.input)) }

// A replier takes the answers to calls.
type replier interface {
	send(kind byte, id uint32, body []byte) error
	stream(kind byte, id uint32, size int64, body io.Reader) error
}

// calls makes one script's tool calls, in the order in which they came.
type calls struct {
	ctx     context.Context
	cancel  context.CancelFunc
	toolbox toolbox
	to      replier
	fail    func(error) // ends the script
	// install answers frameInstall, if it is set.
	install func(context.Context) error

	mu      sync.Mutex
	more    sync.Cond
	queue   []request
	bytes   int64 // of the requests that are queued or running
	running int   // calls that the agent has
	callers int
	idle    int
	wg      sync.WaitGroup

	attached string   // the last tool whose result had attachments
	warnings []string // for the model, of the results
}

func newCalls(ctx context.Context, toolbox toolbox, to replier, fail func(error)) *calls {
	c := &calls{toolbox: toolbox, to: to, fail: fail}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.more.L = &c.mu
	return c
}

// start queues a call. It never waits for the child, which may be waiting for it.
func (c *calls) start(f frame) error {
	c.mu.Lock()
	full := len(c.queue) >= maxQueuedCalls || c.bytes+int64(len(f.name))+f.size > maxQueuedInputs
	c.mu.Unlock()
	if full {
		return fmt.Errorf("it had more than %d tool calls, or %d MiB of their input, under way at once", maxQueuedCalls, maxQueuedInputs>>20)
	}
	input, err := io.ReadAll(f.body)
	if err != nil {
		return err
	}
	r := request{f.kind, f.id, f.name, input}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, r)
	c.bytes += r.size()
	if len(c.queue) > c.idle && c.callers < maxCallers {
		c.callers++
		c.wg.Go(c.work)
	}
	c.more.Signal()
	return nil
}

func (c *calls) work() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.ctx.Err() == nil {
		if len(c.queue) == 0 {
			c.idle++
			c.more.Wait()
			c.idle--
			continue
		}
		r := c.queue[0]
		c.queue[0], c.queue = request{}, c.queue[1:]
		c.running++
		c.mu.Unlock()
		c.answer(r)
		c.mu.Lock()
		c.bytes -= r.size()
	}
}

func (c *calls) answer(r request) {
	call := c.toolbox.Call
	switch {
	case r.kind == frameCallForTable:
		call = c.toolbox.CallForTable
	case r.kind == frameInstall && c.install != nil:
		call = func(ctx context.Context, _ string, _ json.RawMessage) (reckon.Output, error) {
			return reckon.Output{}, c.install(ctx)
		}
	}
	out, err := call(c.ctx, r.name, r.input)
	if out.Table != "" {
		defer os.Remove(out.Table)
	}
	c.mu.Lock()
	c.running--
	if len(out.Attachments) > 0 {
		c.attached = r.name
	}
	for _, note := range out.Notes {
		if len(c.warnings) < maxWarnings && !slices.Contains(c.warnings, note) && alsoForModel(out, note) {
			c.warnings = append(c.warnings, note)
		}
	}
	c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	// A failed write shows as the end of the child's frames.
	switch {
	case errors.Is(err, reckon.ErrApprovalRequired):
		_ = c.to.send(frameUnapproved, r.id, []byte(err.Error()))
	case err != nil:
		_ = c.to.send(frameError, r.id, []byte(err.Error()))
	case out.Table != "":
		if err := c.sendTable(r.id, out.Table); err != nil {
			c.fail(fmt.Errorf("the result of %s could not be passed to it: %w", r.name, err))
		}
	case out.Value != nil:
		_ = c.to.send(frameValue, r.id, out.Value)
	default:
		_ = c.to.send(frameText, r.id, []byte(out.Text))
	}
}

// alsoForModel reports whether a note for the user is in the result too. The model
// would have read it in a direct call, and a script is unlikely to print it.
func alsoForModel(out reckon.Output, note string) bool {
	return strings.Contains(out.Text, note) || slices.ContainsFunc(gjson.GetBytes(out.Value, "notes").Array(), func(n gjson.Result) bool { return n.Str == note })
}

func (c *calls) sendTable(id uint32, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return c.to.stream(frameTable, id, info.Size(), f)
}

// finish cancels the calls that are under way, waits for them and counts them.
func (c *calls) finish() int {
	c.mu.Lock()
	left := len(c.queue) + c.running
	c.cancel()
	c.more.Broadcast()
	c.mu.Unlock()
	c.wg.Wait()
	return left
}
