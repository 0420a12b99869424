package data

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
)

var (
	wildcard = regexp.MustCompile(`[*?]|\[[^\]]*\]`)
	literal  = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
)

func hasMatches(pattern string) bool {
	paths, _ := filepath.Glob(pattern) // a malformed pattern is a file that does not exist
	return len(paths) > 0
}

func absolutePattern(pattern string) (string, error) {
	if filepath.IsAbs(pattern) {
		return filepath.Clean(pattern), nil
	}
	dir, err := os.Getwd()
	return filepath.Join(literal.Replace(dir), pattern), err
}

// patternName returns "orders" for both orders_*.csv and orders/*.csv.
func patternName(pattern string) string {
	for ; pattern != filepath.Dir(pattern); pattern = filepath.Dir(pattern) {
		base := wildcard.ReplaceAllString(stem(filepath.Base(pattern)), " ")
		if name := strings.Trim(base, " _-."); name != "" {
			return identifier(name)
		}
	}
	return "data"
}

// addMatches adds the files of a pattern, each labelled by what tells it from the others.
func (l *listing) addMatches(pattern string) error {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return datafile.Hidden(filepath.Base(path)) || err == nil && info.IsDir()
	})
	if len(paths) == 0 || len(paths) > maxFiles {
		return fmt.Errorf("%s matches %s, and must match from 1 to %d", filepath.Base(pattern), spell.Count(len(paths), "file"), maxFiles)
	}
	root := filepath.Dir(paths[0])
	for _, path := range paths {
		for root != "/" && !strings.HasPrefix(path, root+"/") {
			root = filepath.Dir(root)
		}
	}
	for _, path := range paths {
		label, _ := filepath.Rel(root, path) // both are absolute
		f, err := namedFile(path, label, filepath.Join(filepath.Dir(label), stem(filepath.Base(label))))
		switch {
		case err != nil:
		case f.format == datafile.SQLite:
			err = fmt.Errorf("%s: SQLite files cannot be stacked, so name each by itself", label)
		case f.format == datafile.Unknown:
			err = l.addUnlessSecret(f)
		default: // a stack that lacked one of its tables would give wrong totals
			l.files = append(l.files, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A layer is a table of one of the files that are stacked.
type layer struct {
	table.Table
	path, label string
}

// addStack adds the files of a pattern as if they were the one file whole. Each
// must be readable, since a missing month would make every total wrong.
func (l *loader) addStack(ctx context.Context, whole file, files []file) error {
	var parts, imports []string
	var references []reference
	var read []imported
	layers, content := map[string][]layer{}, sha256.New()
	for n := range files {
		f := &files[n]
		i, err := l.read(ctx, f)
		if err == nil && i.Untabled != "" {
			err = fmt.Errorf("it is not a table: %s", i.Untabled)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.label, err)
		}
		fmt.Fprintln(content, f.label, i.Checksum)
		imports, read = append(imports, f.label, i.dir), append(read, i)
		for n, t := range i.Tables {
			part := t.Name // none for the main table, so that sheets named after their months go together
			if layers[part] == nil {
				parts = append(parts, part)
			}
			layers[part] = append(layers[part], layer{t, i.path(n), f.label})
		}
		references = stackReferences(references, parts, i, f.label)
	}
	if parts == nil { // they are documents
		return nil
	}
	if err := l.checkStack(ctx, files, read); err != nil {
		return err
	}
	whole.path, whole.version = whole.given, strings.Join(imports, "\n")
	i, err := l.cached(whole, func(into *imported) error {
		into.Checksum, into.References = fmt.Sprintf("%.4x", content.Sum(nil)), references
		for n, part := range parts {
			t, err := l.stack(ctx, layers[part], into.parquet(n))
			if err != nil {
				return err
			}
			t.Name = part
			if len(layers[part]) < len(files) {
				t.Notes = append(t.Notes, fmt.Sprintf("Only %d of the %d files have this table.", len(layers[part]), len(files)))
			}
			into.Tables = append(into.Tables, t)
		}
		return nil
	})
	if err == nil {
		l.addTables(whole, i)
	}
	return err
}

// stackReferences adds the references of a file to those of its stack, whose tables
// are parts. Each stands once, as the first file that has it words it.
func stackReferences(all []reference, parts []string, i imported, label string) []reference {
	place := func(n int) int { return slices.Index(parts, i.Tables[n].Name) }
	for _, r := range i.References {
		moved := reference{From: place(r.From), Before: "In " + label + ": " + r.Before}
		for _, n := range r.To {
			moved.To = append(moved.To, place(n))
		}
		if !slices.ContainsFunc(all, func(r reference) bool { return r.From == moved.From && slices.Equal(r.To, moved.To) }) {
			all = append(all, moved)
		}
	}
	return all
}

// stack writes the layers to path as one table, and describes it.
func (l *loader) stack(ctx context.Context, layers []layer, path string) (t table.Table, err error) {
	// A column without a value is imported as text, which would make text of its namesakes.
	typed, names := map[string]bool{}, table.Names{}
	for _, y := range layers {
		for _, c := range y.Columns {
			key := strings.ToLower(c.Name)
			typed[key], names[key] = typed[key] || c.Type != "VARCHAR", 1
		}
	}
	var stacked []engine.Layer
	var remarks remarks
	for _, y := range layers {
		taken := engine.Layer{Path: y.path, Label: y.label}
		for _, c := range y.Columns {
			if c.Type == "VARCHAR" && typed[strings.ToLower(c.Name)] {
				if empty, err := l.describer.IsEmpty(ctx, y.path, c.Name); err != nil {
					return t, err
				} else if empty {
					continue
				}
				remarks.add(fmt.Sprintf("%q is text here but not in every file, so the whole column is text.", c.Name), y.label)
			}
			taken.Columns = append(taken.Columns, c.Name)
		}
		stacked = append(stacked, taken)
	}
	labelName := names.Take("file")
	if err := l.describer.Stack(ctx, stacked, labelName, path); err != nil {
		return t, err
	}
	if t, err = l.describer.Describe(ctx, path); err != nil {
		return t, err
	}
	t.Columns[len(t.Columns)-1].Comment = "the file that the row came from, of " + spell.Count(len(layers), "file")
	for _, y := range layers {
		for _, c := range t.Columns[:len(t.Columns)-1] {
			if !slices.ContainsFunc(y.Columns, func(own table.Column) bool { return strings.EqualFold(own.Name, c.Name) }) {
				remarks.add(fmt.Sprintf("There is no column %q, so it is NULL in those rows.", c.Name), y.label)
			}
		}
		for _, note := range y.Notes {
			remarks.add(note, y.label)
		}
	}
	t.Notes = remarks.notes()
	return t, nil
}

// remarks are notes on files, of which each stands once with all the files that it is true of.
type remarks struct {
	texts []string
	files map[string][]string
}

func (r *remarks) add(text, file string) {
	if r.files == nil {
		r.files = map[string][]string{}
	}
	if r.files[text] == nil {
		r.texts = append(r.texts, text)
	}
	r.files[text] = append(r.files[text], file)
}

func (r *remarks) notes() (notes []string) {
	const named = 3
	for _, text := range r.texts {
		files, more := r.files[text], ""
		if len(files) > named {
			files, more = files[:named], fmt.Sprintf(" and %d more", len(files)-named)
		}
		notes = append(notes, "In "+strings.Join(files, ", ")+more+": "+text)
	}
	return fitNotes(notes, maxNotesBytes)
}
