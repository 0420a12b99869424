package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/documents"
)

// readItems returns the job's questions, and for each the JSON that it was made from.
func (m *mapping) readItems(ctx context.Context) (items []bulk.Item, inputs []json.RawMessage, err error) {
	if len(m.files) > 0 {
		return m.readFiles(ctx)
	} else if len(m.Sources) == 0 {
		return nil, nil, errors.New("give the rows with --data FILE, or documents with --files PATTERN")
	}
	db, err := data.Open(ctx, data.Config{Sources: m.Sources[:1], Encoding: m.Encoding})
	if err != nil {
		return nil, nil, err
	}
	defer db.Close()
	m.Sources = m.Sources[1:] // the model sees one row at a time
	for _, note := range db.Notes() {
		m.screen.Note(note)
	}
	table, err := chooseTable(db.Tables(), m.table)
	if err != nil {
		return nil, nil, err
	}
	var columns []string
	for _, c := range table.Columns {
		columns = append(columns, c.Name)
	}
	prompt, err := parsePrompt(m.job.Title, columns)
	if err != nil {
		return nil, nil, err
	}
	rows, err := db.Rows(ctx, table)
	for _, row := range rows {
		values, input := make([]string, len(row)), []byte{}
		for i, value := range row {
			values[i] = string(value)
			if value[0] == '"' || values[i] == "null" {
				values[i] = gjson.ParseBytes(value).Str
			}
			input = append(append(gjson.AppendJSONString(append(input, ','), columns[i]), ':'), value...)
		}
		input[0] = '{'
		items, inputs = append(items, bulk.Item{Question: prompt.fill(values)}), append(inputs, append(input, '}'))
	}
	return items, inputs, err
}

func chooseTable(tables []data.Table, name string) (data.Table, error) {
	var names []string
	var fits []data.Table
	for _, t := range tables {
		names = append(names, t.Name)
		bare := strings.Trim(t.Name, `"`)
		added := strings.HasSuffix(bare, "_cells") && len(tables) > 1 ||
			slices.ContainsFunc(tables, func(of data.Table) bool { return strings.Trim(of.Name, `"`)+"_totals" == bare })
		if name == "" && !added || strings.EqualFold(name, t.Name) || strings.EqualFold(`"`+name+`"`, t.Name) {
			fits = append(fits, t)
		}
	}
	switch {
	case len(tables) == 0:
		return data.Table{}, errors.New("the first --data has no table of rows. To ask about each document, use --files PATTERN")
	case len(fits) != 1:
		return data.Table{}, fmt.Errorf("say which table has the rows, with --table NAME: there are %s", strings.Join(names, ", "))
	}
	return fits[0], nil
}

// readFiles makes an item of each file. Images and PDFs are sent as they are, and other documents as text.
func (m *mapping) readFiles(ctx context.Context) (items []bulk.Item, inputs []json.RawMessage, err error) {
	paths, err := m.matchFiles()
	if err != nil {
		return nil, nil, err
	}
	prompt, err := parsePrompt(m.job.Title, []string{"file"})
	if err != nil {
		return nil, nil, err
	}
	texts := map[string]string{}
	for _, path := range paths {
		if !slices.Contains([]string{".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
			texts[path] = path
			if !datafile.IsDocument(path) {
				return nil, nil, fmt.Errorf("--files: %s is no document or image. Narrow the pattern, or give a table with --data", path)
			}
		}
	}
	library, err := documents.Open(ctx, documents.Config{Files: texts, Screened: m.found, Encoding: m.Encoding})
	if err != nil {
		return nil, nil, err
	}
	defer library.Close()
	withheld := library.Withheld()
	for _, path := range paths {
		if slices.Contains(withheld, path) {
			m.noteWithheld(path)
			continue
		}
		item := bulk.Item{Name: path, Question: prompt.fill([]string{filepath.Base(path)})}
		if texts[path] == "" {
			item.Files = []string{path}
		} else if text, err := library.Text(path); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		} else {
			item.Question = "<document>\n" + text + "\n</document>\n\n" + item.Question
		}
		items, inputs = append(items, item), append(inputs, append(gjson.AppendJSONString([]byte(`{"file":`), path), '}'))
	}
	return items, inputs, nil
}

// matchFiles returns the files that --files names, each once.
func (m *mapping) matchFiles() (paths []string, err error) {
	seen := map[string]bool{}
	for _, pattern := range m.files {
		matches, err := m.match(pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("--files: there is no file at %s", pattern)
		}
		for _, path := range matches {
			if !seen[path] {
				seen[path], paths = true, append(paths, path)
			}
		}
	}
	return paths, nil
}

// match returns the files of one pattern. A folder stands for those directly in it that hold no secrets.
func (m *mapping) match(pattern string) (paths []string, err error) {
	unwanted := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir() || datafile.Hidden(filepath.Base(path))
	}
	switch info, err := os.Stat(pattern); {
	case err != nil:
		paths, _ = filepath.Glob(pattern) // a bad pattern matches nothing
		return slices.DeleteFunc(paths, unwanted), nil
	case !info.IsDir():
		return []string{pattern}, nil
	}
	entries, err := os.ReadDir(pattern)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		path := filepath.Join(pattern, e.Name())
		if unwanted(path) {
			continue
		}
		switch secret, err := datafile.HoldsSecrets(path, e.Name()); {
		case err != nil:
			return nil, err
		case secret:
			m.noteWithheld(path)
		default:
			paths = append(paths, path)
			if !slices.Contains(m.files, path) {
				m.found = append(m.found, path)
			}
		}
	}
	return paths, nil
}

func (m *mapping) noteWithheld(path string) {
	m.screen.Note(path + " seems to hold passwords or keys, so it is left out. To include it, name it with --files.")
}

// A prompt is text with the values of columns between its pieces.
type prompt struct {
	pieces  []string
	columns []int // the one that follows each piece but the last
}

var (
	braces   = regexp.MustCompile(`\{([^{}]+)\}`)
	nameLike = regexp.MustCompile(`^[\pL\pN_][\pL\pN_ -]*$`)
)

// parsePrompt finds the names of columns in braces, in any case. Other braces, as
// of JSON, are text, but what looks like a misspelt name is an error.
func parsePrompt(text string, names []string) (p prompt, err error) {
	from := 0
	for _, at := range braces.FindAllStringIndex(text, -1) {
		name := text[at[0]+1 : at[1]-1]
		column := slices.Index(names, name)
		if column < 0 {
			column = slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
		}
		if column >= 0 {
			p.pieces, p.columns, from = append(p.pieces, text[from:at[0]]), append(p.columns, column), at[1]
		} else if nameLike.MatchString(name) {
			return p, fmt.Errorf("the prompt has {%s}, which is none of %s%s", name, strings.Join(names, ", "), settings.Suggest(name, names))
		}
	}
	if p.columns != nil {
		p.pieces = append(p.pieces, text[from:])
		return p, nil
	}
	lead := text + "\n"
	for i, name := range names {
		p.pieces, p.columns, lead = append(p.pieces, lead+"\n"+name+": "), append(p.columns, i), ""
	}
	p.pieces = append(p.pieces, "")
	return p, nil
}

func (p prompt) fill(values []string) string {
	var text strings.Builder
	for i, column := range p.columns {
		text.WriteString(p.pieces[i] + values[column])
	}
	return text.String() + p.pieces[len(p.columns)]
}
