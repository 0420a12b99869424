package claude

import (
	"fmt"
	"strings"
	"time"
)

// An Error is a failed request, whether it failed before HTTP 200 or after.
type Error struct {
	Status    int    // the HTTP status, or 0 if the failure had none
	Type      string // the API's type, such as "overloaded_error"
	Code      string // the API's error_code, if any
	Message   string
	RequestID string
	Hint      string   // what to do next
	Paths     []string // of the blocks at fault, such as messages.0.content.1, if the API names them
	Window    int      // the tokens that fit, if a local server says so as it refuses more

	Retryable  bool          // the same request may succeed later
	RetryAfter time.Duration // how long the server asked to wait
	Err        error         // the cause, for a failure of the connection
}

func (e *Error) Error() string {
	s := e.Message
	if e.Status != 0 || e.Type != "" {
		origin := e.Type
		if e.Status != 0 {
			origin = strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Type))
		}
		if e.RequestID != "" {
			origin += ", request " + e.RequestID
		}
		s += " (" + origin + ")"
	}
	if e.Hint != "" {
		s += ": " + e.Hint
	}
	return s
}

func (e *Error) Unwrap() error { return e.Err }
