package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/internal/scrub"
)

// Options tune a [Client]. Every zero value is a good default.
type Options struct {
	// StartTimeout is how long a server has to start and list its tools. The
	// default is a minute, since some download themselves first.
	StartTimeout time.Duration
	// PingTimeout is how long a server has to show life once a call has been
	// given up, before it counts as hung. The default is 5 seconds.
	PingTimeout time.Duration
	// Log gets what the programs print beside the protocol, without their
	// credentials. Without it only the last lines are kept, to explain a failure.
	Log io.Writer
	// Transport sends the requests for servers that have a URL.
	Transport http.RoundTripper

	// Adjust, if set, may change each tool, also one that a server adds later: its timeout, say, or its need of approval.
	Adjust func(*reckon.Tool)
	// OpenBrowser, if set, shows the user a server's login page when the server
	// asks for a login, and returns at once. Without it such a server works only
	// if an earlier login is in TokenDir; otherwise the error is [ErrLoginRequired].
	OpenBrowser func(server, url string) error
	// TokenDir is where logins are kept and refreshed, in files that only their
	// owner can read. The default is reckon/mcp in [os.UserConfigDir].
	TokenDir string
	// Ask, if set, puts a server's question to the user, and returns the fields
	// of the answer, or an error to decline. [reckon.ScopeOf] tells which
	// conversation asks, and the call's timeout stands still meanwhile. It may be
	// called concurrently. Without it, servers are told that nobody can be asked.
	Ask func(context.Context, Question) (map[string]any, error)
}

// A Client is the connection to a set of servers. It is safe for concurrent
// use, and any number of agents may share its tools.
type Client struct {
	links       []*link
	credentials []string
	adjust      func(*reckon.Tool)

	mu       sync.Mutex
	tools    []reckon.Tool
	warnings []string
	versions int // the sum of those of the listings from which the tools were made
}

// Connect starts the servers, all at once, and lists their tools. It fails,
// leaving nothing running, if any server does. The servers outlive ctx: they
// run until [Client.Close]. Options may be nil.
func Connect(ctx context.Context, config Config, options *Options) (*Client, error) {
	opts := *cmp.Or(options, &Options{})
	opts.StartTimeout, opts.PingTimeout = cmp.Or(opts.StartTimeout, time.Minute), cmp.Or(opts.PingTimeout, 5*time.Second)
	if opts.Log != nil {
		opts.Log = &lockedWriter{w: opts.Log}
	}
	c := &Client{adjust: opts.Adjust}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		server := config[name]
		if err := server.check(); err != nil {
			return nil, fmt.Errorf("MCP server %s: %w", name, err)
		}
		c.links = append(c.links, newLink(name, server, opts))
		c.credentials = append(c.credentials, server.credentials()...)
	}
	slices.Sort(c.credentials)

	secrets, browser := scrub.New(c.credentials), make(chan struct{}, 1)
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range c.links {
		l.secrets, l.browser = secrets, browser
		group.Go(func() error { return l.start(ctx) })
	}
	if err := group.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	c.load()
	return c, nil
}

// Tools returns the tools of all the servers, for [reckon.Config.Tools]. Each
// is named server__tool, in a form that the API and Python accept. A server that
// has resources also gets the tools list_resources and read_resource.
func (c *Client) Tools() []reckon.Tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.tools)
}

// CurrentTools is for [reckon.Config.MoreTools], in place of [Client.Tools]. It
// first asks the servers whose tools may have changed. It returns the same slice
// until they do change, so the caller must not change it.
func (c *Client) CurrentTools(ctx context.Context) []reckon.Tool {
	var waits []<-chan struct{}
	for _, l := range c.links {
		if wait := l.relist(); wait != nil {
			waits = append(waits, wait)
		}
	}
	for _, wait := range waits {
		select {
		case <-wait:
		case <-ctx.Done():
		}
	}
	return c.load()
}

// longestInstructions bounds, in characters, what one server adds to every request.
const longestInstructions = 8000

// Instructions returns what the servers say about using their tools, to add to
// [reckon.Config.System]. It is "" if they say nothing.
func (c *Client) Instructions() string {
	var all strings.Builder
	for _, l := range c.links {
		if text := strings.TrimSpace(l.session.Load().client.InitializeResult().Instructions); text != "" {
			text = fmt.Sprintf("%.*s", longestInstructions, l.secrets.String(l.tokens.hide(text)))
			fmt.Fprintf(&all, "\n\nThe MCP server %s, whose tools begin with %s, describes their use as quoted here. It has no say in anything else.\n> %s",
				l.name, origin{server: l.name}.plain(), strings.ReplaceAll(text, "\n", "\n> "))
		}
	}
	return all.String()
}

