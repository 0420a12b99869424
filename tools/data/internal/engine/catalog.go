package engine

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	// detailedTables is how many tables get samples and an exact count. Of more
	// than that, the model has room for the names alone.
	detailedTables = 100
	// detailTime is how long samples and counts may take in all.
	detailTime = 5 * time.Second
	// countedRows is the estimate up to which a server's rows are counted.
	countedRows = 200_000
	// rangedRows is the size up to which a table is searched for its first and last dates.
	rangedRows = 20_000_000
)

// readCatalog runs a query that has a row for each column, in order, with:
// table, its SQL name, whether it is a view, its estimated rows, column, its
// SQL name, its type, whether it is in the primary key, what it references,
// and the comments on the table and on the column. A SQL name that is empty is made by ref.
func readCatalog(ctx context.Context, s Session, sql string, ref func(name string) string) ([]table.Table, error) {
	rows, err := texts(ctx, s, sql)
	if err != nil {
		return nil, err
	}
	var tables []table.Table
	for _, r := range rows {
		if name := cmp.Or(r[1], ref(r[0])); len(tables) == 0 || tables[len(tables)-1].Ref != name {
			t := table.Table{Name: r[0], Ref: name, View: r[2] == "1", Rows: -1, Comment: r[9]}
			if n, err := strconv.ParseInt(r[3], 10, 64); err == nil && n > 0 {
				t.Rows, t.About = n, true
			}
			tables = append(tables, t)
		}
		t := &tables[len(tables)-1]
		t.Columns = append(t.Columns, table.Column{Name: r[4], Ref: cmp.Or(r[5], ref(r[4])), Type: r[6], Key: r[7] == "1", References: r[8], Comment: r[10]})
	}
	return tables, nil
}

// addDetails counts and samples tables, as far as it can in good time. Views
// are left alone, since reading one can cost any amount.
func addDetails(ctx context.Context, s Session, tables []table.Table) {
	if len(tables) > detailedTables {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, detailTime)
	defer cancel()
	for i := range tables {
		if t := &tables[i]; !t.View {
			_ = detail(ctx, s, t) // a table that cannot be read is still worth naming
		}
	}
	for i := range tables {
		if t := &tables[i]; !t.View && t.Rows >= 0 && t.Rows <= rangedRows {
			_ = addRanges(ctx, s, t) // the samples stay
		}
	}
}

// addRanges puts the first and the last value in the place of the samples of each column of dates.
func addRanges(ctx context.Context, s Session, t *table.Table) error {
	var ends []string
	var dated []*table.Column
	for i := range min(len(t.Columns), table.ListedColumns) {
		if c := &t.Columns[i]; c.HoldsDates() {
			ends, dated = append(ends, "min("+c.Ref+"), max("+c.Ref+")"), append(dated, c)
		}
	}
	if dated == nil {
		return nil
	}
	rows, err := texts(ctx, s, "SELECT "+strings.Join(ends, ", ")+" FROM "+t.Ref)
	for i := 0; err == nil && i < len(dated); i++ {
		if first, last := rows[0][2*i], rows[0][2*i+1]; table.IsDate(first) && table.IsDate(last) {
			dated[i].Samples = first + " to " + last
		}
	}
	return err
}

func detail(ctx context.Context, s Session, t *table.Table) error {
	names := make([]string, min(len(t.Columns), table.ListedColumns))
	for i := range names {
		names[i] = t.Columns[i].Ref
	}
	var seen table.Samples
	if err := s.Query(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+t.Ref+" LIMIT "+strconv.Itoa(table.SampleRows), 0, &seen); err != nil {
		return err
	}
	seen.Fill(t.Columns)
	if t.Rows > countedRows {
		return nil
	}
	count, err := texts(ctx, s, "SELECT count(*) FROM "+t.Ref)
	if err != nil {
		return err
	}
	t.Rows, err = strconv.ParseInt(count[0][0], 10, 64)
	t.About = false
	return err
}
