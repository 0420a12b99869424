package setup

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/documents"
	"github.com/reckon/reckon/tools/skills"
)

// places returns where each source is, without its name or a password.
func places(sources []data.Source) (all []string) {
	for _, s := range sources {
		all = append(all, strings.TrimPrefix(s.String(), s.Name()+"="))
	}
	return all
}

// filesOf returns the files of a database's sources that the agent may read, and says which of them the user named.
func (k *Kit) filesOf(db *data.DB, sources []data.Source) documents.Config {
	config, named := documents.Config{Files: db.Files(), Encoding: k.settings.Encoding}, places(sources)
	for name, path := range config.Files {
		ext := strings.ToLower(filepath.Ext(name))
		switch found := !slices.Contains(named, path); {
		case found && k.options.Evaluation && datafile.MayBeSuite(name):
			delete(config.Files, name)
		case found:
			config.Found, config.Screened = append(config.Found, name), append(config.Screened, name)
		case (ext == ".txt" || ext == ".log") && db.HasTables(): // it may have been meant as a table
			config.Found = append(config.Found, name)
		}
	}
	return config
}

// addDocuments adds the tools for documents, if the data has any.
func (k *Kit) addDocuments(ctx context.Context) (err error) {
	var config documents.Config
	if db := k.settings.Data; db != nil {
		config = k.filesOf(db, k.settings.Sources)
	}
	config.CacheDir = DocumentCache()
	if slices.ContainsFunc(slices.Collect(maps.Keys(config.Files)), datafile.IsDocument) {
		k.report.Busy("Reading the documents")
		defer k.report.Busy("")
	}
	if k.library, err = documents.Open(ctx, config); err != nil {
		return err
	}
	k.files, k.closers = config.Files, append(k.closers, k.library.Close)
	noteUnread(k.library, config, k.report.Note)
	tools := k.library.Tools()
	if db := k.settings.Data; len(tools) > 0 && len(k.notes) > 0 && !db.HasTables() { // no query_database says what was left out
		tools[0].Description += "\n" + cut.Runes(strings.Join(k.notes, "\n"), 2000)
	}
	k.addBuiltIn(tools...)
	return nil
}

// forScripts returns files without the documents that library withholds.
func forScripts(files map[string]string, library *documents.Library) map[string]string {
	files = maps.Clone(files)
	for _, name := range library.Withheld() {
		delete(files, name)
	}
	return files
}

// DocumentCache returns the folder that keeps the text of PDFs, or "" if the user has no cache.
func DocumentCache() string {
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "reckon", "documents")
	}
	return ""
}

// noteUnread tells the user which of config's documents cannot be read.
func noteUnread(library *documents.Library, config documents.Config, note func(string)) {
	for _, d := range library.List() {
		if d.Problem != "" && config.Files[d.Name] != "" {
			note("Not read as a document: " + d.Problem)
		}
	}
}

// libraryOf returns the documents among db's files, which are the kit's and those of uploads, and the config of the latter.
func (k *Kit) libraryOf(ctx context.Context, db *data.DB, uploads []data.Source, w server.Workspace) (*documents.Library, documents.Config, error) {
	config := k.filesOf(db, slices.Concat(k.settings.Sources, uploads))
	maps.DeleteFunc(config.Files, func(name, path string) bool { return k.files[name] == path })
	config.CacheDir = w.Scratch
	// A PDF that is uploaded may be a scan, which the model is shown instead.
	for name := range config.Files {
		if k.options.Uploads && strings.EqualFold(filepath.Ext(name), ".pdf") {
			config.Found = append(config.Found, name)
		}
	}
	library, err := k.library.With(ctx, config)
	return library, config, err
}

// fileTools returns the tools for documents and scripts over db's files.
func (k *Kit) fileTools(ctx context.Context, db *data.DB, uploads []data.Source, w server.Workspace) ([]reckon.Tool, error) {
	library, config, err := k.libraryOf(ctx, db, uploads, w)
	if err != nil {
		return nil, err
	}
	noteUnread(library, config, w.Note)
	if k.sandbox == nil {
		return library.Tools(), nil
	}
	scripts, err := k.sandbox.ToolWith(forScripts(config.Files, library))
	return append(library.Tools(), scripts), err
}

func (k *Kit) addSkills(context.Context) error {
	if len(k.settings.Skills) == 0 {
		return nil
	}
	set, err := skills.Load(k.settings.Skills...)
	if err != nil {
		return fmt.Errorf("--skills: %w", err)
	}
	k.skillFiles = set.Files()
	k.addBuiltIn(set.Tool())
	return nil
}
