package wire

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
	"weak"

	"github.com/reckon/reckon/claude"
)

// A Journey follows a request up to the start of its reply. Its methods are called on the sender's goroutine.
type Journey interface {
	// Waiting says why the request is held back, and for how long if that is known.
	Waiting(why string, d time.Duration)
	// Leaving is called before anything is sent that may be billed, and again for
	// each resending. An error keeps the request from leaving.
	Leaving() error
	// Began receives the reply once it has its Header and First. Other requests
	// can read its prompt from the cache from then on.
	Began(*Reply)
}

// An Outlook is what the conversation knows of a request, for senders to plan with.
type Outlook struct {
	User     string // in whose line it waits
	First    bool   // no reply has counted the prompt yet
	FollowUp bool   // it follows a first reply that ended its turn
	Midrun   bool   // the run has had a reply
	Last     bool   // no request is expected to follow it
	Fresh    int    // the likely tokens that the conversation has not cached

	// Patience is how long the request may wait for a server that keeps failing.
	Patience time.Duration
	// Thread is the conversation's, for as long as its handle lives, or nil if the request may not use one.
	Thread *Thread
}

// An Account stands for a server and the credentials that it is sent. It is comparable.
// Its pointers are weak, since it is a key in tables of the process, and a transport may hold agents.
type Account struct {
	http     weak.Pointer[http.Client] // which may add credentials, as a platform does
	platform weak.Pointer[claude.Platform]
	digest   [sha256.Size]byte
}

// Account returns what is equal for clients that share limits and a cache.
func (c *Client) Account() Account { return c.account }

// IsAnthropic reports whether the client talks to Anthropic's own API, and not to a cloud or a gateway.
func (c *Client) IsAnthropic() bool { return c.host == anthropicHost }

func (c *Client) identify(cfg *ClientConfig) {
	workspace := cmp.Or(cfg.Header.Get("Anthropic-Workspace-Id"), cfg.Workspace)
	c.account = Account{weak.Make(cfg.HTTP), weak.Make(cfg.Platform), sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", c.host, cfg.BaseURL, c.keys, workspace))}
}
