package market

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/sjson"
)

// withPeriods completes the inferred schema of a statement, whose columns are
// not structs: it names the figures of each kind, so that scripts need not guess them.
func withPeriods(schema json.RawMessage) json.RawMessage {
	set := func(path, value string) {
		schema, _ = sjson.SetRawBytes(schema, path, []byte(value)) // the paths are valid
	}
	var refs []string
	for _, kind := range []struct{ statement, name string }{{"income", "Income"}, {"balance_sheet", "BalanceSheet"}, {"cash_flow", "CashFlow"}} {
		// A company that has filed nothing has every figure, as null.
		empty := builder{company: &company{}, statement: statement{Type: kind.statement}}
		var properties, names []string
		for _, cell := range empty.column(period{}) {
			types := `["number","null"]`
			if _, ok := cell.value.(string); ok {
				types = `"string"`
			}
			properties, names = append(properties, fmt.Sprintf(`%q:{"type":%s}`, cell.name, types)), append(names, fmt.Sprintf("%q", cell.name))
		}
		set("$defs."+kind.name, `{"type":"object","properties":{`+strings.Join(properties, ",")+`},"required":[`+strings.Join(names, ",")+`]}`)
		refs = append(refs, `{"$ref":"#/$defs/`+kind.name+`"}`)
	}
	kinds := strings.Join(refs, ",")
	for _, list := range []string{"annual", "quarters"} {
		set("properties."+list, `{"type":"array","description":"newest first","items":{"anyOf":[`+kinds+`]}}`)
	}
	for _, one := range []string{"latest_quarter", "trailing_twelve_months"} {
		set("properties."+one, `{"anyOf":[`+kinds+`,{"type":"null"}]}`)
	}
	return schema
}
