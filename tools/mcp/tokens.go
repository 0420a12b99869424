package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A grant is what a login gave, with all that is needed to refresh it.
type grant struct {
	Server   string        `json:"server"` // its host, for whoever looks for the file
	Resource string        `json:"resource"`
	Client   oauth2.Config `json:"client"`
	Token    *oauth2.Token `json:"token"`
}

// A tokenFile keeps one server's grant, for every process of this user.
type tokenFile struct {
	path   string // empty if the user has no folder for it
	client *http.Client

	mu   sync.Mutex
	held *grant   // as last read or written
	sent []string // the latest access tokens, which results must not repeat
}

// newTokenFile names the file by the server's whole URL, so that a token goes to no other.
func newTokenFile(server Server, opts Options) *tokenFile {
	f := &tokenFile{client: &http.Client{Transport: opts.Transport, Timeout: 30 * time.Second}}
	dir := opts.TokenDir
	if config, err := os.UserConfigDir(); dir == "" && err == nil {
		dir = filepath.Join(config, "reckon", "mcp")
	}
	if u, err := url.Parse(server.URL); dir != "" && err == nil {
		f.path = filepath.Join(dir, fmt.Sprintf("%s-%.8x.json", identifier(u.Hostname()), sha256.Sum256([]byte(server.URL+" "+server.OAuth.ClientID))))
	}
	return f
}

// token returns the access token to send, or "" if a login is needed. It
// refreshes one that has expired, or that the server has just refused.
func (f *tokenFile) token(ctx context.Context, refused string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	usable := func() bool { return f.held != nil && f.held.Token.Valid() && f.held.Token.AccessToken != refused }
	if !usable() {
		if err := f.read(); err != nil {
			return "", err
		}
	}
	if !usable() && f.held != nil && f.held.Token.RefreshToken != "" {
		// A refresh token may work only once, so processes take turns, and each looks again first.
		err := f.locked(ctx, func() error {
			if err := f.read(); err != nil || f.held == nil || usable() {
				return err
			}
			refused = "" // the same token may be issued again
			return f.refresh(ctx)
		})
		if err != nil {
			return "", err
		}
	}
	if f.held == nil || f.held.Token.AccessToken == refused {
		return "", nil
	}
	token := f.held.Token.AccessToken
	if len(token) >= 8 && !slices.Contains(f.sent, token) { // a shorter one could be a word
		f.sent = append(f.sent[max(0, len(f.sent)-3):], token)
	}
	return token, nil
}

// refresh is not cancelled with ctx, since the new token would be lost with the old one used up.
func (f *tokenFile) refresh(ctx context.Context) error {
	g := *f.held
	// Package oauth2's own refresh cannot send the resource, which MCP requires.
	request := clientcredentials.Config{
		ClientID: g.Client.ClientID, ClientSecret: g.Client.ClientSecret, TokenURL: g.Client.Endpoint.TokenURL, AuthStyle: g.Client.Endpoint.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Token.RefreshToken}, "resource": {g.Resource}},
	}
	var err error
	g.Token, err = request.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, f.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// OAuth refuses a grant with 400 or 401, and some servers name their error under another status.
		status := refusal.Response.StatusCode
		revoked := status == http.StatusBadRequest || status == http.StatusUnauthorized || refusal.ErrorCode != ""
		if !revoked || status >= 500 || status == http.StatusTooManyRequests {
			return fmt.Errorf("refreshing the login: %s", refusal.Response.Status) // its body could quote the token
		}
		f.held = nil
		return os.Remove(f.path)
	} else if err != nil {
		return fmt.Errorf("refreshing the login: %w", err)
	}
	return f.write(&g)
}

func (f *tokenFile) locked(ctx context.Context, change func() error) error {
	if f.path == "" {
		return errors.New("there is no folder in which to keep the login: set HOME")
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	return change()
}

// read takes a damaged file for none, so that a new login replaces it.
func (f *tokenFile) read() error {
	data, err := os.ReadFile(f.path)
	f.held = new(grant)
	if json.Unmarshal(data, f.held) != nil || f.held.Token == nil {
		f.held = nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// write replaces the file at once, with one that only its owner can read.
func (f *tokenFile) write(g *grant) error {
	f.held = g
	file, err := os.CreateTemp(filepath.Dir(f.path), ".login-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(json.NewEncoder(file).Encode(g), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path)
}

func (f *tokenFile) save(ctx context.Context, g *grant) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.locked(ctx, func() error { return f.write(g) })
}

// scopes returns those that the last login asked for.
func (f *tokenFile) scopes() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held == nil {
		return nil
	}
	return f.held.Client.Scopes
}

// hide cuts the access tokens out of what a server says. They change while an
// agent runs, so they cannot be among its credentials. A nil file hides nothing.
func (f *tokenFile) hide(text string) string {
	if f == nil {
		return text
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, token := range f.sent {
		text = strings.ReplaceAll(text, token, "[access token]")
	}
	return text
}
