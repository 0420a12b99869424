// Jsonaudit checks a JSON file, and gets its findings as a Go value. The file
// goes to the tools by name, so it never passes through the model.
//
//	go run ./examples/jsonaudit orders.json
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/jsondoc"
)

type report struct {
	Valid     bool    `json:"valid"`
	Structure string  `json:"structure" jsonschema:"in one sentence"`
	Cycles    int     `json:"cycles" jsonschema:"how many circular references there are"`
	Faults    []fault `json:"faults" jsonschema:"such as mixed types, nulls, missing fields and duplicate keys"`
}

type fault struct {
	Where   string `json:"where" jsonschema:"a JSON pointer"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: jsonaudit FILE")
	}
	if err := audit(context.Background(), os.Stdout, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func audit(ctx context.Context, w io.Writer, path string) error {
	if _, err := os.Stat(path); err != nil { // before a request is paid for
		return err
	}
	agent, err := reckon.New(reckon.Config{Tools: jsondoc.Tools(map[string]string{"subject": path})})
	if err != nil {
		return err
	}
	r, _, err := reckon.Ask[report](ctx, agent, "Audit the document named subject: its validity, structure, cycles and data quality. Give a fix for each fault.")
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "valid: %v\ncycles: %d\nstructure: %s\n", r.Valid, r.Cycles, r.Structure)
	for _, f := range r.Faults {
		fmt.Fprintf(w, "%s: %s; %s\n", f.Where, f.Problem, f.Fix)
	}
	return nil
}
