package python

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
)

func TestSignatures(t *testing.T) {
	type query struct {
		Symbol string `json:"symbol" jsonschema:"a ticker"`
		Days   *int   `json:"days,omitempty"`
	}
	type quote struct {
		Closes []float64         `json:"closes"`
		Tags   map[string]string `json:"tags,omitempty"`
	}
	price := reckon.NewTool("price", "Latest price.", func(context.Context, query) (quote, error) { return quote{}, nil })
	hidden := price
	hidden.Callers = reckon.CodeOnly
	of := func(schema string) reckon.Tool { return reckon.Tool{Schema: json.RawMessage(schema)} }

	const typed = `(*, symbol: str, days: int | None = ...) -> {"closes": list[float], "tags"?: dict[str, str]}`
	for _, c := range []struct {
		tool reckon.Tool
		want string
	}{
		{price, typed},
		{hidden, typed + ":\n    \"\"\"Only from code. Latest price.\n    symbol: a ticker\"\"\""},
		{reckon.Tool{}, "() -> Any"},
		{of(`{"additionalProperties":{"type":"integer"}}`), "(**input: int) -> Any"},
		{of(`{"additionalProperties":false}`), "() -> Any"},
		{of(`{"properties":{"p":{"enum":["1m",true,null],"default":"1m"},"q":true}}`), `(*, p: Literal["1m", True, None] = "1m", q: Any = ...) -> Any`},
		{of(`{"type":"object","properties":{"from":{"type":"string"}},"required":["from"]}`), `(input: {"from": str}, /) -> Any`},
		{of(`{"properties":{"a":{"anyOf":[{"type":"null"},{"$ref":"#/$defs/a.b"}]}},"$defs":{"a.b":{"type":"number"}}}`), "(*, a: float | None = ...) -> Any"},
		{of(`{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"$ref":"#/$defs/a"}}}`), "(*, a: Any = ...) -> Any"},
		{of(`{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"array","items":{"$ref":"#/$defs/a"}}}}`), "(*, a: list[list[list[list[list[list[Any]]]]]] = ...) -> Any"},
	} {
		if got := signature("f", c.tool); got != "async def f"+c.want {
			t.Errorf("got  %s\nwant async def f%s", got, c.want)
		}
	}
}

func TestReferencesThatFanOutStayShort(t *testing.T) {
	var fields []string
	for i := range 40 {
		fields = append(fields, fmt.Sprintf(`"f%d":{"$ref":"#/$defs/n"}`, i))
	}
	node := `"type":"object","properties":{` + strings.Join(fields, ",") + "}"
	got := signature("f", reckon.Tool{ResultSchema: json.RawMessage(`{` + node + `,"$defs":{"n":{` + node + `}}}`)})
	if contains(t, got, `"f39"`); len(got) > maxTypeBytes {
		t.Errorf("the signature has %d bytes", len(got))
	}
}

func TestSpellings(t *testing.T) {
	var tools []reckon.Tool
	for name := range strings.FieldsSeq("a-b a_b a_b_ import sum 2fa plain") {
		tools = append(tools, reckon.Tool{Name: name})
	}
	if got, want := spellings(tools), strings.Fields("a_b__ a_b a_b_ import_ sum_ _2fa plain"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The list of Python's own names is checked against Python.
func TestNoToolHidesABuiltin(t *testing.T) {
	names := newChat(t, Config{}).ok("import builtins, keyword; print(*keyword.kwlist, *filter(str.islower, dir(builtins)), '|')").Text
	names, _, _ = strings.Cut(names, "|")
	for name := range strings.FieldsSeq(names) {
		interactive := name[0] == '_' || name == "copyright" || name == "credits" || name == "license"
		if !interactive && spellings([]reckon.Tool{{Name: name}})[0] == name {
			t.Errorf("a tool may be called %s", name)
		}
	}
}

func TestDescription(t *testing.T) {
	s, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	if alone := s.describe(nil, 0); strings.Contains(alone, "await") || strings.Contains(alone, "saved for the user") {
		t.Errorf("it promises what it lacks:\n%s", alone)
	}
	got := s.describe([]reckon.Tool{double}, 7)
	contains(t, got, "120 seconds", "async def double(*, n: int) -> int", "7 more tools", "search_tools")
	if strings.Contains(got, double.Description) {
		t.Error("a description that the model already has is repeated")
	}
}
