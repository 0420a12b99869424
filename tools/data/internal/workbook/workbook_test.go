package workbook_test

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

const noLimit = 1 << 40

func public(t *testing.T, name string) []*workbook.Sheet {
	sheets, err := workbook.Read(t.Context(), corpus.Path(t, "data/workbooks/"+name), noLimit)
	if err != nil {
		t.Fatal(name, err)
	}
	return sheets
}

// same reports whether a cell is what excelize finds stored in it.
func same(cell table.Cell, stored string, in1904 bool) bool {
	x, err := strconv.ParseFloat(stored, 64)
	if cell.Text == stored || err != nil {
		return strings.TrimSpace(cell.Text) == strings.TrimSpace(stored)
	}
	if y, err := strconv.ParseFloat(cell.Text, 64); err == nil {
		return math.Abs(x-y) <= 1e-14*math.Abs(x)
	}
	at, _ := excelize.ExcelDateToTime(x, in1904)
	return cell.Text == at.Format(time.DateOnly) && x == math.Trunc(x) || cell.Text == at.Format(time.DateTime) ||
		cell.Text == strconv.FormatBool(x == 1) || cell.Text == "9¹" && stored == "91"
}

func TestEveryCellAgreesWithExcelize(t *testing.T) {
	paths, _ := filepath.Glob(corpus.Path(t, "data/workbooks") + "/*.xlsx")
	cells := 0
	for _, path := range paths {
		other, err := excelize.OpenFile(path, excelize.Options{RawCellValue: true})
		if err != nil {
			t.Fatal(err)
		}
		properties, _ := other.GetWorkbookProps()
		for _, s := range public(t, filepath.Base(path)) {
			rows, _ := other.GetRows(s.Name, excelize.Options{RawCellValue: true}) // a chart has none
			for r := range max(len(rows), len(s.Rows)) {
				ours, theirs := at(s.Rows, r), at(rows, r)
				for c := range max(len(ours), len(theirs)) {
					// excelize leaves out the mark's font, which is all that differs in this cell.
					if cells++; !same(at(ours, c), at(theirs, c), properties.Date1904 != nil && *properties.Date1904) && s.Name+strconv.Itoa(r) != "in-cell formatting0" {
						t.Errorf("%s %s %v: got %q, want %q", filepath.Base(path), s.Name, workbook.Position{Row: r, Column: c}, at(ours, c).Text, at(theirs, c))
					}
				}
			}
		}
		other.Close()
	}
	if cells < 7000 {
		t.Errorf("only %d cells were compared", cells)
	}
}

func at[T any](items []T, i int) (item T) {
	if i < len(items) {
		return items[i]
	}
	return item
}

