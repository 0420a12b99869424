package columnar

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// The digits that integers of 32 and 64 bits always hold.
const digits32, digits64 = 9, 18

// widthOf rounds the digits of a number up to those of the integer that stores it.
func widthOf(f table.Field) int {
	switch {
	case f.Digits <= digits32:
		return digits32
	case f.Digits <= digits64 || f.Kind == table.Int:
		return digits64
	}
	return f.Digits
}

// TypeName returns the type that DuckDB reads a field as.
func TypeName(f table.Field) string {
	switch {
	case f.Kind == table.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", widthOf(f), f.Places)
	case f.Kind == table.Int && widthOf(f) == digits32:
		return "INTEGER"
	}
	return typeNames[f.Kind]
}

var typeNames = [...]string{
	table.Text: "VARCHAR", table.Bool: "BOOLEAN", table.Int: "BIGINT", table.Float: "DOUBLE", table.Date: "DATE", table.Time: "TIME",
	table.Timestamp: "TIMESTAMP", table.Instant: "TIMESTAMPTZ", table.Blob: "BLOB", table.JSON: "JSON",
}

func typeOf(f table.Field) parquet.Type {
	switch width := widthOf(f); f.Kind {
	case table.Bool:
		return parquet.BooleanType
	case table.Int:
		if width == digits32 {
			return parquet.Int(32).Type()
		}
		return parquet.Int(64).Type()
	case table.Decimal:
		stored := map[int]parquet.Type{digits32: parquet.Int32Type, digits64: parquet.Int64Type}[width]
		return parquet.Decimal(f.Places, width, cmp.Or(stored, parquet.FixedLenByteArrayType(16))).Type()
	case table.Float:
		return parquet.DoubleType
	case table.Date:
		return parquet.Date().Type()
	case table.Time:
		return parquet.TimeAdjusted(parquet.Microsecond, false).Type()
	case table.Timestamp, table.Instant:
		return parquet.TimestampAdjusted(parquet.Microsecond, f.Kind == table.Instant).Type()
	case table.Blob:
		return parquet.ByteArrayType
	case table.JSON:
		return parquet.JSON().Type()
	}
	return parquet.String().Type()
}

func elementOf(f table.Field) format.SchemaElement {
	t := typeOf(f)
	e := format.SchemaElement{Name: f.Name, Type: thrift.New(*t.PhysicalType()), RepetitionType: thrift.New(format.Optional)}
	if logical := t.LogicalType(); logical != nil {
		e.LogicalType = *logical
	}
	if converted := t.ConvertedType(); converted != nil {
		e.ConvertedType.Set(*converted)
	}
	if f.Kind == table.Decimal {
		e.Scale, e.Precision = thrift.New(int32(f.Places)), thrift.New(int32(widthOf(f)))
	}
	if t.Kind() == parquet.FixedLenByteArray {
		e.TypeLength.Set(int32(t.Length()))
	}
	return e
}

// unitsOf spells a number as a count of its last place, unless it has more places.
func unitsOf(text string, places int) (units string, ok bool) {
	const zeros = "00000000000000000000000000000000000000"
	whole, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > places {
		return "", false
	}
	return whole + fraction + zeros[:places-len(fraction)], true
}

// wideInteger returns digits as 128 bits in two's complement, or nil.
func wideInteger(digits string) []byte {
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok || n.BitLen() > 127 {
		return nil
	} else if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	return n.FillBytes(make([]byte, 16))
}

const secondsInDay = 24 * 60 * 60

var layouts = [...][]string{
	table.Date: {time.DateOnly}, table.Time: {time.TimeOnly}, table.Timestamp: {time.DateTime},
	table.Instant: {time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateTime + "Z07:00:00"},
}

// parseMoment returns a date in days and the rest in microseconds, since 1970 or midnight.
func parseMoment(kind table.Kind, text string) (int64, bool) {
	for _, layout := range layouts[kind] {
		switch t, err := time.ParseInLocation(layout, text, time.UTC); {
		case err != nil:
		case kind == table.Date:
			return t.Unix() / secondsInDay, true
		case kind == table.Time:
			return t.AddDate(1970, 0, 0).UnixMicro(), true
		default:
			return t.UnixMicro(), true
		}
	}
	return 0, false
}

func spellMoment(kind table.Kind, n int64) string {
	switch kind {
	case table.Date:
		return time.Unix(n*secondsInDay, 0).UTC().Format(time.DateOnly)
	case table.Instant:
		return time.UnixMicro(n).UTC().Format(time.DateTime + ".999999-07")
	}
	return time.UnixMicro(n).UTC().Format(time.DateTime + ".999999")
}
