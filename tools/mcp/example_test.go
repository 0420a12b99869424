package mcp_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/mcp"
)

func ExampleReadConfig() {
	config, err := mcp.ReadConfig("testdata/mcp.json")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config["files"].Command, config["files"].Args)
	fmt.Println(config["tickets"].URL)
	// Output:
	// npx [-y @modelcontextprotocol/server-filesystem reports]
	// https://tickets.example.com/mcp
}

func ExampleConnect() {
	ctx := context.Background()
	client, err := mcp.Connect(ctx, mcp.Config{
		"files": {Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem", "reports"}, Trusted: true},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	for _, warning := range client.Warnings() {
		log.Print(warning)
	}

	agent, err := reckon.New(reckon.Config{Tools: client.Tools(), Credentials: client.Credentials()})
	if err != nil {
		log.Print(err)
		return
	}
	result, err := agent.Run(ctx, "Which report is the newest?")
	fmt.Println(result.Answer, err)
}

func ExampleServe() {
	type pair struct{ A, B int64 }
	add := reckon.NewTool("add", "Adds two integers.", func(_ context.Context, in pair) (int64, error) { return in.A + in.B, nil })
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{add}})
	if err != nil {
		log.Fatal(err)
	}
	if err := mcp.Serve(context.Background(), agent, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}