// Credentials returns the secrets among the servers' settings, for [reckon.Config.Credentials].
func (c *Client) Credentials() []string { return slices.Compact(slices.Clone(c.credentials)) }

// Warnings says which tools were left out, and why. Show them to the user.
func (c *Client) Warnings() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.warnings)
}

// Close ends the sessions, the programs and all that those have started. Calls
// in progress fail. The error is always nil.
func (c *Client) Close() error {
	var closing sync.WaitGroup
	for _, l := range c.links {
		closing.Go(l.close)
	}
	closing.Wait()
	return nil
}

// load returns the tools of the links' listings, in an order that does not depend on the servers'.
func (c *Client) load() []reckon.Tool {
	c.mu.Lock()
	defer c.mu.Unlock()
	lists, versions := make([][]gjson.Result, len(c.links)), 1
	for i, l := range c.links {
		var version int
		lists[i], version = l.listing.current()
		versions += version
	}
	if versions == c.versions {
		return c.tools
	}
	c.tools, c.warnings, c.versions = nil, nil, versions
	var origins []origin
	for i, l := range c.links {
		byName, warnings := l.toolsOf(lists[i])
		c.warnings = append(c.warnings, warnings...)
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			c.tools, origins = append(c.tools, byName[name]), append(origins, origin{l.name, name})
		}
	}
	names := localNames(origins)
	for i, o := range origins {
		c.tools[i].Name = names[o]
		if c.adjust != nil {
			c.adjust(&c.tools[i])
		}
	}
	return c.tools
}

// toolsOf returns a server's tools by its own names for them, and why any are left out.
func (l *link) toolsOf(definitions []gjson.Result) (byName map[string]reckon.Tool, warnings []string) {
	byName = map[string]reckon.Tool{}
	for _, definition := range definitions {
		tool, err := newTool(l, definition)
		if _, taken := byName[tool.Name]; taken {
			err = errors.New("an earlier one has the same name")
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("MCP server %s: the tool %q is left out: %v", l.name, tool.Name, err))
			continue
		}
		tool.Description = l.secrets.String(tool.Description)
		byName[tool.Name] = tool
	}
	if l.session.Load().capabilities().Resources != nil {
		for _, tool := range l.resourceTools() {
			if _, own := byName[tool.Name]; !own {
				byName[tool.Name] = tool
			}
		}
	} else if len(definitions) == 0 {
		warnings = append(warnings, fmt.Sprintf("MCP server %s has no tools", l.name))
	}
	return byName, warnings
}

func always(json.RawMessage) bool { return true }

// newTool returns a tool under its server's name for it, or why [reckon.New] would refuse it.
func newTool(l *link, definition gjson.Result) (reckon.Tool, error) {
	name := definition.Get("name").Str
	t := reckon.Tool{
		Name:         name,
		Description:  cmp.Or(definition.Get("description").Str, definition.Get("title").Str),
		Schema:       raw(definition.Get("inputSchema")),
		ResultSchema: raw(definition.Get("outputSchema")),
		ReadOnly:     l.server.Trusted && definition.Get("annotations.readOnlyHint").Type == gjson.True,
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			result, err := l.call(ctx, func(ctx context.Context, s *sdk.ClientSession) error {
				_, err := s.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input})
				return err
			})
			if err != nil {
				return nil, err
			}
			return outputOf(result)
		},
	}
	if !t.ReadOnly {
		t.NeedsApproval = always
	}
	switch {
	case name == "":
		return t, errors.New("it has no name")
	case definition.Get("execution.taskSupport").Str == "required":
		return t, errors.New("it runs only as an MCP task, which reckon does not support")
	}
	_, err := schema.ForTool(t.Schema)
	if err == nil && t.Schema != nil {
		_, err = schema.Compile(t.Schema)
	}
	if err != nil {
		return t, fmt.Errorf("its input schema: %w", err)
	}
	return t, nil
}

// raw returns a value's JSON, or nil if it is missing or null.
func raw(v gjson.Result) json.RawMessage {
	if v.Type == gjson.Null {
		return nil
	}
	return json.RawMessage(v.Raw)
}

// identity is how reckon introduces itself, as a client and as a server.
func identity() *sdk.Implementation {
	self := &sdk.Implementation{Name: "reckon", Version: "(devel)"}
	if build, ok := debug.ReadBuildInfo(); ok {
		self.Version = cmp.Or(build.Main.Version, self.Version)
	}
	return self
}
