package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/reckon/reckon"
)

// ErrLoginRequired means that a server wants a login, and [Options.OpenBrowser] is not set.
var ErrLoginRequired = errors.New("it needs a login")

// loginTimeout is how long a person has to log in.
const loginTimeout = 5 * time.Minute

// OAuth adjusts the login to a server. Most need none of it, since they register a client on request.
type OAuth struct {
	// ClientID and ClientSecret are those of a client that was registered beforehand.
	ClientID, ClientSecret string
	// CallbackPort is the port of the redirect URL, http://127.0.0.1:PORT/callback. By default it is a free one.
	CallbackPort int
	// Scopes are asked for in place of those that the server suggests.
	Scopes []string
}

// A challenge is a server's refusal of a request for want of a login, or of a wider one.
type challenge struct {
	status int
	header http.Header
	token  string // that was refused, if one was sent
}

func (c *challenge) Error() string {
	return fmt.Sprintf("%v (%s)", ErrLoginRequired, http.StatusText(c.status))
}

func (c *challenge) Unwrap() error { return ErrLoginRequired }

// withLogin runs work and, if the server wants a login that a person can give,
// runs it again after that. The server has done nothing for a request that it refused.
func (l *link) withLogin(ctx context.Context, work func() error) error {
	err := work()
	c, challenged := errors.AsType[*challenge](err)
	switch {
	case !challenged:
		return err
	case l.opts.OpenBrowser == nil:
		return l.failure(c)
	}
	resume := reckon.ScopeOf(ctx).Pause()
	err = l.login(ctx, c)
	resume()
	if err != nil {
		return l.failure(fmt.Errorf("logging in: %w", err))
	}
	return work()
}

// login takes a person through the authorization code flow, and keeps the grant.
func (l *link) login(ctx context.Context, c *challenge) error {
	select {
	case l.browser <- struct{}{}:
		defer func() { <-l.browser }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if token, err := l.tokens.token(ctx, ""); err != nil || token != "" && token != c.token {
		return err // another call or process has logged in meanwhile
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("nobody did so within %v", loginTimeout))
	defer cancel()
	defer context.AfterFunc(l.life, cancel)()
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(l.server.OAuth.CallbackPort)))
	if err != nil {
		return err
	}
	defer listener.Close()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.server.URL, nil)
	if err != nil {
		return err
	}
	g := &grant{Server: request.Host}
	config := l.loginConfig("http://"+listener.Addr().String()+"/callback", c)
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		page, err := url.Parse(args.URL)
		if err != nil || !isWebAddress(args.URL) {
			return nil, errors.New("its login page is not a web address")
		}
		g.Resource = page.Query().Get("resource")
		return awaitCode(ctx, listener, page.Query().Get("state"), func() error { return l.opts.OpenBrowser(l.name, args.URL) })
	}
	config.NewTokenSource = func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		g.Client, g.Token = *client, token
		return oauth2.StaticTokenSource(token), l.tokens.save(ctx, g)
	}
	flow, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	return flow.Authorize(ctx, request, &http.Response{StatusCode: c.status, Header: c.header, Body: http.NoBody})
}

func (l *link) loginConfig(redirect string, c *challenge) *auth.AuthorizationCodeHandlerConfig {
	settings := l.server.OAuth
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect, RequestRefreshToken: true, AcceptUnadvertisedIss: true, Client: l.tokens.client,
		ScopeFilter: func(suggested []string) []string {
			switch {
			case settings.Scopes != nil:
				return settings.Scopes
			case c.status == http.StatusForbidden: // a wider login keeps what the last one had
				return slices.Concat(l.tokens.scopes(), suggested)
			}
			return suggested
		},
	}
	if settings.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "reckon", RedirectURIs: []string{redirect}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: settings.ClientID}
	if settings.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: settings.ClientSecret}
	}
	return config
}

// awaitCode opens the login page, and waits for the browser to come back with this state.
func awaitCode(ctx context.Context, listener net.Listener, state string, open func() error) (*auth.AuthorizationResult, error) {
	returned := make(chan url.Values, 1)
	callback := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != "/callback" || query.Get("state") != state {
			http.NotFound(w, r)
			return
		}
		const text = "reckon has the answer to its login. You can close this page.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush() // before the server is closed; the login does not depend on it
		select {
		case returned <- query:
		default:
		}
	})}
	go callback.Serve(listener) //nolint:errcheck // it returns only once closed
	defer callback.Close()
	if err := open(); err != nil {
		return nil, err
	}
	select {
	case query := <-returned:
		if query.Get("code") == "" {
			return nil, fmt.Errorf("it was refused: %q", cmp.Or(query.Get("error_description"), query.Get("error")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
