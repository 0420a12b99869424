package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// outputOf turns the result of a tools/call into what the model and code get.
func outputOf(result gjson.Result) (reckon.Output, error) {
	fields := result.Map()
	structured := fields["structuredContent"]
	out := reckon.Output{Value: raw(structured)}
	var texts []string
	copied := false // the structured result holds an image or the like, as text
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
			copied = copied || strings.Contains(structured.Raw, encoded[:min(len(encoded), 16)])
			texts = append(texts, attach(&out, b["uri"].Str, b["mimeType"].Str, encoded))
		default: // a link, or a kind that is newer than this code
			texts = append(texts, block.Raw)
		}
	}
	out.Text = strings.Join(texts, "\n")
	if out.Value != nil && !copied && !repeats(out.Text, structured) {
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
// result would: it is the same JSON, as the protocol advises, or the other wraps it.
func repeats(text string, structured gjson.Result) bool {
	same := func(v gjson.Result) bool {
		if v.String() == text {
			return true
		}
		a, b := jsontext.Value(text), jsontext.Value(v.Raw)
		return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
	}
	members := structured.Get("@values").Array()
	return len(members) == 1 && same(members[0]) || same(structured)
}
