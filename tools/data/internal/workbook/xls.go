package workbook

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/richardlehane/mscfb"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// The kinds of record that are read, by their names in [MS-XLS] 2.3.
const (
	recFormula, recEOF, recNote, recDate1904, recFilePass = 0x06, 0x0A, 0x1C, 0x22, 0x2F
	recFont, recObj, recBoundSheet, recMulRk, recRString  = 0x31, 0x5D, 0x85, 0xBD, 0xD6
	recXF, recMergeCells, recSST, recLabelSst, recTxO     = 0xE0, 0xE5, 0xFC, 0xFD, 0x1B6
	recNumber, recLabel, recBoolErr, recString, recRow    = 0x203, 0x204, 0x205, 0x207, 0x208
	recRK, recFormat, recBOF, recFeature11, recFeature12  = 0x27E, 0x41E, 0x809, 0x872, 0x878
)

var (
	errPassword = errors.New("the workbook is protected by a password: save it without one")
	errBefore97 = errors.New("workbooks of Excel 95 and earlier cannot be read: save it as xlsx")

	errorValues = map[int]string{0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!", 0x2A: "#N/A"}
)

// An xls is a workbook of Excel 97 to 2003.
type xls struct {
	*book
	formats formats
	styles  []int // the id of each one's format
	fonts   int
	raised  map[int]bool // by font
	strings []string
	starts  []int // of the sheets in the stream

	// Of the sheet that is being read.
	sheet   *Sheet
	pending Position // the formula whose text comes next
	object  int      // the drawing whose text comes next
	texts   map[int]string
}

func (b *book) readXLS(file *os.File) error {
	stream, err := b.workbookStream(file)
	if err != nil {
		return err
	}
	return b.readBIFF(stream)
}

func (b *book) readBIFF(stream []byte) error {
	x := xls{book: b, formats: formats{}, raised: map[int]bool{}}
	if err := x.walk(stream, x.readShared); errors.Is(err, errPassword) || errors.Is(err, errBefore97) {
		return err
	} else if err != nil {
		return damaged(err)
	}
	for i, s := range b.sheets {
		x.sheet, x.texts = s, map[int]string{}
		if err := x.walk(stream[min(x.starts[i], len(stream)):], x.readSheet); err != nil {
			return fmt.Errorf("sheet %q: %w", s.Name, damaged(err))
		}
	}
	return nil
}

func (b *book) workbookStream(file *os.File) ([]byte, error) {
	container, err := mscfb.New(file)
	if err != nil {
		return nil, damaged(err)
	}
	for _, f := range container.File {
		switch name := strings.ToLower(f.Name); {
		case name == "encryptedpackage":
			return nil, errPassword
		case name != "workbook" || len(f.Path) > 0:
		case f.Size > min(b.unpack, maxPart):
			return nil, ErrTooLarge
		default:
			stream, err := io.ReadAll(f)
			return stream, damaged(err)
		}
	}
	for _, f := range container.File {
		if strings.EqualFold(f.Name, "book") {
			return nil, errBefore97
		}
	}
	return nil, errors.New("this is a document of Office, but not a workbook")
}

// walk gives use the records of one part of the stream, less those of its charts.
func (x *xls) walk(stream []byte, use func(*record) error) error {
	for depth := 0; ; {
		r, rest, err := nextRecord(stream)
		if x.unpack -= int64(len(stream) - len(rest)); x.unpack < 0 { // sheets may claim the same bytes
			return ErrTooLarge
		}
		stream = rest
		if r.kind == recBOF {
			depth++
		}
		if err == nil && depth == 0 {
			err = errors.New("a part does not start where the index says")
		} else if err == nil && depth == 1 {
			err = use(&r)
		}
		if err == nil && r.short {
			err = io.ErrUnexpectedEOF
		}
		if r.kind == recEOF {
			depth--
		}
		if err != nil || depth == 0 {
			return err
		}
	}
}

func (x *xls) readShared(r *record) error {
	const biff8, worksheet = 0x600, 0
	switch r.kind {
	case recBOF:
		if r.int(2) != biff8 {
			return errBefore97
		}
	case recFilePass:
		return errPassword
	case recDate1904:
		x.in1904 = r.int(2) == 1
	case recFormat:
		id := r.int(2)
		x.formats[id] = parseFormat(r.text(2, nil))
	case recXF:
		x.styles = append(x.styles, r.skip(2).int(2))
	case recFont:
		if x.fonts == 4 { // no font has this number
			x.fonts++
		}
		x.raised[x.fonts] = r.skip(8).int(2) == 1
		x.fonts++
	case recBoundSheet:
		if start, state, kind := r.int(4), r.int(1), r.int(1); kind == worksheet {
			x.addSheet(r.text(1, nil)).Hidden = state&3 != 0
			x.starts = append(x.starts, start)
		}
	case recSST:
		for n := r.skip(4).int(4); n > 0 && len(r.data)+len(r.more) > 0 && !r.short; n-- {
			x.strings = append(x.strings, r.text(2, x.raised))
		}
	}
	return nil
}

func (r *record) position() Position { return Position{r.int(2), r.int(2)} }

func (r *record) cellRange() Range {
	top, bottom, left, right := r.int(2), r.int(2), r.int(2), r.int(2)
	return Range{Position{top, left}, Position{bottom, right}}
}

func (x *xls) readSheet(r *record) error {
	s := x.sheet
	switch r.kind {
	case recLabelSst, recLabel, recRString, recNumber, recBoolErr, recFormula:
		return x.readCell(r, r.position(), r.int(2))
	case recRK, recMulRk:
		for at := r.position(); len(r.data) >= 6; at.Column++ {
			if err := s.Set(at, x.number(at, r.int(2), unpackRK(uint32(r.uint(4))))); err != nil {
				return err
			}
		}
	case recString:
		return s.Set(x.pending, textCell(r.text(2, nil)))
	case recRow:
		if row := r.int(2); r.skip(10).int(1)&0x20 != 0 {
			s.HiddenRows[row] = true
		}
	case recMergeCells:
		for n := r.int(2); n > 0 && !r.short; n-- {
			s.Merged = append(s.Merged, r.cellRange())
		}
	case recObj:
		x.object = r.skip(6).int(2)
	case recTxO:
		count := r.skip(10).int(2)
		r.data = nil // the text is in the continuations
		x.texts[x.object] = string(utf16.Decode(r.characters(count, false)))
	case recNote:
		at := r.position()
		s.Comments[at] = x.texts[r.skip(2).int(2)]
	case recFeature11, recFeature12:
		ranges := r.skip(19).int(2)
		t := Table{Range: r.skip(6).cellRange()}
		t.Header, t.Totals = r.skip(8*ranges).int(4) > 0, r.int(4) > 0
		if t.valid() {
			s.Tables = append(s.Tables, t)
		}
	}
	return nil
}

func (x *xls) readCell(r *record, at Position, style int) error {
	var cell table.Cell
	switch r.kind {
	case recLabelSst:
		i := r.int(4)
		if i >= len(x.strings) {
			return fmt.Errorf("row %d refers to text that the workbook lacks", at.Row+1)
		}
		cell = textCell(x.strings[i])
	case recLabel, recRString:
		cell = textCell(r.text(2, nil))
	case recNumber:
		cell = x.number(at, style, math.Float64frombits(r.uint(8)))
	case recBoolErr:
		cell = boolOrError(r.int(1), r.int(1) != 0)
	case recFormula:
		// A result that is no number has its kind in the first byte: text, a truth value or an error.
		switch result := r.uint(8); {
		case result>>48 != 0xFFFF:
			cell = x.number(at, style, math.Float64frombits(result))
		case byte(result) == 1, byte(result) == 2:
			cell = boolOrError(int(byte(result>>16)), byte(result) == 2)
		}
		x.pending = at
		x.sheet.formula(at, cell.Text, true)
	}
	return x.sheet.Set(at, cell)
}

func boolOrError(value int, isError bool) table.Cell {
	if isError {
		return textCell(errorValues[value])
	}
	return textCell(strconv.FormatBool(value != 0))
}

func (x *xls) number(at Position, style int, value float64) table.Cell {
	var f format
	if style < len(x.styles) {
		f = x.formats.of(x.styles[style])
	}
	return x.sheet.number(at, cellText(value), f)
}

// unpackRK reads 30 bits that are an integer or the start of a double, and may count hundredths.
func unpackRK(rk uint32) float64 {
	x := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&2 != 0 {
		x = float64(int32(rk) >> 2)
	}
	if rk&1 != 0 {
		x /= 100
	}
	return x
}
