package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/reckontest"
)

func TestAudit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "subject.json")
	if err := os.WriteFile(path, []byte(`{"a": {"b": {"c": "ref:a"}}, "d": {"e": "ref:d"}, "ages": [31, "forty"]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	const input = `{"document": "subject"}`
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Call("validate_json", input), reckontest.Call("analyze_json_schema", input), reckontest.Call("detect_cycles", input)),
		reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			found := func(call int, path string) gjson.Result { return gjson.Get(r.Results[call].Text, path) }
			answer, _ := json.Marshal(report{
				Valid:     found(0, "valid").Bool(),
				Structure: "an object of " + found(0, "keys").Raw,
				Cycles:    int(found(2, "cycles.#").Int()),
				Faults:    []fault{{"/ages", "it mixes " + found(1, "schema.properties.ages.items.type").Raw, "write each as a number"}},
			})
			return reckontest.Say(string(answer))
		}),
	)
	t.Setenv("ANTHROPIC_BASE_URL", model.URL)
	t.Setenv("ANTHROPIC_API_KEY", "dummy")

	var out strings.Builder
	if err := audit(t.Context(), &out, path); err != nil {
		t.Fatal(err)
	}
	const want = `valid: true
cycles: 2
structure: an object of ["a","d","ages"]
/ages: it mixes ["string","integer"]; write each as a number
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
