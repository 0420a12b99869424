package mcp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// outputOf turns the result of a tools/call into what the model and code get.
func outputOf(result gjson.Result) (reckon.Output, error) {
	fields := result.Map()
	structured := fields["structuredContent"]
	out := reckon.Output{Value: raw(structured)}
	var texts []string
	media := false
	for _, block := range fields["content"].Array() {
		if block.Get("type").Str == "resource" {
			block = block.Get("resource")
		}
		b := block.Map()
		encoded := cmp.Or(b["data"].Str, b["blob"].Str)
		switch {
		case b["text"].Exists():
			texts = append(texts, b["text"].String())
		case encoded != "":
			media = true
			texts = append(texts, attach(&out, b["uri"].Str, b["mimeType"].Str, encoded))
		default: // a link, or a kind that is newer than this code
			texts = append(texts, block.Raw)
		}
	}
	out.Text = strings.Join(texts, "\n")
	if out.Value != nil && !media && !repeats(out.Text, structured) {
		out.Text = strings.TrimSpace(out.Text + "\n" + structured.Raw)
	}
	if fields["isError"].Bool() {
		return reckon.Output{}, errors.New(out.Text)
	}
	return out, nil
}

// attach adds binary content to out if the model can take it, and returns the text that stands in its place.
func attach(out *reckon.Output, uri, kind, encoded string) string {
	label := strings.TrimSpace(uri + " " + kind)
	data, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil:
		return fmt.Sprintf("[%s: not valid base64]", label)
	case strings.HasPrefix(kind, "image/"), kind == "application/pdf":
		out.Attachments = append(out.Attachments, reckon.Attachment{Name: label, Data: data})
		return "[" + label + "]"
	case strings.HasPrefix(kind, "text/"), kind == "application/json":
		return string(data)
	}
	return fmt.Sprintf("[%s: %d bytes that cannot be shown]", label, len(data))
}

// repeats reports whether the text tells the model all that the structured
// result would: it is JSON too, as the protocol advises, or the other wraps it.
func repeats(text string, structured gjson.Result) bool {
	if gjson.Parse(text).Type == gjson.JSON && gjson.Valid(text) {
		return true
	}
	members := structured.Get("@values").Array()
	return len(members) == 1 && members[0].String() == text
}
