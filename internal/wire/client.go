// Package wire speaks the Messages API: it lays out the bytes of a request
// around a conversation's stored blocks, sends them, and assembles the streamed reply.
package wire

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/reckon/reckon/claude"
)

// ClientConfig says how to reach the API. Its zero value does what Anthropic's SDK does.
type ClientConfig struct {
	APIKey    string           // default: ANTHROPIC_API_KEY, then the SDK's other sources
	BaseURL   string           // default: ANTHROPIC_BASE_URL, then Anthropic's; any other needs no key
	HTTP      *http.Client     // default: one that is shared and follows no redirect
	Platform  *claude.Platform // default: the Claude API
	Stall     time.Duration    // the longest silence in a reply; default 5 minutes
	Workspace string           // default: ANTHROPIC_WORKSPACE_ID
	Header    http.Header      // added to every request
	Body      map[string]any   // further fields of every request for a reply
}

// A Sender makes one attempt at a request, as [Client.Send] does. Whatever
// changes how requests travel wraps one.
type Sender interface {
	Send(ctx context.Context, req *Request, l Listener) (*Reply, error)
}

// A Client sends requests. It is safe for concurrent use.
type Client struct {
	sdk      transport
	plain    *plainEndpoint // if it can stand in for the SDK's Post
	platform claude.Platform
	account  Account
	host     string
	keys     []string
	keyless  bool // it has a stored login, or nothing
	keyGiven bool // by the config, which the environment cannot override
	stall    time.Duration
	extra    []byte // further fields of the body, each after a comma
}

// A transport is all that is used of the SDK's client. A field of that type
// would have the linker keep every service of the API in a program that uses templates.
type transport struct {
	Get, Post func(ctx context.Context, path string, body, into any, opts ...option.RequestOption) error
}

const anthropicHost = "api.anthropic.com"

// A redirect would carry the key to another host.
var sharedHTTP = sync.OnceValue(func() *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
			// Sooner than the stall timer, which could not tell that nothing was sent.
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
			// A connection that has died is found long before a silent reply counts as stalled.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute, PingTimeout: 30 * time.Second},
			MaxIdleConnsPerHost: 1024, IdleConnTimeout: 90 * time.Second,
		},
	}
})

// NewClient returns a client. It sends nothing, so a missing key is reported by the first request.
func NewClient(cfg ClientConfig) (*Client, error) {
	c := &Client{keyGiven: cfg.APIKey != "", stall: cmp.Or(cfg.Stall, 5*time.Minute)}
	if cfg.HTTP == nil {
		cfg.HTTP = sharedHTTP()
	}
	var err error
	if c.extra, err = extraFields(cfg.Body); err != nil {
		return nil, err
	}
	opts := []option.RequestOption{option.WithHTTPClient(cfg.HTTP)}
	if cfg.Platform != nil {
		c.platform, c.host, c.keys = *cfg.Platform, cfg.Platform.Name, cfg.Platform.Keys
		opts = append(append(opts, option.WithoutEnvironmentDefaults()), cfg.Platform.Options...)
	} else {
		c.platform = claude.Platform{HostedCode: true, ToolChanges: true, Compaction: true, Advisor: true, ModelsAPI: true, CountTokens: true}
		cfg.BaseURL = cmp.Or(cfg.BaseURL, os.Getenv("ANTHROPIC_BASE_URL"), "https://"+anthropicHost)
	}
	var query url.Values
	if cfg.BaseURL != "" {
		u, err := url.Parse(cfg.BaseURL)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("the base URL must look like https://%s or http://localhost:8080", anthropicHost)
		}
		c.host, query = u.Host, u.Query()
		c.keys = slices.Concat(c.keys, URLKeys(u))
		for name, values := range query {
			opts = append(opts, option.WithQuery(name, values[0]))
		}
		cfg.BaseURL, _, _ = strings.Cut(cfg.BaseURL, "?")
		// Other clients take the URL with its /v1, so people write it that way.
		cfg.BaseURL = strings.TrimSuffix(strings.TrimSuffix(cfg.BaseURL, "/"), "/v1")
		opts = append(opts, option.WithBaseURL(cfg.BaseURL))
	}
	if cfg.Platform == nil {
		key, token := strings.TrimSpace(cmp.Or(cfg.APIKey, os.Getenv("ANTHROPIC_API_KEY"))), os.Getenv("ANTHROPIC_AUTH_TOKEN")
		c.keys = append(c.keys, key, token)
		if key+token != "" { // for a stored login, the SDK reads the variable itself
			cfg.Workspace = cmp.Or(cfg.Workspace, os.Getenv("ANTHROPIC_WORKSPACE_ID"))
		}
		switch {
		case key != "":
			opts = append(opts, option.WithAPIKey(key))
		case token != "": // which the SDK finds too
		case c.host != anthropicHost:
			opts = append(opts, option.WithoutEnvironmentDefaults()) // a stored login is for Anthropic alone
		default:
			c.keyless = true
		}
		if !c.keyless && (key != "" || token == "") && len(cfg.Header) == 0 && os.Getenv("ANTHROPIC_CUSTOM_HEADERS") == "" && len(query) == 0 && cfg.Workspace == "" {
			c.plain = &plainEndpoint{http: cfg.HTTP, base: cfg.BaseURL}
			if key != "" {
				c.plain.authorization = "Bearer " + key // as the SDK sends it
			}
		}
	}
	if cfg.Workspace != "" {
		opts = append(opts, option.WithHeader("Anthropic-Workspace-Id", strings.TrimSpace(cfg.Workspace)))
	}
	headers, keys, err := extraHeaders(cfg.Header)
	if err != nil {
		return nil, err
	}
	opts, c.keys = append(opts, headers...), slices.Concat(c.keys, keys)
	if !c.keyless { // the SDK takes any middleware for a source of credentials, and would send without one
		opts = slices.Insert(opts, 0, option.WithMiddleware(attachBody)) // before a cloud's, which reads the body
	}
	sdk := anthropic.NewClient(append(opts, option.WithMaxRetries(0))...)
	c.sdk = transport{sdk.Get, sdk.Post}
	c.identify(&cfg)
	return c, nil
}

