package documents_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/documents"
)

func Example() {
	ctx := context.Background()
	library, err := documents.Open(ctx, documents.Config{Files: map[string]string{"manual.md": "testdata/manual.md"}})
	if err != nil {
		log.Fatal(err)
	}
	defer library.Close()
	agent, err := reckon.New(reckon.Config{Tools: library.Tools()})
	if err != nil {
		fmt.Println(err)
		return
	}
	out, _ := agent.CallTool(ctx, "search_documents", []byte(`{"query": "refunded"}`))
	fmt.Println(string(out.Value))
	// Output:
	// {"passages":[{"document":"manual.md","lines":"7-9","section":"Revenue","text":"## Revenue\n\nRevenue is counted when an order ships, less refunds."}]}
}
