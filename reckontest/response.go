package reckontest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/redact"
)

// A response is what a [Recording] keeps of an answer. It has one of Events, Body and Text.
type response struct {
	Status int               `json:"status"`
	Events []json.RawMessage `json:"events,omitempty"`
	Body   json.RawMessage   `json:"body,omitempty"`
	Text   string            `json:"text,omitempty"`
}

func keepResponse(live *http.Response, body string, hide *redact.Redactor) (kept response, err error) {
	kept.Status = live.StatusCode
	switch kind := live.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "text/event-stream"):
		kept.Events, err = keepEvents(body, hide)
	case json.Valid([]byte(body)):
		kept.Body = hide.JSON([]byte(body))
	case utf8.ValidString(body):
		kept.Text = hide.String(body)
	default:
		err = fmt.Errorf("a response of type %q cannot be searched for secrets, so it cannot be recorded", kind)
	}
	return kept, err
}

// deltaFields are the deltas that come in pieces, and the field of each that has the piece.
var deltaFields = map[string]string{"text_delta": "delta.text", "thinking_delta": "delta.thinking", "input_json_delta": "delta.partial_json"}

// keepEvents returns the events of a stream. The pieces of each block are joined
// in its first delta, since a secret may be split between two.
func keepEvents(stream string, hide *redact.Redactor) ([]json.RawMessage, error) {
	type joined struct {
		at    int
		field string
		text  strings.Builder
	}
	var events []json.RawMessage
	blocks := map[string]*joined{}
	for line := range strings.Lines(stream) {
		data, ok := strings.CutPrefix(line, "data:")
		if event := gjson.Parse(data); !ok || !gjson.Valid(data) || event.Get("type").Str == "ping" {
			continue
		} else if field := deltaFields[event.Get("delta.type").Str]; field != "" {
			key := event.Get("index").Raw + field
			if blocks[key] != nil {
				blocks[key].text.WriteString(event.Get(field).Str)
				continue
			}
			blocks[key] = &joined{at: len(events), field: field}
			blocks[key].text.WriteString(event.Get(field).Str)
		}
		events = append(events, hide.JSON(pretty.Ugly([]byte(data))))
	}
	for _, b := range blocks {
		whole := b.text.String()
		if b.field == deltaFields["input_json_delta"] && gjson.Valid(whole) { // as it will be in the next request
			whole = string(hide.JSON([]byte(whole)))
		} else {
			whole = hide.String(whole)
		}
		var err error
		if events[b.at], err = sjson.SetBytes(events[b.at], b.field, whole); err != nil {
			return nil, err
		}
	}
	return events, nil
}

func (r response) http(request *http.Request) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}, "Retry-After-Ms": {"1"}} // a recorded failure needs no wait
	var body strings.Builder
	body.WriteString(r.Text)
	body.Write(pretty.Ugly(r.Body))
	for _, event := range r.Events {
		header.Set("Content-Type", "text/event-stream")
		fmt.Fprintf(&body, "event: %s\ndata: %s\n\n", gjson.GetBytes(event, "type").Str, pretty.Ugly(event))
	}
	return &http.Response{
		StatusCode: r.Status, Status: fmt.Sprint(r.Status, " ", http.StatusText(r.Status)), Header: header,
		Body: io.NopCloser(strings.NewReader(body.String())), ContentLength: int64(body.Len()), Request: request,
	}
}
