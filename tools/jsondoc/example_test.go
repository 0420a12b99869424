package jsondoc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/reckon/reckon/tools/jsondoc"
)

func ExampleTools() {
	tools := jsondoc.Tools(nil) // for reckon.Config.Tools; here one is called directly
	detectCycles := tools[2]

	result, err := detectCycles.Run(context.Background(), []byte(`{"data": {"a": {"b": "ref:a"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	text, _ := json.Marshal(result)
	fmt.Println(string(text))
	// Output: {"cycles":[{"length":1,"references":[{"at":"/a/b","ref":"ref:a"}]}],"cycle_count":1,"reference_count":1}
}
