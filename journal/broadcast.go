package journal

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A Channel carries messages among the processes that have one PostgreSQL
// journal open. Nothing is stored: a message reaches those who listen just then.
type Channel struct {
	db   *postgres
	name string // a secret
}

// Channel returns the journal's channel. A SQLite journal has none.
func (s Jobs) Channel(ctx context.Context) (*Channel, error) {
	db, ok := s.backend.(*postgres)
	if !ok {
		return nil, errors.New("only a journal in PostgreSQL can be shared among machines")
	}
	c := &Channel{db: db}
	if err := s.pool.QueryRowContext(ctx, `SELECT name FROM channel`).Scan(&c.name); err != nil {
		return nil, err
	}
	return c, nil
}

// Name tells the journal from others, by whatever URL it is reached. Its replicas and copies share it.
func (c *Channel) Name() string { return fmt.Sprintf("reckon-%.8x", sha256.Sum256([]byte(c.name))) }

// Send sends a message, which must not be empty. Each listener gets all of it or none.
func (c *Channel) Send(ctx context.Context, message []byte) error {
	// A notification is text of under 8,000 bytes. Those of one transaction arrive
	// together and in order, but equal ones only once, so each says how many follow.
	parts := slices.Collect(slices.Chunk(message, 5400))
	payloads := make([]string, len(parts))
	for i, part := range parts {
		payloads[i] = fmt.Sprint(len(parts)-1-i, " ", base64.StdEncoding.EncodeToString(part))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := c.db.pool.ExecContext(ctx, `SELECT count(pg_notify($1, payload)) FROM unnest($2::text[]) AS payload`, c.name, payloads)
	return err
}

// Listen passes each message to receive, until ctx ends or the connection fails.
func (c *Channel) Listen(ctx context.Context, receive func(message []byte)) error {
	conn, err := pgx.ConnectConfig(ctx, c.db.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN `+pgx.Identifier{c.name}.Sanitize()); err != nil {
		return err
	}
	for message := []byte(nil); ; {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		following, part, _ := strings.Cut(n.Payload, " ")
		if message, err = base64.StdEncoding.AppendDecode(message, []byte(part)); err != nil {
			return fmt.Errorf("a notification is not reckon's: %w", err)
		}
		if following == "0" {
			receive(message)
			message = nil
		}
	}
}
