package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/jsondoc"
	"github.com/reckon/reckon/tools/market"
	"github.com/reckon/reckon/tools/mcp"
)

const webSearch = `{"type":"web_search_20250305","name":"web_search","max_uses":5}`

// addBuiltIn pins the tools, so that they stay in the prompt beside any number of MCP tools.
func (k *Kit) addBuiltIn(tools ...reckon.Tool) {
	for _, t := range tools {
		t.Pinned = true
		k.Config.Tools = append(k.Config.Tools, t)
	}
}

// addData adds query_database if there are tables, and the JSON tools if there are documents or they were asked for.
func (k *Kit) addData(ctx context.Context) (err error) {
	var documents map[string]string
	if s := k.settings; len(s.Sources) == 0 || s.NoTables {
		if documents, err = data.Documents(s.Sources); err != nil {
			return err
		}
	} else {
		k.report.Busy("Opening the data")
		db, err := data.Open(ctx, data.Config{Sources: s.Sources, Encoding: s.Encoding, Timeout: s.ToolTimeout, Progress: k.importing})
		k.report.Busy("")
		if lost := s.LostPasswords(); err != nil && len(lost) > 0 {
			return fmt.Errorf("%w\nThe password of %s is missing, since the journal keeps none. Set PGPASSWORD or MYSQL_PWD, or repeat --data with the password", err, strings.Join(lost, " and "))
		} else if err != nil {
			return err
		}
		k.closers = append(k.closers, db.Close)
		s.Data, documents, k.notes = db, db.Documents(), db.Notes()
		for _, note := range k.notes {
			k.report.Note(note)
		}
		if db.HasTables() {
			k.addBuiltIn(db.Tool())
		}
	}
	if len(documents) > 0 || slices.Contains(k.settings.Tools, "json") {
		k.addBuiltIn(jsondoc.Tools(documents)...)
	}
	return nil
}

func (k *Kit) importing(p data.Progress) {
	text := fmt.Sprintf("Importing %s (%s)", filepath.Base(p.File), humanize.Bytes(uint64(p.Size)))
	switch {
	case p.Done:
		text = ""
	case p.Total > 0:
		text += fmt.Sprintf(": %s of %s rows", humanize.Comma(int64(p.Rows)), humanize.Comma(int64(p.Total)))
	}
	k.report.Busy(text)
}

func (k *Kit) addSets(context.Context) error {
	if slices.Contains(k.settings.Tools, "market") {
		config := market.ConfigFromEnv()
		k.Config.Credentials = append(k.Config.Credentials, config.AlphaVantageKey)
		k.addBuiltIn(market.Tools(config)...)
	}
	if slices.Contains(k.settings.Tools, "web") && !k.settings.NoModel {
		k.Config.ServerTools = append(k.Config.ServerTools, json.RawMessage(webSearch))
	}
	return nil
}

func (k *Kit) addMCP(ctx context.Context) error {
	if k.settings.MCP == "" {
		return nil
	}
	config, err := mcp.ReadConfig(k.settings.MCP)
	if err != nil {
		return fmt.Errorf("--mcp: %w", err)
	}
	options := k.options.MCP
	options.Adjust = k.confirm
	if k.settings.Log == "debug" {
		options.Log = k.report
	}
	k.report.Busy("Starting the MCP servers")
	client, err := mcp.Connect(ctx, config, &options)
	k.report.Busy("")
	if errors.Is(err, mcp.ErrLoginRequired) {
		return fmt.Errorf("%w\nLog in once, in a terminal, with: reckon tool --mcp %s", err, k.settings.MCP)
	} else if err != nil {
		return err
	}
	k.Config.System += client.Instructions()
	k.closers = append(k.closers, client.Close)
	for _, warning := range client.Warnings() {
		k.report.Note(warning)
	}
	k.Config.MoreTools = client.CurrentTools
	k.Config.Credentials = append(k.Config.Credentials, client.Credentials()...)
	return nil
}
