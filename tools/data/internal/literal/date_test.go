package literal

import (
	"testing"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

func TestDaysAgreeWithTheCalendar(t *testing.T) {
	for day := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 10_000; day = day.AddDate(0, 0, 13) {
		var v Value
		v.Look(table.Cell{Kind: table.Text, Text: day.Format(time.DateOnly)}, Date)
		if got, want := v.Moment.Days(AnyOrder), day.Unix()/86400; got != want {
			t.Fatalf("%s is day %d, want %d", v.Text, got, want)
		}
	}
}
