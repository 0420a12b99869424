package reckontest_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/reckon/reckon/reckontest"
)

// In a test, reckontest.Start(t, turns...) does the listening and closing.
func Example() {
	srv, err := reckontest.Listen(reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Round == 0 {
			return reckontest.Reply(reckontest.Think("I need the price."), reckontest.Call("get_price", `{"symbol":"NVDA"}`))
		}
		return reckontest.Say("It costs " + r.Results[0].Text)
	}))
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	for _, thinking := range []string{"adaptive", "disabled"} {
		request, _ := http.NewRequest(http.MethodPost, srv.URL+"/v1/messages", strings.NewReader(`{
			"model": "claude-opus-5-5", "max_tokens": 1000, "thinking": {"type": "`+thinking+`"},
			"messages": [{"role": "user", "content": "What does NVDA cost?"}]}`))
		request.Header.Set("Anthropic-Version", "2026-10-21")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			panic(err)
		}
		response.Body.Close()
		fmt.Println(response.StatusCode, srv.Last().StopReason+srv.Last().Refusal)
	}
	// Output:
	// 200 tool_use
	// 400 "thinking.type.disabled" is not supported for this model.
}
