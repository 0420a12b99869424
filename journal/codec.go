package journal

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/reckon/reckon/claude"
)

// asTagged reads the struct tags as encoding/json does, and takes any JSON that it takes.
var asTagged = jsonv2.JoinOptions(
	jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.FormatDurationAsNano(true), jsonv2.FormatNilSliceAsNull(true),
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// encode returns v as JSON, with each raw value in it byte for byte. An encoder
// would respace those, so it writes a one-byte stand-in for each, which is then replaced.
func encode(v any) (string, error) {
	type hole struct {
		at  int
		raw []byte
	}
	var holes []hole
	size := 0
	leave := func(enc *jsontext.Encoder, raw []byte) error {
		if len(raw) == 0 {
			return enc.WriteToken(jsontext.Null)
		}
		if !jsontext.Value(raw).IsValid(asTagged) {
			return fmt.Errorf("%s is not JSON", enc.StackPointer())
		}
		err := enc.WriteToken(jsontext.Int(0))
		holes, size = append(holes, hole{int(enc.OutputOffset()) - 1, raw}), size+len(raw)
		return err
	}
	frame, err := jsonv2.Marshal(v, asTagged, jsonv2.WithMarshalers(jsonv2.JoinMarshalers(
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, raw *json.RawMessage) error { return leave(enc, *raw) }),
		jsonv2.MarshalToFunc(func(enc *jsontext.Encoder, b *claude.Block) error { return leave(enc, b.Raw) }),
	)))
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.Grow(len(frame) + size)
	from := 0
	for _, h := range holes {
		out.Write(frame[from:h.at])
		out.Write(h.raw)
		from = h.at + 1
	}
	out.Write(frame[from:])
	return out.String(), nil
}

func decode(data []byte, v any) error { return jsonv2.Unmarshal(data, v, asTagged) }

// storable returns s as any text column takes it.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// stamp writes a time so that both databases read it, and so that it sorts as text.
func stamp(t time.Time) string { return t.UTC().Format(stampLayout) }

const stampLayout = "2006-01-02T15:04:05.000000Z"

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }
