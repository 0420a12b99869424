package mcp

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// An order has a client's scripts run as they were sent, since each may use the
// variables of the last. The SDK starts requests at once, in any order.
type order struct {
	scripts map[string]bool // the tools that run code

	mu     sync.Mutex
	last   chan struct{}
	places map[jsonrpc.ID]place
	ids    map[*sdk.RequestExtra]jsonrpc.ID // a handler knows its request only by that
}

// A place's channels are closed when the script before it, and its own, have been answered.
type place struct {
	extra       *sdk.RequestExtra
	before, own chan struct{}
}

func newOrder() *order {
	o := &order{scripts: map[string]bool{}, last: make(chan struct{}), places: map[jsonrpc.ID]place{}, ids: map[*sdk.RequestExtra]jsonrpc.ID{}}
	close(o.last)
	return o
}

// arrived gives a request its place, if it is a script.
func (o *order) arrived(r *jsonrpc.Request) {
	if r.Method != "tools/call" || !o.scripts[gjson.GetBytes(r.Params, "name").Str] {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	t := place{new(sdk.RequestExtra), o.last, make(chan struct{})}
	r.Extra, o.last, o.places[r.ID], o.ids[t.extra] = t.extra, t.own, t, r.ID
}

// wait returns when a call is next, or ctx has ended.
func (o *order) wait(ctx context.Context, r *sdk.CallToolRequest) {
	o.mu.Lock()
	t, queued := o.places[o.ids[r.Extra]]
	o.mu.Unlock()
	if queued {
		select {
		case <-t.before:
		case <-ctx.Done():
		}
	}
}

func (o *order) answered(id jsonrpc.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t, queued := o.places[id]; queued {
		close(t.own)
		delete(o.places, id)
		delete(o.ids, t.extra)
	}
}
