package workbook

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/reckon/reckon/internal/corpus"
)

const fuzzLimit = 1 << 20

// checkSheets fails if a reader has given what its callers cannot use.
func checkSheets(t *testing.T, sheets []*Sheet) {
	for _, s := range sheets {
		if len(s.Rows) > maxRows {
			t.Errorf("%d rows", len(s.Rows))
		}
		for _, declared := range s.Tables {
			if !declared.valid() {
				t.Errorf("the range %v is declared", declared.Range)
			}
		}
	}
}

// biff spells a record whose fields take two bytes each.
func biff(kind uint16, fields ...uint16) []byte {
	record, _ := binary.Append(nil, binary.LittleEndian, append([]uint16{kind, 2 * uint16(len(fields))}, fields...))
	return record
}

// FuzzXLS changes the records of an xls file.
func FuzzXLS(f *testing.F) {
	shared := func(sheetAt uint16) []byte {
		return bytes.Join([][]byte{
			biff(recBOF, 0x600), biff(recDate1904, 1), biff(recXF, 0, 14), biff(recFont, 0, 0, 0, 0, 1), biff(recBoundSheet, sheetAt, 0, 0, 0x0101, 's'),
			biff(recSST, 1, 0, 1, 0, 3, 'a'<<8), biff(0x3C, 'b'<<8), biff(0x3C, 'c'<<8), biff(recEOF),
		}, nil)
	}
	seed := bytes.Join([][]byte{
		shared(uint16(len(shared(0)))), biff(recBOF, 0x600), biff(recLabelSst, 0, 0, 0, 0, 0), biff(recMulRk, 1, 0, 0, 42, 0, 1, 43, 0, 1),
		biff(recFormula, 2, 0, 0, 0, 0, 0, 0xFFFF), biff(recString, 1, 'x'<<8), biff(recMergeCells, 1, 0, 1, 0, 0), biff(recNote, 0, 0, 0, 1),
		biff(recFeature11, make([]uint16, 22)...), biff(recEOF),
	}, nil)
	if b := newBook(f.Context(), fuzzLimit); b.readBIFF(seed) != nil || len(b.sheets[0].Rows) != 3 {
		f.Fatal("the seed is no workbook")
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stream []byte) {
		if b := newBook(t.Context(), fuzzLimit); b.readBIFF(stream) == nil {
			checkSheets(t, b.sheets)
		}
	})
}

// FuzzContainer changes a whole xls file, with the container around its records.
func FuzzContainer(f *testing.F) {
	f.Add(corpus.Read(f, "cases/old.xls"))
	path := filepath.Join(f.TempDir(), "t.xls")
	f.Fuzz(func(t *testing.T, file []byte) {
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		if sheets, err := Read(t.Context(), path, fuzzLimit); err == nil {
			checkSheets(t, sheets)
		}
	})
}

// FuzzXLSX changes one part of an xlsx file, since the archive would notice other changes.
func FuzzXLSX(f *testing.F) {
	file := excelize.NewFile()
	_ = file.SetSheetRow("Sheet1", "A1", &[]any{"k", "n", 1.5, true})
	_ = file.AddTable("Sheet1", &excelize.Table{Range: "A1:B2"})
	_ = file.MergeCell("Sheet1", "C1", "C2")
	_ = file.AddComment("Sheet1", excelize.Comment{Cell: "A1", Text: "check"})
	whole, err := file.WriteToBuffer()
	if err != nil {
		f.Fatal(err)
	}
	parts, _ := zip.NewReader(bytes.NewReader(whole.Bytes()), int64(whole.Len()))
	for _, part := range parts.File {
		r, _ := part.Open()
		if content, _ := io.ReadAll(r); len(content) < 4<<10 {
			f.Add(part.Name, content)
		}
	}
	path := filepath.Join(f.TempDir(), "t.xlsx")
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		var changed bytes.Buffer
		archive := zip.NewWriter(&changed)
		for _, part := range parts.File {
			if part.Name != name {
				_ = archive.Copy(part)
			} else if w, err := archive.CreateHeader(&zip.FileHeader{Name: name}); err == nil {
				_, _ = w.Write(content)
			}
		}
		_ = archive.Close() // a buffer does not fail
		if err := os.WriteFile(path, changed.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		if sheets, err := Read(t.Context(), path, fuzzLimit); err == nil {
			checkSheets(t, sheets)
		}
	})
}

// FuzzMarkup gives text to the readers of ods, HTML and XML Spreadsheet 2003.
func FuzzMarkup(f *testing.F) {
	f.Add(`<table name="s"><table-row number-rows-repeated="2"><table-cell value-type="time" time-value="PT1H" number-rows-spanned="2">` +
		`<annotation><p>a</p></annotation><p>1<span>2</span><s c="2"/></p></table-cell></table-row></table><database-range name="T" target-range-address="s.A1:s.B2"/>`)
	f.Add(`<table><tr><th rowspan=2>k<td colspan=2 x:num="1.5">2<sup>3</sup><tr><td>x<br></table>`)
	f.Add(`<Worksheet><Row Index="2"><Cell Index="3" MergeDown="1"><Data Type="Number">1</Data><Comment><Data>a</Data></Comment></Cell></Row></Worksheet>`)
	f.Fuzz(func(t *testing.T, text string) {
		if b := newBook(t.Context(), fuzzLimit); b.readODS(xml.NewDecoder(strings.NewReader(text))) == nil {
			checkSheets(t, b.sheets)
		}
		page, _ := ReadHTML(t.Context(), strings.NewReader(text), fuzzLimit)
		book, _ := ReadXML(t.Context(), strings.NewReader(text), fuzzLimit)
		checkSheets(t, append(page, book...))
	})
}
