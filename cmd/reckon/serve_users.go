package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/server/oidc"
)

// readUsers sets who may use the server, and returns those who sign in through
// a provider. If the operator named nobody, it makes a token and returns that.
func (f *serveFlags) readUsers(ctx context.Context, loopback bool) (people setup.People, made string, err error) {
	if f.tokens != "" {
		if f.Tokens, people, err = setup.ReadUsers(f.tokens, f.daily); err != nil {
			return nil, "", err
		}
	}
	switch {
	case f.oidc.Issuer != "":
		if err := f.useProvider(ctx, people); err != nil {
			return nil, "", err
		}
	case f.oidc.ClientID != "":
		return nil, "", errors.New("--oidc-client goes with --oidc-issuer")
	case len(people) > 0:
		return nil, "", fmt.Errorf("%s has no token in %s, and can sign in only with --oidc-issuer", slices.Min(slices.Collect(maps.Keys(people))), f.tokens)
	}
	if f.secret == "" && f.tokens == "" {
		made = rand.Text()
	}
	if secret := cmp.Or(f.secret, made); secret != "" {
		f.Tokens = append(f.Tokens, server.Token{Name: f.user, Secret: secret, Daily: f.daily})
	}
	for _, token := range f.Tokens {
		if len(token.Secret) < 16 && !loopback {
			return nil, "", errors.New("the token of " + token.Name + " could be guessed: beyond loopback it needs 16 characters or more")
		}
	}
	return people, made, nil
}

// hideTokens keeps the users' tokens from the model, the journal and all output.
func (f *serveFlags) hideTokens(c *reckon.Config) {
	for _, token := range f.Tokens {
		c.Credentials, c.Redact.Secrets = append(c.Credentials, token.Secret), append(c.Redact.Secrets, token.Secret)
	}
}

// useProvider has people sign in. They must be listed, since a provider such as Google vouches for anybody.
func (f *serveFlags) useProvider(ctx context.Context, people setup.People) error {
	f.oidc.ClientSecret, f.oidc.Admit, f.oidc.Log = os.Getenv("RECKON_OIDC_SECRET"), people.Admit, f.Log
	switch {
	case len(people) == 0:
		return errors.New(`--oidc-issuer needs to know who may sign in: list them in --tokens FILE, as in "*@example.com": {daily-cost: 20}`)
	case f.oidc.ClientID == "" || f.oidc.URL == "" || f.oidc.ClientSecret == "":
		return errors.New("--oidc-issuer needs --oidc-client, --url and the client's secret in RECKON_OIDC_SECRET")
	}
	signIn, err := oidc.New(ctx, f.oidc)
	if err != nil {
		return err
	}
	page, _ := url.Parse(f.oidc.URL) // New has checked it
	f.Authenticate, f.SignIn, f.Hosts = signIn.Authenticate, signIn, append(f.Hosts, page.Hostname())
	return nil
}
