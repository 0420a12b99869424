package ingest

import (
	"errors"
	"strings"
	"testing"
)

func TestJSON(t *testing.T) {
	const want = "a|b / 1|'x' / 2.5|'y'"
	for _, e := range []example{
		{"array", `[{"a":1,"b":"x"},{"b":"y","a":2.5}]`, want, ""},
		{"lines", "\uFEFF{\"a\":1,\"b\":\"x\"}\r\n \r\n{\"a\":2.5,\"b\":\"y\"}", want, ""},
		{"wrapped", `{"n":2,"data":{"tags":["t"],"items":[{"a":1,"b":"x"},{"a":2.5,"b":"y"}]}}`, want, `"data.items"`},
		{"beside a list that is no table", "\uFEFF" + `{"é": [{"y":1},2], "rows" : [{"a":1,"b":"x"},{"a":2.5,"b":"y"}]}`, want, `"é" was left out, as it holds no list of objects: record 2`},
		{"keyed", `{"p":{"a":1},"q":{"a":2}}`, "key|a / 'p'|1 / 'q'|2", ""},
		{"keyed, with lists", `{"p":{"a":1,"b":[{"c":1}]},"q":{"a":2,"b":[]}}`, `key|a|b / 'p'|1|[{"c":1}] / 'q'|2|[]`, ""},
		{"late key", `[{"a":1},{"a":null,"b":true}]`, "a|b / 1| / |true", ""},
		{"nested", `[{"a":{"n": 12345678901234567890.10}},{"a":[]}]`, `a / {"n":12345678901234567890.10} / []`, ""},
		{"large integer", `[{"a":9007199254740993},{"a":1}]`, "a / 9007199254740993 / 1", ""},
		{"numbers are never thousands", `[{"a":1.234,"b":"2,5"},{"a":1E3,"b":"1.000"}]`, "a|b / 1.234|2.5 / 1000|1000", "decimal comma"},
		{"numbers as text", `[{"a":"1.5","zip":"007"}]`, "a|zip / 1.5|'007'", "stored as text"},
		{"empty is not null", `[{"a":""},{"a":null},{"a":"x"}]`, "a / '' /  / 'x'", ""},
		{"padding", `[{"a":" x"}]`, "a / ' x'", "trim()"},
		{"keys that differ by case", `[{"a":1,"A":2}]`, "a|A_2 / 1|2", "numbered"},
		{"NaN", `[{"a":1.5,"b":"\\\" NaN\\"},{"a":NaN,"b":-Infinity}]`, `a|b / 1.5|'\" NaN\' / |'-Infinity'`, "NaN was read as NULL"},
		{"late NaN", "[" + strings.Repeat(`{"a":NaN},{"a":-1},`, 5000) + `{"a":NaN}]`, "… / -1 / ", "NaN was read as NULL"},
		{"by column", `{"a":{"0":1,"7":2.5},"b":{"7":"y","0":"x"}}`, "key|a|b / 0|1|'x' / 7|2.5|'y'", "as pandas"},
		{"keyed, by year", `{"p":{"2023":1},"q":{"2023":2}}`, "key|2023 / 'p'|1 / 'q'|2", ""},
		{"null records", `[null,{"a":1},null]`, "a /  / 1 / ", ""},
		{"half an emoji", `[{"a":"x\ud83d"}]`, "a / 'x\uFFFD'", ""},
	} {
		t.Run(e.name, func(t *testing.T) {
			tables, err := JSON(t.Context(), save(t, "t.json", e.file), options(t), false)
			e.check(t, tables, err)
		})
	}
}

func TestJSONWithSeveralLists(t *testing.T) {
	f, err := JSON(t.Context(), save(t, "t.json", `{"users":[{"id":1}],"orders":[{"n":2},{"n":3}]}`), options(t), false)
	if err != nil || len(f.Tables) != 2 {
		t.Fatal(f, err)
	}
	for i, want := range []string{"users: id / 1", "orders: n / 2 / 3"} {
		if got := f.Tables[i].Part + ": " + draw(t, f.Tables[i]).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestJSONWithoutATable(t *testing.T) {
	for _, c := range []struct {
		file string
		want error
		text string
	}{
		{"", ErrEmpty, ""},
		{`{"a":1}`, ErrNotTabular, ""},
		{`[1,2]`, ErrNotTabular, ""},
		{`[{"a":1},2]`, ErrNotTabular, "record 2"},
		{"[{\"a\":1},\n{\"a\":Nope}]", ErrInvalid, "line 2"},
		{"[{\"a\":1},\n\n{\"a\":2", ErrInvalid, "line 3"},
		{"{\"a\":1}\n{\"a\":2}\n{\"a\":", ErrInvalid, "line 3"},
		{`[{"a":1,"a":2}]`, ErrInvalid, "duplicate"},
	} {
		if _, err := JSON(t.Context(), save(t, "t.json", c.file), options(t), false); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%s: got %v, want %v with %q", c.file, err, c.want, c.text)
		}
	}
}
