package ingest

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// A styled value has a number format: the id of a built-in one, or a code.
type styled struct{ value, format any }

// book returns a workbook, written by another library, with rows from B2 on.
func book(t *testing.T, rows [][]any, edit func(*excelize.File) error) string {
	f := excelize.NewFile()
	defer f.Close()
	var errs []error
	for r, cells := range rows {
		for c, v := range cells {
			name, _ := excelize.CoordinatesToCellName(c+2, r+2)
			if s, ok := v.(styled); ok {
				var style excelize.Style
				if code, ok := s.format.(string); ok {
					style.CustomNumFmt = &code
				} else {
					style.NumFmt = s.format.(int)
				}
				id, err := f.NewStyle(&style)
				v, errs = s.value, append(errs, err, f.SetCellStyle("Sheet1", name, name, id))
			}
			errs = append(errs, f.SetCellValue("Sheet1", name, v))
		}
	}
	if edit != nil {
		errs = append(errs, edit(f))
	}
	content, err := f.WriteToBuffer()
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestWorkbook(t *testing.T) {
	pairs := [][]any{{"k", "n"}, {"a", 1}, {nil, 2}, {"b", 3}}
	one := func(values ...any) [][]any {
		return [][]any{[]any{"a", "b", "c", "d"}[:len(values)], values}
	}
	for _, e := range []example{
		{"values, not looks", book(t, one(styled{1234.567, 3}, styled{0.125, 9}, styled{5, `0 "days";[Red]-0`}, true), nil), "a|b|c|d / 1234.567|0.125|5|true", ""},
		{"15 digits", book(t, one(0.30000000000000004, 1e-7, 1234567890123456), nil), "a|b|c / 0.3|0.0000001|1234567890123456", ""},
		{"dates", book(t, one(styled{45322, 14}, styled{45322.35138888889, "dd/mm/yyyy hh:mm"}, styled{0.75, 20}, styled{45322, "mmm-yy"}), nil),
			"a|b|c|d / 2024-01-31|2024-01-31 08:26:00|18:00:00|2024-01-31", ""},
		{"1904", book(t, one(styled{43860, 14}), func(f *excelize.File) error {
			return f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})
		}), "a / 2024-01-31", ""},
		{"duration", book(t, one(styled{1.5, "[h]:mm"}), nil), "a / 1.5", "numbers of days"},
		{"zeros", book(t, one(styled{501, "00000"}, "007"), nil), "a|b / '00501'|'007'", ""},
		{"numbers among text with commas", book(t, [][]any{{"n"}, {1.234}, {"2,5"}}, nil), "n / 1.234 / 2.5", "decimal comma"},
		{"title and total", book(t, [][]any{{"Report"}, {}, {"k", "n"}, {"a", 1}, {"b", 2}, {"Total", 3}}, nil), "k|n / 'a'|1 / 'b'|2", `row 7 "Total | 3"`},
		{"merged", book(t, pairs, func(f *excelize.File) error { return f.MergeCell("Sheet1", "B3", "B4") }), "k|n / 'a'|1 / 'a'|2 / 'b'|3", "merged"},
		{"merged years", book(t, [][]any{{"year", "n"}, {2023, 1}, {nil, 2}}, func(f *excelize.File) error { return f.MergeCell("Sheet1", "B3", "B4") }), "year|n / 2023|1 / 2023|2", "repeated"},
		{"merged amounts", book(t, [][]any{{"k", "n"}, {"a", 10}, {"b"}, {"c", 5}}, func(f *excelize.File) error { return f.MergeCell("Sheet1", "C3", "C4") }), "k|n / 'a'|10 / 'b'| / 'c'|5", "first row alone"},
		{"merged both ways", book(t, [][]any{{"k", nil, "n"}, {"a", nil, 1}, {nil, nil, 2}}, func(f *excelize.File) error { return f.MergeCell("Sheet1", "B3", "C4") }), "k|n / 'a'|1 / 'a'|2", "repeated"},
		{"merged header", book(t, [][]any{{"k", "X", nil, "Y"}, {nil, "n", "m", "n", "m"}, {"a", 1, 2, 3, 4}}, func(f *excelize.File) error { return f.MergeCell("Sheet1", "B2", "B3") }),
			"k|X n|X m|Y n|Y m / 'a'|1|2|3|4", ""},
		{"hidden row", book(t, pairs, func(f *excelize.File) error { return f.SetRowVisible("Sheet1", 4, false) }), "k|n / 'a'|1 / |2 / 'b'|3", "hidden"},
		{"formula never computed", book(t, [][]any{{"k", "n"}, {"a", 1}, {"b"}}, func(f *excelize.File) error { return f.SetCellFormula("Sheet1", "C4", "C3*2") }),
			"k|n / 'a'|1 / 'b'|", "formula but not its result: 1 cell (row 4)"},
		{"formula with a stand-in zero", rewrite(t, book(t, one(0), nil), func(part []byte) []byte {
			return bytes.Replace(part, []byte(`<c r="B3">`), []byte(`<c r="B3"><f>1+1</f>`), 1)
		}), "a / 0", "may never have been computed"},
		{"rich text", book(t, one("", 1), func(f *excelize.File) error {
			return f.SetCellRichText("Sheet1", "B3", []excelize.RichTextRun{{Text: "R&D ", Font: &excelize.Font{Bold: true}}, {Text: "lab"}})
		}), "a|b / 'R&D lab'|1", ""},
		{"a hidden row above", book(t, [][]any{{"q", "r"}, {"k", "n"}, {"a", 1}, {"b", 2}}, func(f *excelize.File) error { return f.SetRowVisible("Sheet1", 2, false) }), "k|n / 'a'|1 / 'b'|2", `row 2 "q | r"`},
		{"declared tables that touch", book(t, [][]any{{"k", "n", "who", "age"}, {"a", 1, "Al", 7}, {"b", 2}, {"see", "below"}}, func(f *excelize.File) error {
			return errors.Join(f.AddTable("Sheet1", &excelize.Table{Range: "B2:C4"}), f.AddTable("Sheet1", &excelize.Table{Range: "D2:E3", Name: "People"}))
		}), "k|n / 'a'|1 / 'b'|2 // People: who|age / 'Al'|7", `"see | below"`},
		{"a raised mark", book(t, one("", 1), func(f *excelize.File) error {
			return f.SetCellRichText("Sheet1", "B3", []excelize.RichTextRun{{Text: "42"}, {Text: "a", Font: &excelize.Font{VertAlign: "superscript"}}})
		}), "a|a_text|b / 42|'42[a]'|1", "footnote marks"},
		{"a comment", book(t, one(1), func(f *excelize.File) error {
			return f.AddComment("Sheet1", excelize.Comment{Cell: "B3", Text: "restated"})
		}), "a / 1", `B3 "restated"`},
		{"delimited text", "k\tn\na\t1\n", "k|n / 'a'|1", ""},
		{"a web page", "<table><tr><td>k<td>n<tr><td>Z\xfcrich<td>1,200.5</table>", "k|n / 'Zürich'|1200.5", "not UTF-8"},
		{"empty sheet", book(t, one(1), func(f *excelize.File) error { _, err := f.NewSheet("Empty"); return err }), "a / 1", ""},
	} {
		t.Run(e.name, func(t *testing.T) {
			tables, err := Workbook(t.Context(), save(t, "t.xlsx", e.file), options(t))
			e.check(t, tables, err)
		})
	}
}

// rewrite edits each part of a workbook.
func rewrite(t *testing.T, whole string, edit func([]byte) []byte) string {
	in, err := zip.NewReader(strings.NewReader(whole), int64(len(whole)))
	if err != nil {
		t.Fatal(err)
	}
	var edited bytes.Buffer
	out := zip.NewWriter(&edited)
	for _, f := range in.File {
		r, _ := f.Open()
		content, _ := io.ReadAll(r)
		w, _ := out.Create(f.Name)
		_, _ = w.Write(edit(content))
	}
	out.Close()
	return edited.String()
}

func TestSheetCutShort(t *testing.T) {
	cut := rewrite(t, book(t, [][]any{{"n"}, {1}, {2}}, nil), func(part []byte) []byte {
		part, _, _ = bytes.Cut(part, []byte(`<row r="4"`))
		return part
	})
	if _, err := Workbook(t.Context(), save(t, "t.xlsx", cut), options(t)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v, want an error", err)
	}
}
