// Sales answers a question about files or databases, with SQL and Python.
//
//	go run ./examples/sales "Which categories grew fastest?" sales.csv
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/python"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: sales QUESTION FILE|FOLDER|URL...")
	}
	if err := analyse(context.Background(), os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func analyse(ctx context.Context, w io.Writer, question string, locations []string) error {
	var sources []data.Source
	for _, location := range locations {
		source, err := data.ParseSource(location)
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	db, err := data.Open(ctx, data.Config{Sources: sources})
	if err != nil {
		return err
	}
	defer db.Close()
	for _, note := range db.Notes() {
		fmt.Fprintf(w, "note: %q\n", note)
	}

	sandbox, err := python.New(python.Config{
		Python: os.Getenv("RECKON_PYTHON"), // or else python3
		Out:    func(string) string { return "reckon-out" },
	})
	if err != nil {
		return err
	}
	defer sandbox.Close()

	agent, err := reckon.New(reckon.Config{
		System:  "You are a sales analyst. Take every number from the data, chart the trend, and say what you assumed.",
		Tools:   []reckon.Tool{db.Tool(), sandbox.Tool()},
		MaxCost: 1,
	})
	if err != nil {
		return err
	}
	for event, err := range agent.Stream(ctx, question) {
		switch r := event.Result; {
		case err != nil:
			return err
		case event.Kind == reckon.EventCall && event.Parent == "":
			fmt.Fprintf(w, "%s %s\n", event.Call.Tool, event.Call.Input)
		case event.Kind == reckon.EventEnd && r.Status != reckon.Done:
			return errors.New(r.Error)
		case event.Kind == reckon.EventEnd:
			fmt.Fprintf(w, "\n%s\n\nfiles: %v\n", r.Answer, r.Files)
		}
	}
	return nil
}
