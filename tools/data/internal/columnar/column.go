package columnar

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// maxDictionary is the size in bytes past which text is written value by value.
const maxDictionary = 256 << 10

// A Column holds the values of one field in the current group of rows.
type Column struct {
	field    table.Field
	physical format.Type

	runs    []byte // of values and of NULLs, as Parquet's definition levels
	run     int    // the length of the last run, which is not yet in runs
	defined bool   // the last run is of values
	nulls   int64

	values     []byte           // in the plain encoding; with a dictionary, its entries
	dictionary map[string]int32 // nil unless the field is text with few different values
	indexes    []int32
	numbered   []int32 // by the caller's number for a value, one more than its index

	low, high   int64 // of the group's integers
	first, last int64 // of the integers of earlier groups

	body, packed, pages []byte // in which a group is encoded
}

func newColumn(f table.Field) *Column {
	c := &Column{field: f, physical: *typeOf(f).PhysicalType(), low: math.MaxInt64, high: math.MinInt64, first: math.MaxInt64, last: math.MinInt64}
	if f.Kind == table.Text {
		c.dictionary = map[string]int32{}
	}
	return c
}

func (c *Column) size() int { return len(c.values) + 4*len(c.indexes) + len(c.runs) }

func (c *Column) extend(defined bool, n int) {
	if c.defined != defined {
		c.endRun()
	}
	c.run += n
}

// endRun stores the last run and starts one of the other sort.
func (c *Column) endRun() {
	if c.run > 0 {
		c.runs = append(binary.AppendUvarint(c.runs, uint64(c.run)<<1), 0)
		if c.defined {
			c.runs[len(c.runs)-1] = 1
		}
	}
	c.run, c.defined = 0, !c.defined
}

// Nulls adds n NULLs.
func (c *Column) Nulls(n int) {
	if n > 0 {
		c.extend(false, n)
		c.nulls += int64(n)
	}
}

// Int adds a number as a count of the field's last place, a date in days since
// 1970, or a time in microseconds. It reports whether the field can hold it.
func (c *Column) Int(n int64) bool {
	switch {
	case c.physical == format.Int32 && int64(int32(n)) == n:
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(n))
	case c.physical == format.Int64:
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(n))
	case c.physical == format.FixedLenByteArray:
		c.values = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(c.values, uint64(n>>63)), uint64(n))
	default:
		return false
	}
	c.low, c.high = min(c.low, n), max(c.high, n)
	c.extend(true, 1)
	return true
}

// Text adds a value to a field of text, JSON or bytes.
func (c *Column) Text(s string) {
	c.extend(true, 1)
	if i, ok := c.dictionary[s]; ok {
		c.indexes = append(c.indexes, i)
		return
	}
	if c.dictionary != nil && len(c.values)+len(s) > maxDictionary {
		c.dropDictionary()
	}
	if c.dictionary != nil {
		c.indexes = append(c.indexes, int32(len(c.dictionary)))
		c.dictionary[strings.Clone(s)] = c.indexes[len(c.indexes)-1]
	}
	if c.field.Kind != table.Blob && !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(s))), s...)
}

// Numbered is [Column.Text] for a value that the caller has a small number for, or else 0.
func (c *Column) Numbered(number int, s string) {
	c.Text(s)
	if number > 0 && c.dictionary != nil {
		c.numbered = append(c.numbered, make([]int32, max(0, number+1-len(c.numbered)))...)
		c.numbered[number] = c.indexes[len(c.indexes)-1] + 1
	}
}

// Repeat is a fast way to add the value of a number again. It may decline.
func (c *Column) Repeat(number int) bool {
	if number >= len(c.numbered) || c.numbered[number] == 0 {
		return false
	}
	c.extend(true, 1)
	c.indexes = append(c.indexes, c.numbered[number]-1)
	return true
}

func (c *Column) dropDictionary() {
	var entries [][]byte
	for rest := c.values; len(rest) > 0; {
		size := 4 + binary.LittleEndian.Uint32(rest)
		entries, rest = append(entries, rest[:size]), rest[size:]
	}
	c.values = nil
	for _, i := range c.indexes {
		c.values = append(c.values, entries[i]...)
	}
	c.dictionary, c.indexes, c.numbered = nil, nil, nil
}

