// Package mcp joins reckon to the Model Context Protocol in both directions.
// [Connect] makes tools of what MCP servers offer, and [Serve] offers an
// agent's tools to MCP clients. Schemas, inputs and results stay raw JSON all
// the way, so no number is rounded.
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
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/redact"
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
}

// A Client is the connection to a set of servers. It is safe for concurrent
// use, and any number of agents may share its tools.
type Client struct {
	links       []*link
	tools       []reckon.Tool
	credentials []string
	warnings    []string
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
	c := &Client{}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		server := config[name]
		if err := server.check(); err != nil {
			return nil, fmt.Errorf("MCP server %s: %w", name, err)
		}
		secrets := server.credentials()
		hide := redact.New(redact.Config{Secrets: append(server.keysInAddresses(), secrets...)})
		c.links, c.credentials = append(c.links, newLink(name, server, opts, hide)), append(c.credentials, secrets...)
	}
	slices.Sort(c.credentials)

	lists := make([][]gjson.Result, len(c.links))
	group, ctx := errgroup.WithContext(ctx)
	for i, l := range c.links {
		group.Go(func() (err error) {
			lists[i], err = l.listTools(ctx)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		c.Close()
		return nil, err
	}
	c.load(lists)
	return c, nil
}

// Tools returns the tools of all the servers, for [reckon.Config.Tools]. Each
// is named server__tool, in a form that the API and Python accept.
func (c *Client) Tools() []reckon.Tool { return slices.Clone(c.tools) }

// Credentials returns the secrets among the servers' settings, for [reckon.Config.Credentials].
func (c *Client) Credentials() []string { return slices.Compact(slices.Clone(c.credentials)) }

// Warnings says which tools were left out, and why. Show them to the user.
func (c *Client) Warnings() []string { return slices.Clone(c.warnings) }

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

// load makes tools of each link's definitions, in an order that does not depend on the server's.
func (c *Client) load(lists [][]gjson.Result) {
	var origins []origin
	secrets := redact.New(redact.Config{Secrets: c.credentials, OnlySecrets: true}) // an example path is none
	for i, l := range c.links {
		if len(lists[i]) == 0 {
			c.warnings = append(c.warnings, fmt.Sprintf("MCP server %s has no tools", l.name))
		}
		byName := map[string]reckon.Tool{}
		for _, definition := range lists[i] {
			tool, err := newTool(l, definition)
			if _, taken := byName[tool.Name]; taken {
				err = errors.New("an earlier one has the same name")
			}
			if err != nil {
				c.warnings = append(c.warnings, fmt.Sprintf("MCP server %s: the tool %q is left out: %v", l.name, tool.Name, err))
				continue
			}
			tool.Description = secrets.String(tool.Description)
			byName[tool.Name] = tool
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			c.tools, origins = append(c.tools, byName[name]), append(origins, origin{l.name, name})
		}
	}
	names := localNames(origins)
	for i, o := range origins {
		c.tools[i].Name = names[o]
	}
}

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
			result, err := l.request(ctx, func(ctx context.Context, s *sdk.ClientSession) error {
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
		t.NeedsApproval = func(json.RawMessage) bool { return true }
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
