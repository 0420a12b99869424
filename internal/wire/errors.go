package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/cut"
)

// StatusOverloaded is the API's own status for a model that has no capacity.
const StatusOverloaded = 529

// codeSpendLimit marks a 429 that does not end by itself.
const codeSpendLimit = "enforced_spend_limit_reached"

// typeStatus gives the status that goes with each type of error. The last three are Bedrock's, within a stream.
var typeStatus = map[string]int{
	"invalid_request_error": http.StatusBadRequest, "authentication_error": http.StatusUnauthorized, "billing_error": http.StatusPaymentRequired,
	"permission_error": http.StatusForbidden, "not_found_error": http.StatusNotFound, "request_too_large": http.StatusRequestEntityTooLarge,
	"rate_limit_error": http.StatusTooManyRequests, "overloaded_error": StatusOverloaded,
	"validationException": http.StatusBadRequest, "throttlingException": http.StatusTooManyRequests, "serviceUnavailableException": http.StatusServiceUnavailable,
}

// StatusOf returns an error's status or, if it came within a stream or a batch, the one that its type stands for, or 0.
func StatusOf(e *claude.Error) int { return cmp.Or(e.Status, typeStatus[e.Type]) }

// IsOverloaded reports whether the model has no capacity, for anybody.
func IsOverloaded(e *claude.Error) bool {
	return StatusOf(e) == StatusOverloaded || StatusOf(e) == http.StatusServiceUnavailable || e.Type == "overloaded_error"
}

// IsBusy reports whether an error comes of load, and so ends by itself.
func IsBusy(e *claude.Error) bool {
	return e.Retryable && (IsOverloaded(e) || StatusOf(e) == http.StatusTooManyRequests || e.Status == http.StatusBadGateway)
}

// NobodyThere reports whether the host has no address, or nothing listens at it.
func NobodyThere(e *claude.Error) bool {
	dns, ok := errors.AsType[*net.DNSError](e.Err)
	return ok && dns.IsNotFound || errors.Is(e.Err, syscall.ECONNREFUSED)
}

// Backoff returns how long to wait before retry number n, counted from 0: what
// the server asked for, or else base doubled n times, up to sixteen times
// base, less up to a quarter at random.
func Backoff(e *claude.Error, n int, base time.Duration) time.Duration {
	if e.RetryAfter > 0 {
		return e.RetryAfter
	}
	wait := base << min(n, 4)
	return wait - rand.N(wait/4+1)
}

const (
	hintBaseURL = "check that the base URL is that of a Messages API"
	hintKey     = "set ANTHROPIC_API_KEY to a key from https://platform.claude.com/settings/keys"
)

