package market_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/market"
)

func ExampleTools() {
	agent, err := reckon.New(reckon.Config{Tools: market.Tools(market.Config{})})
	if err != nil {
		log.Fatal(err)
	}
	// agent.Run would let the model call the tools. CallTool needs no model.
	out, err := agent.CallTool(context.Background(), "calculate_valuation",
		[]byte(`{"current_price": 175, "eps": 4.5, "growth_rate": 0.2, "discount_rate": 0.1}`))
	if err != nil {
		log.Fatal(err)
	}
	var v map[string]any
	_ = json.Unmarshal(out.Value, &v)
	fmt.Println(v["pe_ratio"], v["forecast_present_value"], v["total_value"], v["upside_percent"])
	// Output: 38.89 29.43 131.74 -24.7
}
