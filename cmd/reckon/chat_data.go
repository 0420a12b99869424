package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

var errNoData = errors.New("there is no data yet: add some with /data FILE")

// addData adds a source to the conversation or, for "", lists those that it has.
func (c *chat) addData(ctx context.Context, spec string) error {
	if spec == "" {
		if len(c.Sources) == 0 {
			return errNoData
		}
		for _, source := range c.Sources {
			c.screen.Say(source.String())
		}
		return nil
	}
	source, err := data.ParseSource(typedPath(spec))
	if err != nil {
		return err
	} else if source.IsStdin() {
		return errors.New("standard input has the questions: name a file")
	}
	if source, err = source.Saved(ctx); err != nil {
		return err
	}
	if err := c.kit.AddData(ctx, &c.config, source); err != nil {
		return err
	}
	c.screen.Say("Added " + source.Name() + ". /tables lists what there is.")
	return c.renew()
}

// showTables lists the tables or, given a name, the columns of that one.
func (c *chat) showTables(ctx context.Context, name string) error {
	if c.Data == nil {
		return errNoData
	} else if err := c.Data.Refresh(ctx); err != nil {
		return err
	}
	rows := [][]string{{"Table", "Database", "Rows", "Columns"}}
	for _, t := range c.Data.Tables() {
		if name != "" && strings.EqualFold(strings.Trim(name, "\"`"), strings.Trim(t.Name, "\"`")) {
			return c.showColumns(t)
		}
		size, columns := "", make([]string, len(t.Columns))
		if t.Rows >= 0 {
			size = humanize.Comma(t.Rows)
		}
		for i, column := range t.Columns {
			columns[i] = column.Name
		}
		rows = append(rows, []string{t.Name, t.Database, size, strings.Join(columns, ", ")})
	}
	if name != "" {
		return fmt.Errorf("there is no table %s; /tables lists them", name)
	} else if len(rows) == 1 {
		return errors.New(strings.Join(append([]string{"the data has no table."}, c.Data.Notes()...), " "))
	}
	return c.screen.Table(rows, 2)
}

func (c *chat) showColumns(t data.Table) error {
	rows := [][]string{{"Column", "Type", "Comment"}}
	for _, column := range t.Columns {
		rows = append(rows, []string{column.Name, column.Type, column.Comment})
	}
	if t.Comment != "" {
		c.screen.Say(t.Comment)
	}
	err := c.screen.Table(rows)
	for _, note := range t.Notes {
		c.screen.Note(note)
	}
	return err
}

var databasePrefix = regexp.MustCompile(`^([^\s:({]+):\s+`)

// runSQL runs a query, of which the model learns nothing. For "" it shows the queries of the last run.
func (c *chat) runSQL(ctx context.Context, sql string) error {
	if sql == "" {
		if c.queries == nil {
			return errors.New("the last run made no query; give one of your own, as in /sql SELECT count(*) FROM sales")
		}
		return c.screen.Print(strings.Join(c.queries, "\n\n"))
	} else if c.Data == nil {
		return errNoData
	}
	in := map[string]string{"sql": sql}
	if m := databasePrefix.FindStringSubmatch(sql); m != nil {
		in["database"], in["sql"] = m[1], sql[len(m[0]):]
	}
	input, _ := json.Marshal(in) // strings cannot fail
	out, err := c.agent.CallTool(ctx, "query_database", input)
	if err != nil {
		return err
	}
	result := gjson.Parse(out.Text)
	rows, right := [][]string{cellsOf(result.Get("columns"))}, []int(nil)
	for _, row := range result.Get("rows").Array() {
		rows = append(rows, cellsOf(row))
	}
	for i, value := range result.Get("rows.0").Array() {
		if value.Type == gjson.Number {
			right = append(right, i)
		}
	}
	err = c.screen.Grid(rows, right...)
	for _, note := range result.Get("notes").Array() {
		c.screen.Note(note.Str)
	}
	return err
}

func cellsOf(row gjson.Result) (cells []string) {
	for _, value := range row.Array() {
		switch value.Type {
		case gjson.String:
			cells = append(cells, value.Str)
		case gjson.Null:
			cells = append(cells, "NULL")
		default:
			cells = append(cells, value.Raw) // a number with all its digits
		}
	}
	return cells
}

// keepQuery notes the SQL of a call, for /sql.
func (c *chat) keepQuery(e reckon.Event) {
	const most = 50 // a script may make thousands
	if e.Kind == reckon.EventCall && e.Call.Tool == "query_database" && len(c.queries) < most {
		c.queries = append(c.queries, gjson.GetBytes(e.Call.Input, "sql").Str)
	}
}