// Platform returns what the client's platform offers.
func (c *Client) Platform() claude.Platform { return c.platform }

// Keys returns the credentials that the client was given, so that they can be
// kept out of records. Some may be empty.
func (c *Client) Keys() []string { return c.keys }

// Send makes one attempt at a request and streams the reply to l. It always
// returns what it has read, since even a broken reply may be billed. An error
// is an [*claude.Error] unless ctx ended or l kept the request from leaving.
func (c *Client) Send(ctx context.Context, req *Request, l Listener) (*Reply, error) {
	a := newAssembler(req, l)
	if err := l.Leaving(); err != nil {
		return a.reply, err
	}
	attempt, dog := watch(ctx, c.stall)
	defer dog.stop()

	body := req.body(true, c.extra)
	resp, err := c.post(attempt, "/v1/messages", req, body)
	if resp != nil {
		a.reply.Header = resp.Header
	}
	if err == nil {
		defer resp.Body.Close()
		if strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json") {
			if err = a.readWhole(dog.reader(resp.Body)); err == nil {
				l.Began(a.reply)
			}
		} else if err = checkStream(resp); err == nil {
			a.reply.Started = true
			err = a.read(dog.reader(resp.Body), func() {
				// A reply shows that the body has been sent. Until then net/http may be reading it.
				dog.progress()
				if body != nil && a.began {
					body.release()
					body = nil
					l.Began(a.reply)
				}
			})
		}
	}
	switch {
	case err == nil:
		dog.drain()
		a.reply.noticeFullWindow(req)
		return a.reply, nil
	case ctx.Err() != nil:
		return a.reply, ctx.Err()
	case attempt.Err() != nil:
		a.reply.Started = true // silence does not show that the server did no work
		return a.reply, context.Cause(attempt)
	}
	e := c.explain(err, req.Model)
	if IsBusy(e) && !a.began && len(a.drafts) == 0 { // the server sent HTTP 200 early, and then refused the request
		a.reply.Started = false
	}
	return a.reply, e
}

func checkStream(resp *http.Response) error {
	if kind := resp.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/event-stream") {
		return &claude.Error{Status: resp.StatusCode, Message: fmt.Sprintf("the reply is %q, not an event stream", kind), Hint: hintBaseURL}
	}
	return nil
}
