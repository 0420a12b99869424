package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/reckon/reckon/reckontest"
)

// pdfOf returns a PDF with one line of text.
func pdfOf(text string) string {
	content := "BT 20 700 Td /F 12 Tf (" + text + ") Tj ET"
	return fmt.Sprintf(`%%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length %d>>stream
%s
endstream endobj
trailer<</Root 1 0 R>>`, len(content), content)
}

// writeLogins writes a file of each format, with a password of hunter2 and the format's name.
func writeLogins(t *testing.T, dir string) {
	var packed, word bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, "site,password\nshop,hunter2gzip\n")
	archive := zip.NewWriter(&word)
	part, _ := archive.Create("word/document.xml")
	_, _ = io.WriteString(part, "<document><p><r><t>Password: hunter2docx</t></r></p></document>")
	book := excelize.NewFile()
	defer book.Close()
	db, err := sql.Open("sqlite", filepath.Join(dir, "a.db"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec(`CREATE TABLE logins (site, password); INSERT INTO logins VALUES ('shop', 'hunter2sqlite')`)
	err = errors.Join(err, db.Close(), packer.Close(), archive.Close(),
		book.SetSheetRow("Sheet1", "A1", &[]any{"site", "visits", "password"}), book.SetSheetRow("Sheet1", "A2", &[]any{"shop", 3, "hunter2xlsx"}),
		book.SaveAs(filepath.Join(dir, "b.xlsx")),
		parquet.WriteFile(filepath.Join(dir, "c.parquet"), []struct{ Site, Password string }{{"shop", "hunter2parquet"}}))
	if err != nil {
		t.Fatal(err)
	}
	writeIn(t, dir, "d.csv.gz", packed.String())
	writeIn(t, dir, "e.csv", "n,password\n"+strings.Repeat("1,hunter2large\n", 30_000))
	writeIn(t, dir, "f.docx", word.String())
	writeIn(t, dir, "g.pdf", pdfOf("Password: hunter2pdf"))
}

// holding returns the files below dir that have a text in them.
func holding(dir, text string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestAFolderGivesAwayNoPasswordInAnyFormat(t *testing.T) {
	t.Parallel()
	dir, model := t.TempDir(), reckontest.Start(t, reckontest.Say("Done.").Times(3))
	folder := filepath.Join(dir, "shop")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	writeLogins(t, folder)
	writeIn(t, folder, "sales.csv", "item,n\npencil,1\n")
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "reckon", args...)
		cmd.Dir, cmd.Env = dir, environment(dir, model.URL)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", args, err, out)
		}
		return string(out)
	}
	leaked := func() []string { return regexp.MustCompile(`hunter2\w+`).FindAllString(model.Last().Body(), -1) }

	notes := run("ask", "--data", "shop", "Well?")
	if body := model.Last().Body(); leaked() != nil || !strings.Contains(body, "pencil") {
		t.Errorf("the model was sent %v in %s", leaked(), body)
	}
	if interpreter() != "" && !strings.Contains(model.Last().Body(), `user's: \"data/sales.csv\".`) {
		t.Error("scripts can read more than sales.csv")
	}
	if journal := holding(filepath.Join(dir, "home", "data"), "hunter2"); journal != nil {
		t.Errorf("%s has a password", journal)
	}
	if !regexp.MustCompile(`(?s)keys: 5 files.*f.docx: it seems to hold.*g.pdf: it seems to hold`).MatchString(notes) {
		t.Errorf("the user was told %s", notes)
	}

	run("ask", "--data", "shop/f.docx", "--data", "shop/b.xlsx", "Well?")
	if fmt.Sprint(leaked()) != "[hunter2docx]" { // a table's passwords are no samples
		t.Errorf("of files that were named, the model was sent %v", leaked())
	}

	papers := t.TempDir()
	if err := os.Rename(filepath.Join(folder, "f.docx"), filepath.Join(papers, "f.docx")); err != nil {
		t.Fatal(err)
	}
	writeIn(t, papers, "a.md", "Alpha")
	if notes := run("map", "--files", papers, "--parallel", "1", "Well?"); leaked() != nil || !strings.Contains(notes, "f.docx seems to hold") {
		t.Errorf("map sent %v, and said %s", leaked(), notes)
	}

	if listed := run("cache"); holding(filepath.Join(dir, "home", "cache"), "hunter2pdf") == nil || strings.Contains(listed, "\n0 B") {
		t.Errorf("the text of the PDF is not in the cache: %s", listed)
	}
	run("cache", "--clear")
	if left := holding(filepath.Join(dir, "home", "cache"), "hunter2"); left != nil {
		t.Errorf("%s is left in the cache", left)
	}
}
