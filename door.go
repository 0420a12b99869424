package reckon

import (
	"bytes"
	"encoding/json"
)

type call struct{}

func decodeExact(data []byte, v any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d.Decode(v)
}
