package data_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func Example() {
	ctx := context.Background()
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(cache)

	source, err := data.ParseSource("testdata/sales.csv")
	if err != nil {
		log.Panic(err)
	}
	db, err := data.Open(ctx, data.Config{Sources: []data.Source{source}, CacheDir: cache})
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()
	for _, note := range db.Notes() {
		fmt.Println(note)
	}

	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{db.Tool()}})
	if err != nil {
		log.Panic(err)
	}
	// agent.Run would have the model write the SQL.
	out, err := agent.CallTool(ctx, "query_database", []byte(`{"sql": "SELECT sum(amount) AS total FROM sales"}`))
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.38s\n", out.Value)
	// Output:
	// sales: Left out above the header: line 1 "Sales by region".
	// sales: Left out as a row of totals: line 5 "Total | 2.100,75".
	// sales: "amount": read with a decimal comma, so 1.234,5 is 1234.5.
	// sales: Every cell of the file, as written, is in sales_cells.
	// {"columns":["total"],"rows":[[2100.75]
}
