package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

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

// nodeOf compresses only text, as numbers gain little and are then slower to read.
func nodeOf(f table.Field) parquet.Node {
	switch width := widthOf(f); f.Kind {
	case table.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case table.Int:
		if width == digits32 {
			return parquet.Int(32)
		}
		return parquet.Int(64)
	case table.Decimal:
		stored := map[int]parquet.Type{digits32: parquet.Int32Type, digits64: parquet.Int64Type}[width]
		return parquet.Decimal(f.Places, width, cmp.Or(stored, parquet.FixedLenByteArrayType(16)))
	case table.Float:
		return parquet.Leaf(parquet.DoubleType)
	case table.Date:
		return parquet.Date()
	case table.Time:
		return parquet.TimeAdjusted(parquet.Microsecond, false)
	case table.Timestamp, table.Instant:
		return parquet.TimestampAdjusted(parquet.Microsecond, f.Kind == table.Instant)
	case table.Blob:
		return parquet.Compressed(parquet.Leaf(parquet.ByteArrayType), &parquet.Snappy)
	case table.JSON:
		return parquet.Compressed(parquet.JSON(), &parquet.Snappy)
	}
	return parquet.Compressed(parquet.Encoded(parquet.String(), &parquet.RLEDictionary), &parquet.Snappy)
}

func (c *column) valueOf(text string, s *scratch) (parquet.Value, bool) {
	switch c.Kind {
	case table.Bool:
		return parquet.BooleanValue(text == "true"), text == "true" || text == "false"
	case table.Int, table.Decimal:
		return exactValue(c.Field, text)
	case table.Float:
		x, err := strconv.ParseFloat(text, 64)
		return parquet.DoubleValue(x), err == nil || errors.Is(err, strconv.ErrRange)
	case table.Date, table.Time, table.Timestamp, table.Instant:
		n, ok := parseMoment(c.Kind, text)
		if c.low, c.high = min(c.low, n), max(c.high, n); c.Kind == table.Date {
			return parquet.Int32Value(int32(n)), ok
		}
		return parquet.Int64Value(n), ok
	}
	if c.Kind != table.Blob && !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	s.text = append(s.text, text...)
	return parquet.ByteArrayValue(s.text[len(s.text)-len(text):]), true
}

// exactValue returns a number as a count of the field's last place.
func exactValue(f table.Field, text string) (parquet.Value, bool) {
	const zeros = "00000000000000000000000000000000000000"
	whole, fraction, _ := strings.Cut(text, ".")
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > f.Places {
		return parquet.Value{}, false
	}
	units := whole
	if f.Places > 0 {
		units = whole + fraction + zeros[:f.Places-len(fraction)]
	}
	if width := widthOf(f); width <= digits64 {
		n, err := strconv.ParseInt(units, 10, 64)
		if width == digits32 {
			return parquet.Int32Value(int32(n)), err == nil && int64(int32(n)) == n
		}
		return parquet.Int64Value(n), err == nil
	}
	n, ok := new(big.Int).SetString(units, 10)
	if !ok || n.BitLen() > 127 {
		return parquet.Value{}, false
	} else if n.Sign() < 0 {
		n.Add(n, new(big.Int).Lsh(big.NewInt(1), 128)) // two's complement
	}
	return parquet.FixedLenByteArrayValue(n.FillBytes(make([]byte, 16))), true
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
