package journal

import (
	"fmt"
	"slices"
	"testing"
)

// A search gives what reading every passage would, however common its word and however many times it must read on.
func TestSearchFindsTheNewestMatches(t *testing.T) {
	for name, where := range map[string]func(testing.TB) string{"sqlite": inSQLite, "postgres": inPostgres} {
		t.Run(name, func(t *testing.T) {
			jobs := JobsOf(open(t, where(t))).For("ada")
			fillForSearch(t, jobs, 1000)
			for _, word := range []string{"w0x", "w30x", "w900x"} {
				const all = `SELECT conversation FROM passages WHERE ' ' || words || ' ' LIKE $1 ORDER BY place DESC LIMIT 450`
				want := must(collect(t.Context(), jobs.pool, all, []any{fmt.Sprint("% ", word, " %")}, func(scan scanner, id *string) error { return scan(id) }))
				found := must(jobs.Search(t.Context(), word, 450))
				if len(want) == 0 || !slices.EqualFunc(found, want, func(l Listing, id string) bool { return l.ID == id }) {
					t.Errorf("%s finds %d conversations, and should find %d", word, len(found), len(want))
				}
			}
		})
	}
}
