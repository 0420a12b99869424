package schema

import (
	"encoding/json"
	"errors"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"
)

// ownRef matches the start of a reference to a place in its own schema.
var ownRef = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`("\$ref"\s*:\s*"#)([/"])`) })

// Wrap returns a schema as one of an object, which is all that the API holds an
// answer to. Any other becomes the object's one member, for [Unwrap] to take out.
func Wrap(raw json.RawMessage) (object json.RawMessage, wrapped bool) {
	if gjson.GetBytes(raw, "type").Str == "object" {
		return raw, false
	}
	raw = ownRef().ReplaceAll(raw, []byte("${1}/properties/answer${2}"))
	return json.RawMessage(`{"type":"object","properties":{"answer":` + string(raw) + `},"required":["answer"],"additionalProperties":false}`), true
}

// Unwrap returns the value in an answer whose schema [Wrap] has wrapped.
func Unwrap(answer string) json.RawMessage { return json.RawMessage(gjson.Get(answer, "answer").Raw) }

// CheckAnswer returns an error unless an answer is JSON that fits a schema.
func CheckAnswer(raw json.RawMessage, answer string) error {
	if !json.Valid([]byte(answer)) {
		return errors.New("it is not JSON")
	}
	s, err := Compile(raw)
	if err != nil {
		return err
	}
	return s.Validate([]byte(answer))
}
