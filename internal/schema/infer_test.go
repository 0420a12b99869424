package schema

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

type quote struct {
	Symbol string   `json:"symbol" jsonschema:"ticker, such as NVDA"`
	Days   int      `json:"days,omitempty"`
	Tags   []string `json:"tags,omitzero"`
}

type tree struct {
	Children []*tree `json:"children"`
}

// checked reads itself, as an input with defaults does.
type checked quote

func (c *checked) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*quote)(c)) }

func TestInfer(t *testing.T) {
	const quoteSchema = `{"type":"object","properties":{"symbol":{"type":"string","description":"ticker, such as NVDA"},` +
		`"days":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}}},"required":["symbol"],"additionalProperties":false}`
	for _, c := range []struct {
		value any
		want  string
	}{
		{quote{Tags: []string{"a"}}, quoteSchema},
		{&quote{}, quoteSchema},
		{checked{}, quoteSchema},
		{struct{}{}, `{"type":"object","properties":{},"additionalProperties":false}`},
		{map[string]any{"a": nil}, `{"type":"object","additionalProperties":{}}`},
		{map[int]bool{-1: true}, `{"type":"object","additionalProperties":{"type":"boolean"},"propertyNames":{"pattern":"^-?[0-9]+$"}}`},
		{json.RawMessage("[1]"), `{}`},
		{time.Now(), `{"type":"string","format":"date-time"}`},
		{json.Number("1.5"), `{"type":"number"}`},
		{[]*big.Int{nil, big.NewInt(1)}, `{"type":"array","items":{"type":["integer","null"]}}`},
		{[]byte("x"), `{"type":"string","contentEncoding":"base64"}`},
		{[1]int8{}, `{"type":"array","items":{"type":"integer","minimum":-128,"maximum":127},"minItems":1,"maxItems":1}`},
		{netip.Addr{}, `{"type":"string"}`},
		{tree{[]*tree{nil, {[]*tree{}}}}, `{"type":"object","properties":{"children":{"type":"array","items":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}},` +
			`"required":["children"],"additionalProperties":false}`},
		{[]tree{}, `{"type":"array","items":{"$ref":"#/$defs/tree"},"$defs":{"tree":{"type":"object","properties":{"children":{"type":"array",` +
			`"items":{"anyOf":[{"$ref":"#/$defs/tree"},{"type":"null"}]}}},"required":["children"],"additionalProperties":false}}}`},
	} {
		if got := inferAndCheck(t, c.value); got != c.want {
			t.Errorf("%T:\n got %s\nwant %s", c.value, got, c.want)
		}
	}
}

// inferAndCheck returns the schema of v, which v's own JSON must fit.
func inferAndCheck(t *testing.T, v any) string {
	t.Helper()
	raw, err := Infer(reflect.TypeOf(v))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(v)
	if err := compile(t, string(raw)).Validate(text); err != nil {
		t.Errorf("%s does not fit %s: %v", text, raw, err)
	}
	return string(raw)
}

func TestInferFollowsEncodingJSON(t *testing.T) {
	type left struct{ Both, Shadowed, Left int }
	type Right struct {
		Both  int
		Other string `json:"Left"`
	}
	type Absent struct{ Maybe int }
	type outer struct {
		left
		Right
		*Absent
		quote    `json:"quote"`
		Shadowed string
		ID       int64  `json:"id,string"`
		Skipped  func() `json:"-"`
		_        chan int
	}
	s, _ := parse([]byte(inferAndCheck(t, outer{})))
	if got := strings.Join(s.get("required").strs(), " "); got != "Left quote Shadowed id" {
		t.Errorf("required: %s", got)
	}
	inferAndCheck(t, outer{Absent: &Absent{}})

	_, err := Infer(reflect.TypeFor[struct{ Done chan int }]())
	if !strings.HasSuffix(message(err), "field Done: JSON cannot hold a chan int") {
		t.Errorf("got %v", err)
	}
}

func TestDecode(t *testing.T) {
	var got struct {
		N   []int64
		Any any
	}
	err := Decode([]byte(`{"N":[5.0,-1e3,0.0,9007199254740993.0],"Any":12345678901234567890}`), &got)
	if text, _ := json.Marshal(got); err != nil || string(text) != `{"N":[5,-1000,0,9007199254740993],"Any":12345678901234567890}` {
		t.Errorf("got %s, %v", text, err)
	}
	for _, number := range []string{"1.5", "1e30", "1e999999999"} {
		if err := Decode([]byte(number), new(int)); err == nil {
			t.Errorf("%s was taken as an int", number)
		}
	}
}

func BenchmarkInferAndCompile(b *testing.B) {
	for b.Loop() {
		raw, _ := Infer(reflect.TypeFor[quote]())
		compile(b, string(raw))
	}
}
