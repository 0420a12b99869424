package journaltest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// Stores often keep microseconds, so the samples have nothing finer.
var when = time.Date(2027, 1, 2, 12, 0, 0, 123456000, time.UTC)

// notes returns n small entries that follow the first known.
func notes(known, n int) []record.Entry {
	entries := make([]record.Entry, n)
	for i := range entries {
		seq := known + i + 1
		entries[i] = record.Entry{Seq: seq, Time: when, Note: &record.Note{Text: fmt.Sprint("Note ", seq)}}
	}
	return entries
}

// sample returns an entry of every kind with every field set, and then a large one.
func sample() []record.Entry {
	var entries []record.Entry
	for field := range reflect.TypeFor[record.Entry]().Fields() {
		if field.Type.Kind() == reflect.Pointer {
			e := record.Entry{Seq: len(entries) + 1, Time: when}
			fill(reflect.ValueOf(&e).Elem().FieldByIndex(field.Index), 0)
			entries = append(entries, e)
		}
	}
	return append(entries, record.Entry{Seq: len(entries) + 1, Time: when, Result: &record.Result{Text: strings.Repeat("A long result. ", 20_000)}})
}

// fill sets every field within v, so that the samples follow package record as it grows.
func fill(v reflect.Value, depth int) {
	// The keys are neither sorted nor by length, and the numbers do not survive a float.
	const raw = `{"zebra":1.50,"a":9007199254740993,"mm":{"y":"<b>&","x":null}}`
	switch p := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*p = []byte(raw)
		return
	case *claude.Block:
		*p = claude.ParseBlock([]byte(`{"type":"tool_use","name":"f","id":"toolu_1","input":` + raw + `}`))
		return
	case *time.Time:
		*p = when
		return
	}
	const deepest = 8 // where a type that holds itself ends
	switch kind := v.Kind(); {
	case depth > deepest:
	case kind == reflect.String:
		v.SetString("Text with a NUL \x00, 'quotes', \"more\", ü and 😀")
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(7)
	case v.CanFloat():
		v.SetFloat(0.1 + 1e-16)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth+1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), depth+1)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, depth+1)
		fill(value, depth+1)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, depth+1)
			}
		}
	}
}

// compare holds entries to the order of their keys and the spelling of their
// numbers. Spacing, the escapes of markup and time zones are free, as they are to the API.
func compare(got, want []record.Entry) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d entries, want %d", len(got), len(want))
	}
	for i, e := range got {
		e.Time = e.Time.UTC()
		g, err := json.Marshal(e)
		if err != nil {
			return fmt.Errorf("entry %d: %w", want[i].Seq, err)
		}
		w, _ := json.Marshal(want[i]) // the samples can be
		if bytes.Equal(g, w) {
			continue
		}
		at := 0
		for at < min(len(g), len(w)) && g[at] == w[at] {
			at++
		}
		fault := "was changed"
		if sameValue(g, w) {
			fault = "had its JSON reordered or respelled, which loses the prompt cache (keep the bytes, not a map or jsonb)"
		}
		at = max(0, at-30)
		return fmt.Errorf("entry %d %s: got …%.90s…, want …%.90s…", want[i].Seq, fault, g[at:], w[at:])
	}
	return nil
}

func sameValue(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}
