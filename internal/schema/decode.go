package schema

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Decode reads JSON that has passed the schema of v's type into v. Numbers in
// an interface stay exact, as [json.Number]. A Go integer also takes 5.0 or
// 1e3, which a schema counts as integers and encoding/json does not.
func Decode(text []byte, v any) error {
	err := decodeExact(text, v)
	if err != nil {
		if n, invalid := parse(text); invalid == nil {
			spellIntegers(n)
			err = decodeExact(n.encode(nil), v)
		}
	}
	return err
}

func decodeExact(text []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	return d.Decode(v)
}

// spellIntegers writes whole numbers out in digits, unless that takes very many.
func spellIntegers(n *node) {
	for i := range n.kids {
		spellIntegers(&n.kids[i])
	}
	if n.kind != '0' {
		return
	}
	if d := parseDecimal(n.text); d.exp >= 0 && d.exp <= 40 {
		n.text = decimal{sign: d.sign, digits: d.digits}.String() + strings.Repeat("0", int(d.exp))
	}
}
