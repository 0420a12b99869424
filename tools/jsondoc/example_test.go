package jsondoc_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/jsondoc"
)

func ExampleTools() {
	agent, err := reckon.New(reckon.Config{Tools: jsondoc.Tools(nil)})
	if err != nil {
		log.Fatal(err)
	}
	// agent.Run would let the model call the tools. CallTool needs no model.
	out, err := agent.CallTool(context.Background(), "detect_cycles", []byte(`{"data": {"a": {"b": "ref:a"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(out.Value))
	// Output: {"cycles":[{"length":1,"references":[{"at":"/a/b","ref":"ref:a"}]}],"cycle_count":1,"reference_count":1}
}
