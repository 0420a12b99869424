package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A draining transport holds back the end of its input until every request has
// its answer. The SDK would drop them, and with that all that a pipe brings.
type draining struct {
	sdk.Connection
	streams sdk.Transport
	order   *order
	open    atomic.Int64 // requests without an answer
	ids     sync.Map     // theirs
	news    chan struct{}
	closed  atomic.Bool
}

func drain(in io.Reader, out io.Writer, order *order) *draining {
	streams := &sdk.IOTransport{Reader: io.NopCloser(in), Writer: keptOpen{out}, MaxLineLength: largestMessage}
	return &draining{streams: streams, order: order, news: make(chan struct{}, 1)}
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

func (d *draining) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	d.Connection, err = d.streams.Connect(ctx)
	return d, err
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	// A subscription is a request that stays open for good.
	if r, ok := message.(*jsonrpc.Request); ok && r.IsCall() && r.Method != "subscriptions/listen" {
		if _, repeated := d.ids.LoadOrStore(r.ID, nil); !repeated { // the SDK would not answer that
			d.open.Add(1)
			d.order.arrived(r)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("reading from the MCP client: %w", err)
	}
	for err != nil && d.open.Load() > 0 && !d.closed.Load() {
		<-d.news
	}
	return message, err
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) error {
	if r, ok := message.(*jsonrpc.Response); ok {
		d.order.answered(r.ID)
		if _, counted := d.ids.LoadAndDelete(r.ID); counted {
			defer d.wake()
			defer d.open.Add(-1)
		}
	}
	return d.Connection.Write(ctx, message)
}

func (d *draining) Close() error {
	d.closed.Store(true)
	d.wake()
	return d.Connection.Close()
}

func (d *draining) wake() {
	select {
	case d.news <- struct{}{}:
	default:
	}
}