func TestFormatsAgree(t *testing.T) {
	for _, name := range []string{"clippy", "datasets", "deaths", "geometry", "type-me", "date_1904"} {
		old, current := public(t, name+".xls"), public(t, name+".xlsx")
		if len(old) != len(current) {
			t.Fatalf("%s: %d and %d sheets", name, len(old), len(current))
		}
		for i, s := range old {
			if s.Name != current[i].Name || !reflect.DeepEqual(s.Rows, current[i].Rows) || len(s.Merged) != len(current[i].Merged) {
				t.Errorf("%s %s:\n xls %s\nxlsx %s", name, s.Name, sketch(s), sketch(current[i]))
			}
			if got, want := at(s.Tables, 0), at(current[i].Tables, 0); got.Range != want.Range || got.Header != want.Header || got.Totals != want.Totals {
				t.Errorf("%s %s declares %v, want %v", name, s.Name, got, want)
			}
		}
	}
	for _, format := range []string{"xls", "xlsx", "ods"} {
		if s := public(t, "any_sheets."+format); s[0].Hidden || !s[1].Hidden || !strings.HasPrefix(sketch(s[0]), "1|2 / 3|4 / 5|6 /  / 'This workbook") {
			t.Errorf("%s: %s, and the second sheet is hidden: %t", format, sketch(s[0]), s[1].Hidden)
		}
	}
	if got, want := sketch(public(t, "date.ods")[0]), "'2021-01-01'|15 / '2021-01-01 10:10:10'|16 / '10:10:10'|17 / '10:10:10.123'|18"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func sketch(s *workbook.Sheet) string {
	var rows []string
	for _, cells := range s.Rows {
		texts := make([]string, len(cells))
		for i, c := range cells {
			if texts[i] = c.Text; c.Kind == table.Text {
				texts[i] = "'" + c.Text + "'"
			}
		}
		rows = append(rows, strings.Join(texts, "|"))
	}
	return strings.Join(rows, " / ")
}

func ods(t *testing.T, content string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "t.ods"))
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(file)
	w, _ := archive.Create("content.xml")
	fmt.Fprint(w, "<office:document-content>", content, "</office:document-content>")
	if err := errors.Join(archive.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestODS(t *testing.T) {
	sheets, err := workbook.Read(t.Context(), ods(t, `<style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>
		<table:table table:name="My sheet"><table:table-row table:number-rows-repeated="2" table:visibility="collapse">
		<table:table-cell table:number-columns-repeated="2" office:value-type="percentage" office:value="0.125"><text:p>13%</text:p></table:table-cell></table:table-row>
		<table:table-row><table:table-cell table:number-columns-spanned="2"><office:annotation><dc:date>2024</dc:date><text:p>check</text:p></office:annotation>
		<text:p>42<text:span text:style-name="up">3</text:span></text:p></table:table-cell><table:covered-table-cell/>
		<table:table-cell><draw:frame><text:p>a shape</text:p></draw:frame><text:p>a<text:s/>b</text:p><text:p>c</text:p></table:table-cell>
		<table:table-cell office:value-type="float" office:value="501"><text:p>00501</text:p></table:table-cell>
		<table:table-cell table:formula="of:=1/0" office:value-type="float" office:value="0"><text:p>#DIV/0!</text:p></table:table-cell></table:table-row></table:table>
		<table:database-range table:name="T" table:target-range-address="'My sheet'.A1:'My sheet'.B2"/>`), noLimit)
	if err != nil {
		t.Fatal(err)
	}
	s := sheets[0]
	got := fmt.Sprint(sketch(s), s.Comments, s.Merged, s.Tables, s.HiddenRows)
	if want := "0.125|0.125 / 0.125|0.125 / '42³'||'a b\nc'|'00501'|'#DIV/0!'map[A3:check] [{A3 B3}] [{{A1 B2} T true false}] map[0:true 1:true]"; got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestRepeatsAreBounded(t *testing.T) {
	_, err := workbook.Read(t.Context(), ods(t, `<table:table><table:table-row table:number-rows-repeated="1000000">
		<table:table-cell table:number-columns-repeated="1000"><text:p>x</text:p></table:table-cell></table:table-row></table:table>`), 1<<20)
	if !errors.Is(err, workbook.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestEmptyHiddenRowsTakeNoMemory(t *testing.T) {
	sheets, err := workbook.Read(t.Context(), ods(t, `<table:table><table:table-row table:number-rows-repeated="1000000" table:visibility="collapse">
		<table:table-cell/></table:table-row></table:table>`), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	if n := len(sheets[0].HiddenRows); n > 0 {
		t.Errorf("%d rows are kept", n)
	}
}

func TestADeadlineIsNoDamage(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := workbook.Read(ctx, ods(t, `<table:table><table:table-row><table:table-cell><text:p>x</text:p></table:table-cell></table:table-row></table:table>`), noLimit)
	if err == nil || err.Error() != context.DeadlineExceeded.Error() {
		t.Errorf("got %v", err)
	}
}

func TestHTMLAndXML(t *testing.T) {
	page, err := workbook.ReadHTML(t.Context(), strings.NewReader(`<html><style>td{}</style><h1>Sales &amp; costs</h1><table>
		<tr><th rowspan=2>k<th colspan=2>n<tr><th>a<th>b<tr><td>x<br>y<td x:num="1234.567">1,235<td>42<sup>3</sup></table><p>End`), noLimit)
	if want := "'Sales & costs' / 'k'|'n' / |'a'|'b' / 'x y'|1234.567|'42³' /  / 'End'"; err != nil || sketch(page[0]) != want {
		t.Errorf("got %s, %v", sketch(at(page, 0)), err)
	}
	book, err := workbook.ReadXML(t.Context(), strings.NewReader(`<?xml version="1.0" encoding="GBK"?><Workbook><Worksheet ss:Name="s"><Table><Row ss:Index="2">
		<Cell ss:MergeAcross="1"><Data ss:Type="String">k</Data><Comment><Data>check</Data></Comment></Cell><Cell><Data ss:Type="Number">1.5</Data></Cell>
		<Cell ss:Index="5"><Data ss:Type="DateTime">2024-01-31T00:00:00.000</Data></Cell></Row></Table></Worksheet></Workbook>`), noLimit)
	if want := " / 'k'||1.5||'2024-01-31'map[A2:check]"; err != nil || fmt.Sprint(sketch(book[0]), book[0].Comments) != want {
		t.Errorf("got %s, %v", sketch(at(book, 0)), err)
	}
}

// TestADamagedXLS must neither panic nor hang, whichever bytes are wrong.
func TestADamagedXLS(t *testing.T) {
	whole, path := corpus.Read(t, "data/workbooks/deaths.xls"), filepath.Join(t.TempDir(), "t.xls")
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		damaged := append([]byte(nil), whole...)
		for range 20 {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := workbook.Read(t.Context(), path, 64<<20); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
