package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	// listingLife is how long a list of tools that can change is believed, since not every transport tells of a change.
	listingLife = time.Minute
	// relistWait is how long a request to the model waits for a new list. A busy server's list serves the next one.
	relistWait = 2 * time.Second
)

// A listing is the tools that a server offers, as last seen.
type listing struct {
	mu          sync.Mutex
	definitions []gjson.Result
	version     int // counts the changes
	read        time.Time
	stale       bool
	awaited     context.Context // ends when the last reading does, or has taken too long
	reading     bool
}

func (t *listing) invalidate() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stale = true
}

func (t *listing) current() ([]gjson.Result, int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.definitions, t.version
}

// A lister asks for one page of a list.
type lister func(ctx context.Context, s *sdk.ClientSession, cursor string) error

func listTools(ctx context.Context, s *sdk.ClientSession, cursor string) error {
	_, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
	return err
}

// pages returns the items under key on every page of a list. A server that lacks the list has none.
func pages(ctx context.Context, request func(context.Context, sender) (gjson.Result, error), key string, list lister) (items []gjson.Result, err error) {
	for cursor, seen := "", map[string]bool{}; !seen[cursor]; {
		seen[cursor] = true
		page, err := request(ctx, func(ctx context.Context, s *sdk.ClientSession) error { return list(ctx, s, cursor) })
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		items, cursor = append(items, page.Get(key).Array()...), page.Get("nextCursor").Str
	}
	return items, nil
}

// start connects to the server, and reads its first list.
func (l *link) start(ctx context.Context) error {
	return l.withLogin(ctx, func() error {
		ctx, cancel := l.startTimeout(ctx)
		defer cancel()
		definitions, err := pages(ctx, l.request, "tools", listTools)
		l.listing.mu.Lock()
		defer l.listing.mu.Unlock()
		l.listing.definitions, l.listing.read = definitions, time.Now()
		return err
	})
}

// relist begins to read the server's tools again if they may have changed, and
// returns a channel to wait on for that, or nil. It starts no server, and a
// failure leaves the list as it was.
func (l *link) relist() <-chan struct{} {
	t, s := &l.listing, l.session.Load()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reading && s.life.Err() == nil && (t.stale || s.toolsChange() && time.Since(t.read) > listingLife) {
		var done context.CancelFunc
		t.awaited, done = context.WithTimeout(s.life, relistWait)
		t.reading, t.stale, t.read = true, false, time.Now()
		go func() {
			defer done()
			ctx, cancel := l.startTimeout(s.life)
			defer cancel()
			definitions, err := pages(ctx, s.exchange, "tools", listTools)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.reading = false
			if err == nil && !slices.EqualFunc(definitions, t.definitions, func(a, b gjson.Result) bool { return a.Raw == b.Raw }) {
				t.definitions, t.version = definitions, t.version+1
			}
		}()
	}
	if t.awaited == nil {
		return nil
	}
	return t.awaited.Done()
}
