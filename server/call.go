package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

// A call is one request to the API.
type call struct {
	*http.Request
	user   *User
	store  journal.Jobs // as the conversation's owner sees it
	w      http.ResponseWriter
	id     string // of the conversation in the path
	link   string // by which the user reads it, if it is shared with them
	status int    // of success
}

// patience is how long a client may take to send or to take a piece of data.
const patience = 30 * time.Second

// extendWrite gives the client time, from now on, to take what is written.
func extendWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)) // not every writer has deadlines
}

// Write writes to the client, and fails if that has stopped reading.
func (c *call) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 64<<10) {
		extendWrite(c.w)
		n, err := c.w.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *call) reply(v any) error {
	writeJSON(c.w, c.status, v)
	return nil
}

// attach says that the response is a file to save, in which nothing may run.
func (c *call) attach(name, media string) {
	h := c.w.Header()
	h.Set("Content-Type", media)
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// number returns a whole number that a client gave as text, or otherwise if it gave none.
func number(name, text string, otherwise, least, most int) (int, error) {
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	extendWrite(w)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // it fails only if the client has left
}

// A refusal is an error that the client is told of.
type refusal struct {
	Message string `json:"error" jsonschema:"what went wrong, and how to do better"`
	Tokens  bool   `json:"tokens,omitempty" jsonschema:"with 401: the server takes tokens"`
	SignIn  bool   `json:"sign_in,omitempty" jsonschema:"with 401: a browser can sign in at /auth/sign-in"`

	status int
	wait   time.Duration // before another try
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{Message: fmt.Sprintf(format, args...), status: status}
}

func (r *refusal) retryAfter(d time.Duration) *refusal {
	r.wait = d
	return r
}

var errNoRun = refuse(http.StatusNotFound, "there is no such run")

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case ok:
	case errors.Is(err, reckon.ErrNotFound):
		refused = errNoRun
	case errors.Is(err, reckon.ErrBusy):
		refused = refuse(http.StatusConflict, "the conversation is busy with another request").retryAfter(time.Second)
	default:
		refused = refuse(http.StatusInternalServerError, "the server has failed, and its log says why")
		if r.Context().Err() == nil {
			s.cfg.Log.Error("a request failed", "route", r.Pattern, "error", err)
		}
	}
	if refused.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if refused.wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((refused.wait+time.Second-1)/time.Second)))
	}
	writeJSON(w, refused.status, refused)
}
