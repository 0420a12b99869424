package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func written(t *testing.T, format string, rows Rows) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := Formats[format].Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestTextIsNoFormulaInCSV(t *testing.T) {
	got := written(t, "tsv", FromJSON(`{"columns":["=a"],"rows":[[" =1+1"],["+A1"],["-2+3"],["@x"],["\t=1"],["-$1,200.5"],["-"],[-1e3],["a=b"]]}`)).String()
	if want := "'=a\n' =1+1\n'+A1\n'-2+3\n'@x\n\"'\t=1\"\n-$1,200.5\n-\n-1e3\na=b\n"; got != want {
		t.Errorf("got %q", got)
	}
}

// Readers of CSV pass over an empty line.
func TestARowWithOneMissingValueIsKept(t *testing.T) {
	if got := written(t, "tsv", FromJSON(`{"columns":["n"],"rows":[[1],[null],[3]]}`)).String(); got != "n\n1\n\"\"\n3\n" {
		t.Errorf("got %q", got)
	}
}

func TestAWorkbookKeepsTextAndNumbersApart(t *testing.T) {
	texts := []string{"=1+1", "007", " a<b>&\"c\" ", "two\nlines", "bell\a", "_x0041_", "数据", "12345678901234567"}
	table := [][]Cell{{{Text: "text"}, {Text: "none"}, {Text: "number"}}}
	for i, text := range texts {
		table = append(table, []Cell{{text, i == len(texts)-1}, {}, {"-1.5", true}})
	}
	book, err := excelize.OpenReader(written(t, "xlsx", rowsOf(table)))
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range texts {
		at := func(column string) string { return fmt.Sprint(column, i+2) }
		got, _ := book.GetCellValue("Sheet1", at("A"))
		kind, _ := book.GetCellType("Sheet1", at("A"))
		number, _ := book.GetCellValue("Sheet1", at("C"))
		numberKind, _ := book.GetCellType("Sheet1", at("C"))
		if got != text || kind != excelize.CellTypeInlineString || number != "-1.5" || numberKind != excelize.CellTypeUnset {
			t.Errorf("%q is read as %q of type %d, beside %q of type %d", text, got, kind, number, numberKind)
		}
	}
}

func TestAFullSheetGoesOnInTheNext(t *testing.T) {
	defer func(n int) { sheetRows = n }(sheetRows)
	sheetRows = 3
	book, err := excelize.OpenReader(written(t, "xlsx", FromJSON(`{"columns":["n"],"rows":[[1],[2],[3],[4],[5]]}`)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, name := range book.GetSheetList() {
		rows, _ := book.GetRows(name)
		got = append(got, strings.Join(slices.Concat(rows...), ""))
	}
	if !slices.Equal(got, []string{"n12", "n34", "n5"}) {
		t.Errorf("the sheets have %q", got)
	}
}

func TestATextThatAWorkbookWouldCutIsRefused(t *testing.T) {
	err := writeWorkbook(new(bytes.Buffer), rowsOf([][]Cell{{{Text: "a"}}, {{Text: strings.Repeat("x", maxCell+1)}}}))
	if !errors.As(err, new(UnfitError)) {
		t.Errorf("got %v", err)
	}
}
