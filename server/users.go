package server

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
)

// A User is who sent a request.
type User struct {
	// Name owns the runs that the user starts. Users see only the runs of their name.
	Name string
	// Daily is the most that runs of this name may spend in a UTC day, in dollars. Zero is no cap.
	Daily float64
}

// A Token lets its bearer use the server.
type Token struct {
	// Name is its bearer's, as in [User].
	Name string
	// Secret is what a client sends: printable ASCII with no space.
	Secret string
	// Daily is its bearer's cap, as in [User].
	Daily float64
}

// bearers are found by the hash of their secret, so that the time of a search tells nothing of it.
type bearers map[[sha256.Size]byte]*User

func newBearers(tokens []Token, r *Runner) (bearers, error) {
	all := bearers{}
	for _, t := range tokens {
		hash, user := sha256.Sum256([]byte(t.Secret)), &User{t.Name, t.Daily}
		switch {
		case t.Name == "":
			return nil, errors.New("a token needs a name")
		case t.Secret == "" || strings.ContainsFunc(t.Secret, func(c rune) bool { return c <= ' ' || c > '~' }):
			return nil, fmt.Errorf("the token of %s must be printable ASCII with no space", t.Name)
		case all[hash] != nil:
			return nil, fmt.Errorf("%s and %s have the same token", all[hash].Name, t.Name)
		}
		if err := r.Check(*user); err != nil {
			return nil, err
		}
		all[hash] = user
	}
	return all, nil
}

// Check returns an error if the runner's agent cannot serve a user, as when they have a cap and its model has no known price.
func (r *Runner) Check(u User) error {
	switch {
	case u.Name == "":
		return errors.New("a user needs a name")
	case !(u.Daily >= 0) || math.IsInf(u.Daily, 0):
		return fmt.Errorf("the daily cap of %s must be zero or more dollars", u.Name)
	case u.Daily > 0 && r.uncappable != nil:
		return fmt.Errorf("the daily cap of %s: %w", u.Name, r.uncappable)
	}
	return nil
}

// identify returns who sent a request. A token counts only in its header, so a browser never sends one by itself.
func (s *Server) identify(r *http.Request) (*User, error) {
	if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		if u := s.bearers[sha256.Sum256([]byte(strings.TrimSpace(secret)))]; u != nil {
			return u, nil
		}
	}
	if s.cfg.Authenticate != nil {
		switch u, err := s.cfg.Authenticate(r); {
		case err != nil:
			return nil, fmt.Errorf("authenticating: %w", err)
		case u != nil:
			return u, s.runner.Check(*u)
		}
	}
	refused := refuse(http.StatusUnauthorized, "sign in first")
	refused.SignIn, refused.Tokens = s.cfg.SignIn != nil, len(s.bearers) > 0
	if refused.Tokens {
		refused.Message = "send a token of this server, as Authorization: Bearer TOKEN"
	}
	return nil, refused
}

// queueKey returns what stands for a user in a fair queue, and at Temporal and the API, without their name.
// It is "" for the only user of a server, who need leave no room for others.
func (s *Server) queueKey(name string) string {
	alone := s.cfg.Authenticate == nil
	for i := 0; alone && i < len(s.cfg.Tokens); i++ {
		alone = s.cfg.Tokens[i].Name == name
	}
	if alone {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
}