// Parse adds a value that is spelled as in a [table.Cell]. It adds nothing and
// returns false if the field cannot hold it whole.
func (c *Column) Parse(text string) bool {
	switch c.field.Kind {
	case table.Bool:
		if text != "true" && text != "false" {
			return false
		}
		c.values = append(c.values, byte(len("false")-len(text))) // packed into bits by encode
	case table.Int, table.Decimal:
		units, ok := unitsOf(text, c.field.Places)
		if c.physical != format.FixedLenByteArray {
			n, err := strconv.ParseInt(units, 10, 64)
			return ok && err == nil && c.Int(n)
		}
		wide := wideInteger(units)
		if !ok || wide == nil {
			return false
		}
		c.values = append(c.values, wide...)
	case table.Float:
		x, err := strconv.ParseFloat(text, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return false
		}
		c.values = binary.LittleEndian.AppendUint64(c.values, math.Float64bits(x))
	case table.Date, table.Time, table.Timestamp, table.Instant:
		n, ok := parseMoment(c.field.Kind, text)
		return ok && c.Int(n)
	default:
		c.Text(text)
		return true
	}
	c.extend(true, 1)
	return true
}

// Range spells the first and the last value in a column of dates or
// timestamps, as in "2024-01-01 to 2024-12-31". It is empty for any other.
// Call it after [Writer.Close].
func (c *Column) Range() string {
	if kind := c.field.Kind; c.first <= c.last && (kind == table.Date || kind == table.Timestamp || kind == table.Instant) {
		return spellMoment(kind, c.first) + " to " + spellMoment(kind, c.last)
	}
	return ""
}

// encode turns the group's values into pages, and starts the next group. The
// offset of the data page that it returns counts from the start of the pages.
func (c *Column) encode(rows int) (chunk format.ColumnMetaData, err error) {
	chunk = format.ColumnMetaData{
		Type: c.physical, PathInSchema: []string{c.field.Name}, NumValues: int64(rows), Statistics: c.statistics(),
		Encoding: []format.Encoding{format.RLE, format.Plain},
	}
	if c.physical == format.ByteArray { // numbers gain little, and are then slower to read
		chunk.Codec = format.Snappy
	}
	c.endRun()
	c.pages = c.pages[:0]
	data := format.DataPageHeader{NumValues: int32(rows), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	values := c.values
	if c.physical == format.Boolean {
		values = packBits(values)
	} else if len(c.dictionary) > 0 {
		entries := format.DictionaryPageHeader{NumValues: int32(len(c.dictionary)), Encoding: format.Plain}
		if err := c.addPage(&chunk, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(entries)}, values); err != nil {
			return chunk, err
		}
		if values, err = parquet.RLEDictionary.EncodeInt32(values[:0], c.indexes); err != nil {
			return chunk, err
		}
		data.Encoding, chunk.Encoding, chunk.DataPageOffset = format.RLEDictionary, append(chunk.Encoding, format.RLEDictionary), int64(len(c.pages))
	}
	c.body = append(append(binary.LittleEndian.AppendUint32(c.body[:0], uint32(len(c.runs))), c.runs...), values...)
	err = c.addPage(&chunk, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(data)}, c.body)

	clear(c.dictionary)
	clear(c.numbered)
	c.runs, c.values, c.indexes, c.nulls = c.runs[:0], c.values[:0], c.indexes[:0], 0
	c.first, c.last, c.low, c.high = min(c.first, c.low), max(c.last, c.high), math.MaxInt64, math.MinInt64
	return chunk, err
}

// statistics let a filter skip the groups that cannot match.
func (c *Column) statistics() format.Statistics {
	s := format.Statistics{NullCount: c.nulls}
	if size := map[format.Type]int{format.Int32: 4, format.Int64: 8}[c.physical]; size > 0 && c.low <= c.high {
		s.MinValue = binary.LittleEndian.AppendUint64(nil, uint64(c.low))[:size]
		s.MaxValue = binary.LittleEndian.AppendUint64(nil, uint64(c.high))[:size]
	}
	return s
}

func (c *Column) addPage(chunk *format.ColumnMetaData, header format.PageHeader, content []byte) error {
	stored := content
	if chunk.Codec == format.Snappy {
		c.packed = s2.EncodeSnappy(c.packed[:cap(c.packed)], content)
		stored = c.packed
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(content)), int32(len(stored))
	start, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	c.pages = append(append(c.pages, start...), stored...)
	chunk.TotalUncompressedSize += int64(len(start) + len(content))
	chunk.TotalCompressedSize = int64(len(c.pages))
	return err
}

func packBits(bits []byte) []byte {
	packed := make([]byte, (len(bits)+7)/8)
	for i, bit := range bits {
		packed[i/8] |= bit << (i % 8)
	}
	return packed
}