// explain turns an error of the SDK or the connection into a [*claude.Error].
func (c *Client) explain(err error, model claude.Model) *claude.Error {
	if api, ok := errors.AsType[*anthropic.Error](err); ok {
		err = statusError(api.StatusCode, api.Response.Header, api.RawJSON())
	}
	if e, ok := errors.AsType[*claude.Error](err); ok {
		e.Hint = cmp.Or(e.Hint, c.hint(e, model))
		return e
	}
	if strings.Contains(err.Error(), "no Anthropic credentials found") { // the SDK keeps its sentinel private
		return &claude.Error{Message: "no API key was found", Hint: hintKey + ", or give the base URL of a local server"} // redaction would hide the word after "key:"
	}
	e := &claude.Error{Message: "cannot reach " + c.host + ": " + rootCause(err).Error(), Hint: "check the network and the base URL", Err: err}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch _, network := errors.AsType[net.Error](err); {
	case untrusted:
		e.Hint = "check the base URL, or have the system trust that certificate"
	case errors.Is(err, http.ErrSchemeMismatch):
		e.Hint = "begin the base URL with http://"
	case network:
		e.Retryable = true
	default: // such as a cloud's credentials
		e.Message, e.Hint = "cannot send to "+c.host+": "+err.Error(), ""
	}
	return e
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func statusError(status int, header http.Header, body string) *claude.Error {
	e := bodyError(body)
	e.Status, e.RequestID = status, cmp.Or(header.Get("request-id"), e.RequestID)
	e.Message = cmp.Or(e.Message, http.StatusText(status), "the request failed")
	e.Retryable = status >= 500 && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported ||
		status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests
	if should, err := strconv.ParseBool(header.Get("x-should-retry")); err == nil {
		e.Retryable = should
	}
	if e.Code == codeSpendLimit {
		e.Retryable = false
	}
	if d, err := time.ParseDuration(header.Get("retry-after-ms") + "ms"); err == nil {
		e.RetryAfter = d
	} else if d, err := time.ParseDuration(header.Get("retry-after") + "s"); err == nil {
		e.RetryAfter = d
	} else if at, err := http.ParseTime(header.Get("retry-after")); err == nil {
		e.RetryAfter = time.Until(at)
	}
	return e
}

// bodyError reads an error body or event. The clouds put the message at the top, and FastAPI in "detail".
func bodyError(body string) *claude.Error {
	root := gjson.Parse(body)
	detail := root.Get("error")
	var paths []string
	for _, path := range detail.Get("details.paths").Array() {
		paths = append(paths, path.Str)
	}
	return &claude.Error{
		Type: detail.Get("type").Str, Code: detail.Get("details.error_code").Str, Paths: paths,
		Message:   cmp.Or(detail.Get("message").Str, detail.Str, root.Get("message").Str, cut.Runes(root.Get("detail").String(), 500)),
		RequestID: root.Get("request_id").Str, Window: int(detail.Get("n_ctx").Int()),
	}
}

// eventError reads an error that arrived after HTTP 200.
func eventError(data string) *claude.Error {
	e := bodyError(data)
	e.Message = cmp.Or(e.Message, "the reply broke off with an error")
	status := StatusOf(e)
	e.Retryable = status == 0 || status >= http.StatusInternalServerError || status == http.StatusTooManyRequests && e.Code != codeSpendLimit
	return e
}

func brokenStream(format string, args ...any) *claude.Error {
	return &claude.Error{Message: fmt.Sprintf(format, args...), Retryable: true}
}

func brokenConnection(err error) *claude.Error {
	e := brokenStream("the connection broke during the reply: %v", rootCause(err))
	e.Err = err
	return e
}

// malformed begins the message for a reply that came whole and cannot be read.
const malformed = "malformed reply: "

// IsMalformed reports whether an error's text is that of a reply that came whole and cannot be read.
func IsMalformed(text string) bool { return strings.HasPrefix(text, malformed) }

func (c *Client) hint(e *claude.Error, model claude.Model) string {
	switch {
	case strings.Contains(e.Message, "anthropic-workspace-id"), e.Status == http.StatusNotFound && strings.HasPrefix(e.Message, "Workspace"):
		return "give the id of one of the key's workspaces in ANTHROPIC_WORKSPACE_ID, --workspace or Config.Workspace"
	case e.Status == http.StatusUnauthorized && c.platform.Name != "":
		return "check your credentials for " + c.platform.Name
	case e.Status == http.StatusUnauthorized && c.keyGiven:
		return "the key was refused; check Config.APIKey"
	case e.Status == http.StatusUnauthorized:
		return "the key is missing or was refused; " + hintKey
	case e.Status == http.StatusPaymentRequired, e.Code == codeSpendLimit:
		return "check the account's billing and spend limit"
	case e.Status == http.StatusForbidden:
		return "these credentials may not use that model or feature"
	case e.Status == http.StatusNotFound && strings.Contains(e.Message, "model"):
		return fmt.Sprintf("%q is unknown or retired there; try %s", model.ID, claude.DefaultModel)
	case e.Status == http.StatusNotFound && e.Type == "", e.Status == http.StatusMethodNotAllowed:
		return hintBaseURL
	case e.Status == http.StatusTooManyRequests:
		return "wait, or run fewer requests at once"
	}
	return ""
}

// A Complaint is a cause of refusal that a client can repair by itself.
type Complaint int

// The complaints that [ComplaintOf] recognises.
const (
	NoComplaint   Complaint = iota
	BoundThinking           // a thinking block belongs to another prefix
	BadThinking             // a thinking block cannot be verified at all
	BadImage                // an image or document is not acceptable
	BadContainer            // the container is gone
	TooLong                 // the request exceeds the window or the size limit
)

// ComplaintOf says why the API refused the request. Most of these refusals have no
// error code, so it goes by their wording.
func ComplaintOf(e *claude.Error) Complaint {
	says := func(s string) bool { return strings.Contains(e.Message, s) }
	switch {
	case e.Status == http.StatusRequestEntityTooLarge, says("prompt is too long"), says("exceeds the available context size"):
		return TooLong
	case e.Status != http.StatusBadRequest && e.Status != http.StatusNotFound:
		return NoComplaint
	case says("bound to a different conversation"):
		return BoundThinking
	case says("Invalid `signature`"), says("thinking.signature"), says("Invalid `data` in `redacted_thinking`"),
		says("in the latest assistant message cannot be modified"), says("assistant message cannot be `thinking`"):
		return BadThinking
	case len(e.Paths) > 0, e.Code == "document_text_limit_exceeded", says(".image."), says("Could not process image"), says("many-image"), says("image input is not supported"), says(".pdf."):
		return BadImage
	case says("container"), says("Container"):
		return BadContainer
	}
	return NoComplaint
}
