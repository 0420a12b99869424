package setup

import (
	"context"
	"errors"
	"slices"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/jsondoc"
)

// offerQueries adds query_database even with nothing to query, since a
// conversation keeps the tools that it began with and a file may come later.
func (k *Kit) offerQueries(ctx context.Context) error {
	if !k.options.Uploads || slices.ContainsFunc(k.Config.Tools, func(t reckon.Tool) bool { return t.Name == "query_database" }) {
		return nil
	}
	db, err := data.Open(ctx, data.Config{})
	if err != nil {
		return err
	}
	k.closers = append(k.closers, db.Close)
	tool := db.Tool()
	tool.Description = "Runs one read-only SQL query on the user's data. There is none yet: you will be told if they upload a file."
	k.addBuiltIn(tool)
	return nil
}

// Equip returns the kit's tools as they are for the operator's data and a
// conversation's uploads together. It is for [server.RunnerConfig].
func (k *Kit) Equip(ctx context.Context, w server.Workspace) (tools []reckon.Tool, release func(), err error) {
	db, uploads, err := k.openUploads(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	tools, err = k.toolsFor(ctx, k.Config.Tools, db, uploads, w)
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return tools, func() {
		if err := db.Close(); err != nil {
			k.report.Note(err.Error())
		}
	}, nil
}

// openUploads opens the operator's data with a conversation's uploads, and returns the sources of those.
func (k *Kit) openUploads(ctx context.Context, w server.Workspace) (*data.DB, []data.Source, error) {
	config, open := data.Config{Encoding: k.settings.Encoding, Timeout: k.settings.ToolTimeout, CacheDir: w.Scratch}, data.Open
	if operators := k.settings.Data; operators != nil {
		config.CacheDir, open = "", operators.With
	}
	if k.options.MaxUpload > 0 {
		config.MaxUnpacked = max(8*k.options.MaxUpload, 64<<20)
	}
	for _, path := range w.Files {
		source, err := data.ParseSource(path)
		if err != nil {
			return nil, nil, err
		}
		config.Sources = append(config.Sources, source.CachedIn(w.Scratch))
	}
	db, err := open(ctx, config)
	return db, config.Sources, err
}

// AddData adds a source to the settings, and gives a copy of the kit's config the tools for them all.
func (k *Kit) AddData(ctx context.Context, agent *reckon.Config, source data.Source) error {
	s, open := k.settings, data.Open
	if slices.Contains(s.Sources, source) {
		return errors.New(source.Name() + " is there already")
	} else if s.Data != nil {
		open = s.Data.With
	}
	db, err := open(ctx, data.Config{Sources: []data.Source{source}, Encoding: s.Encoding, Timeout: s.ToolTimeout, Progress: k.importing})
	k.report.Busy("")
	if err != nil {
		return err
	}
	tools, err := k.toolsFor(ctx, agent.Tools, db, []data.Source{source}, server.Workspace{Note: k.report.Note, Scratch: DocumentCache()})
	if err != nil {
		return errors.Join(err, db.Close())
	}
	agent.Tools, k.closers = tools, append(k.closers, db.Close)
	s.Sources, s.Data, k.notes = append(s.Sources, source), db, db.Notes()
	AddPasswords(agent, source)
	return Recall(agent, s)
}

// toolsFor returns a copy of base with the tools for db in place of those of their names, and passes on the notes that are new.
func (k *Kit) toolsFor(ctx context.Context, base []reckon.Tool, db *data.DB, added []data.Source, w server.Workspace) ([]reckon.Tool, error) {
	documents := db.Documents()
	tools, err := k.fileTools(ctx, db, added, w)
	if err != nil {
		return nil, err
	} else if len(db.Files()) == 0 && !db.HasTables() {
		return nil, errors.New("the files hold no data")
	}
	for _, note := range db.Notes() {
		if !slices.Contains(k.notes, note) {
			w.Note(note)
		}
	}

	if db.HasTables() || len(documents) > 0 {
		tools = append(tools, db.Tool())
	}
	if len(documents) > 0 {
		tools = append(tools, jsondoc.Tools(documents)...)
	}
	all := slices.Clone(base)
	for _, tool := range tools {
		tool.Pinned = true
		k.confirm(&tool)
		if i := slices.IndexFunc(all, func(t reckon.Tool) bool { return t.Name == tool.Name }); i >= 0 {
			all[i] = tool
		} else {
			all = append(all, tool)
		}
	}
	return all, nil
}
