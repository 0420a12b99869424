package reckontest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording/events"
)

const statusOverloaded = 529

// An apiError is an error as the API words it.
type apiError struct {
	status    int
	message   string
	code      string
	details   string // further members of error.details, each after a comma
	blameless bool   // the client could not have known better
}

func (e *apiError) Error() string { return e.message }

func refuse(status int, format string, args ...any) *apiError {
	return &apiError{status: status, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return refuse(http.StatusBadRequest, format, args...) }

func coded(code, format string, args ...any) *apiError {
	e := refuse(http.StatusBadRequest, format, args...)
	e.code = code
	return e
}

// unforeseen marks a refusal that the client could not have expected, so that it fails no test.
func unforeseen(err error) error {
	if e, ok := errors.AsType[*apiError](err); ok {
		e.blameless = true
	}
	return err
}

func extraInput(path string) error { return invalid("%s: Extra inputs are not permitted", path) }

// under puts a path before that of an error, if there is one.
func under(path string, err error) error {
	if err == nil {
		return nil
	}
	return reworded(err, "%s.%v", path, err)
}

// reworded returns a refusal with new words, and the code and details of err.
func reworded(err error, format string, args ...any) error {
	e := refuse(http.StatusBadRequest, format, args...)
	if was, ok := errors.AsType[*apiError](err); ok {
		e.code, e.details, e.blameless = was.code, was.details, was.blameless
	}
	return e
}

// pathsMember returns the member of error.details that lists the blocks at fault.
func pathsMember(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	list, _ := json.Marshal(paths) // strings always can be
	return `,"paths":` + string(list)
}

// member returns the "error" member of a body or an event.
func (e *apiError) member() string {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 409: "conflict_error", 413: "request_too_large", 429: "rate_limit_error",
		504: "timeout_error", statusOverloaded: "overloaded_error",
	}[e.status]
	details := ""
	if e.code != "" {
		details = `,"details":{"error_code":` + events.Quote(e.code) + e.details + "}"
	}
	message := cmp.Or(e.message, http.StatusText(e.status), "Overloaded")
	return fmt.Sprintf(`"error":{"type":%q,"message":%s%s}`, cmp.Or(kind, "api_error"), events.Quote(message), details)
}

func (e *apiError) body(x *exchange) string {
	return fmt.Sprintf(`{"type":"error",%s,"request_id":%q}`, e.member(), x.requestID())
}

// checkFields holds an object to a shape: field names parted by spaces, each
// with a colon and the letters of the types that it may have (string, integer,
// number, boolean, list, dictionary), and "!" if it is required. A field with no
// letters may be anything. With open set, other fields are let through.
func checkFields(object gjson.Result, shape string, open bool) (err error) {
	fields := strings.Fields(shape)
	object.ForEach(func(key, value gjson.Result) bool {
		i := slices.IndexFunc(fields, func(field string) bool {
			name, _, _ := strings.Cut(field, ":")
			return name == key.Str
		})
		switch {
		case i < 0 && !open:
			err = extraInput(key.Str)
		case i >= 0 && value.Type != gjson.Null:
			_, types, _ := strings.Cut(strings.TrimSuffix(fields[i], "!"), ":")
			fields = slices.Delete(fields, i, i+1) // a second field of this name is an extra
			if types != "" && !strings.ContainsAny(types, typeLetters(value)) {
				err = invalid("%s: Input should be a valid %s", key.Str, typeName(types[0]))
			}
		}
		return err == nil
	})
	for _, field := range fields {
		if name, _, _ := strings.Cut(field, ":"); err == nil && strings.HasSuffix(field, "!") {
			err = invalid("%s: Field required", name)
		}
	}
	return err
}

func typeLetters(v gjson.Result) string {
	switch {
	case v.Type == gjson.String:
		return "s"
	case v.Type == gjson.Number && v.Num == float64(v.Int()):
		return "in"
	case v.Type == gjson.Number:
		return "n"
	case v.IsBool():
		return "b"
	case v.IsArray():
		return "l"
	}
	return "d"
}

func typeName(letter byte) string {
	return map[byte]string{'s': "string", 'i': "integer", 'n': "number", 'b': "boolean", 'l': "list", 'd': "dictionary"}[letter]
}

// oneOf refuses a value that is present and not among those listed.
func oneOf(path string, v gjson.Result, allowed ...string) error {
	if v.Type == gjson.Null || slices.Contains(allowed, v.Str) {
		return nil
	}
	return invalid("%s: Input should be '%s'", path, strings.Join(allowed, "' or '"))
}

// present reports whether a field was sent and is not null.
func present(v gjson.Result) bool { return v.Type != gjson.Null }
