package recording

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// An Object is a JSON object whose numbers are as they were written.
type Object = map[string]any

// Decode reads JSON with exact numbers.
func Decode[T any](text string) (v T, err error) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	err = d.Decode(&v)
	return v, err
}

// Message returns the response as one JSON message, without any block that
// never closed. It shares no code with the product's reader, to check that by.
func (r Response) Message(t testing.TB) (message Object) {
	t.Helper()
	object := func(text string) Object {
		o, err := Decode[Object](text)
		if err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return o
	}
	if !r.Streamed() {
		return object(r.Body)
	}
	open, inputs := map[any]Object{}, map[any]string{}
	for line := range strings.Lines(r.Body) {
		data, ok := strings.CutPrefix(line, "data:")
		if !ok {
			continue
		}
		event := object(data)
		index := event["index"]
		delta, _ := event["delta"].(Object)
		switch block := open[index]; event["type"] {
		case "message_start":
			message = event["message"].(Object)
		case "content_block_start":
			open[index] = event["content_block"].(Object)
		case "content_block_delta":
			inputs[index] += applyDelta(block, delta)
		case "content_block_stop":
			if inputs[index] != "" {
				block["input"] = object(inputs[index])
			}
			message["content"] = append(message["content"].([]any), block)
		case "message_delta":
			maps.Copy(message, delta)
			for name, count := range event["usage"].(Object) {
				if count != nil {
					message["usage"].(Object)[name] = count
				}
			}
		}
	}
	return message
}

// applyDelta changes the block, or returns a piece of its input.
func applyDelta(block, delta Object) string {
	switch kind := strings.TrimSuffix(delta["type"].(string), "_delta"); kind {
	case "input_json":
		return delta["partial_json"].(string)
	case "citations":
		earlier, _ := block[kind].([]any)
		block[kind] = append(earlier, delta["citation"])
	case "compaction":
		maps.Copy(block, delta)
		block["type"] = kind
	default:
		earlier, _ := block[kind].(string)
		block[kind] = earlier + delta[kind].(string)
	}
	return ""
}
