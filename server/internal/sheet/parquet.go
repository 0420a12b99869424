package sheet

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// FromParquet returns the rows of a Parquet file, which it reads a page at a time.
func FromParquet(path string) Rows {
	return func(yield func([]Cell, error) bool) {
		if err := readParquet(path, func(row []Cell) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func readParquet(path string, take func([]Cell) bool) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(in, info.Size())
	if err != nil {
		return err
	}
	fields := file.Schema().Fields()
	cells, spellers := make([]Cell, len(fields)), make([]func(parquet.Value) Cell, len(fields))
	for i, f := range fields {
		if !f.Leaf() || f.Repeated() {
			return UnfitError(fmt.Sprintf("the column %.100q holds lists or records: ask for the table with that column as text", f.Name()))
		}
		cells[i], spellers[i] = Cell{Text: f.Name()}, spellerOf(f.Type())
	}
	if !take(cells) {
		return nil
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	for batch := make([]parquet.Row, 256); ; {
		n, err := reader.ReadRows(batch)
		for _, row := range batch[:n] {
			for i, value := range row {
				cells[i] = Cell{}
				if !value.IsNull() {
					cells[i] = spellers[i](value)
				}
			}
			if !take(cells) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// spellerOf returns what turns the values of a type into cells.
func spellerOf(t parquet.Type) func(parquet.Value) Cell {
	text := func(spell func(parquet.Value) string) func(parquet.Value) Cell {
		return func(v parquet.Value) Cell { return Cell{Text: spell(v)} }
	}
	logical := t.LogicalType()
	if logical == nil {
		logical = new(format.LogicalType)
	}
	switch l := logical.Value.(type) {
	case *format.DecimalType:
		return func(v parquet.Value) Cell { return Cell{decimal(v, int(l.Scale)), true} }
	case *format.DateType:
		return text(func(v parquet.Value) string { return time.Unix(integer(v)*24*60*60, 0).UTC().Format(time.DateOnly) })
	case *format.TimeType:
		return text(func(v parquet.Value) string { return moment(v, l.Unit).Format("15:04:05.999999999") })
	case *format.TimestampType:
		layout := "2006-01-02 15:04:05.999999999"
		if l.IsAdjustedToUTC {
			layout += "-07"
		}
		return text(func(v parquet.Value) string { return moment(v, l.Unit).Format(layout) })
	case *format.UUIDType:
		return text(func(v parquet.Value) string {
			b := v.ByteArray()
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		})
	case *format.IntType:
		if !l.IsSigned && l.BitWidth == 64 {
			return func(v parquet.Value) Cell { return Cell{strconv.FormatUint(v.Uint64(), 10), true} }
		} else if !l.IsSigned {
			return func(v parquet.Value) Cell { return Cell{strconv.FormatUint(uint64(v.Uint32()), 10), true} }
		}
	}
	switch t.Kind() {
	case parquet.Boolean:
		return text(parquet.Value.String)
	case parquet.Int32, parquet.Int64:
		return func(v parquet.Value) Cell { return Cell{strconv.FormatInt(integer(v), 10), true} }
	case parquet.Float:
		return func(v parquet.Value) Cell { return float(float64(v.Float()), 32) }
	case parquet.Double:
		return func(v parquet.Value) Cell { return float(v.Double(), 64) }
	}
	if logical.Value == nil {
		return text(func(v parquet.Value) string { return `\x` + hex.EncodeToString(v.ByteArray()) })
	}
	return text(func(v parquet.Value) string { return string(v.ByteArray()) })
}

// integer returns a value of 32 or 64 bits, with its sign.
func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func float(x float64, bits int) Cell {
	notation := byte('f')
	if size := math.Abs(x); size >= 1e15 || size > 0 && size < 1e-6 {
		notation = 'e'
	}
	return Cell{strconv.FormatFloat(x, notation, -1, bits), !math.IsNaN(x) && !math.IsInf(x, 0)}
}

func moment(v parquet.Value, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(integer(v)).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(integer(v)).UTC()
	}
	return time.Unix(0, integer(v)).UTC()
}

// decimal writes a count of the last of so many places.
func decimal(v parquet.Value, places int) string {
	var digits string
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		digits = strconv.FormatInt(integer(v), 10)
	} else {
		b := v.ByteArray() // in two's complement
		units := new(big.Int).SetBytes(b)
		if len(b) > 0 && b[0] >= 0x80 {
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		digits = units.String()
	}
	if places <= 0 {
		return digits
	}
	digits, negative := strings.CutPrefix(digits, "-")
	digits = strings.Repeat("0", max(places+1-len(digits), 0)) + digits
	digits = digits[:len(digits)-places] + "." + digits[len(digits)-places:]
	if negative {
		return "-" + digits
	}
	return digits
}
