package market

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxReply       = 128 << 20
	requestTimeout = time.Minute
)

// A service makes the requests to one provider: one at a time, spaced out, and
// none for a reply that it has.
type service struct {
	name      string
	userAgent string
	secret    string        // kept out of errors
	gap       time.Duration // between requests
	// screen returns the error that a reply stands for, if any.
	screen func(status int, body []byte) error

	client http.Client
	cache  *cache
	lock   chan struct{} // held during a request; guards the fields below
	last   time.Time
	block  *blocked
}

// errBusy marks a failure that is worth one more try.
var errBusy = errors.New("try again shortly")

// A blocked is a refusal that more requests would only prolong.
type blocked struct {
	until time.Time
	why   string
}

func (b *blocked) Error() string { return b.why }

func newService(c Config, s service) *service {
	s.client = *cmp.Or(c.HTTPClient, http.DefaultClient)
	// A redirect would pass the address, with its key, to another host as the Referer.
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.cache, s.lock = &cache{dir: c.CacheDir, replies: map[string]reply{}}, make(chan struct{}, 1)
	return &s
}

// fetch returns the reply at an address as parse reads it. A reply is kept for
// maxAge, and only if parse takes it.
func fetch[T any](ctx context.Context, s *service, address string, maxAge time.Duration, parse func([]byte) (T, error)) (T, reply, error) {
	var v T
	var r reply
	cached := func() (ok bool) {
		if r, ok = s.cache.get(address, maxAge); ok {
			var err error
			v, err = parse(r.body)
			ok = err == nil // or its file is damaged
		}
		return ok
	}
	if cached() {
		return v, r, nil
	}
	var none T
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return none, r, ctx.Err()
	}
	if cached() { // the call before has asked for the same
		return v, r, nil
	}
	r, err := s.request(ctx, address)
	if errors.Is(err, errBusy) {
		r, err = s.request(ctx, address)
	}
	if err != nil {
		return none, r, err
	}
	if v, err = parse(r.body); err != nil {
		return none, r, fmt.Errorf("%s sent a reply that cannot be read: %s", s.name, s.scrub(err.Error()))
	}
	s.cache.put(address, r)
	return v, r, nil
}

func (s *service) request(ctx context.Context, address string) (reply, error) {
	if s.block != nil && time.Now().Before(s.block.until) {
		return reply{}, s.block
	}
	select {
	case <-time.After(time.Until(s.last.Add(s.gap))):
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	status, body, err := s.get(ctx, address)
	s.last = time.Now()
	switch {
	case ctx.Err() != nil:
		return reply{}, ctx.Err()
	case err != nil:
		if u, ok := errors.AsType[*url.Error](err); ok {
			err = u.Err // without the address
		}
		return reply{}, fmt.Errorf("cannot reach %s: %s", s.name, s.scrub(err.Error()))
	case len(body) > maxReply:
		return reply{}, fmt.Errorf("%s sent more than %d MB", s.name, maxReply>>20)
	case status >= 500:
		return reply{}, fmt.Errorf("%s answered HTTP %d: %w", s.name, status, errBusy)
	}
	if err = s.screen(status, body); err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s answered HTTP %d", s.name, status)
	}
	s.block, _ = errors.AsType[*blocked](err)
	return reply{body, s.last}, err
}

func (s *service) get(ctx context.Context, address string) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("User-Agent", s.userAgent)
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	return response.StatusCode, body, err
}

// scrub makes text from outside fit for an error: short, and without the secret.
func (s *service) scrub(text string) string {
	if s.secret != "" {
		text = strings.NewReplacer(s.secret, "[key]", url.QueryEscape(s.secret), "[key]", strings.ToUpper(s.secret), "[key]").Replace(text)
	}
	return fmt.Sprintf("%.400s", text)
}
