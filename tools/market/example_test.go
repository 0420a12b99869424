package market_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/reckon/reckon/tools/market"
)

func ExampleTools() {
	tools := market.Tools(market.Config{}) // for reckon.Config.Tools; here one is called directly
	calculateValuation := tools[3]

	result, err := calculateValuation.Run(context.Background(),
		[]byte(`{"current_price": 175, "eps": 4.5, "growth_rate": 0.2, "discount_rate": 0.1}`))
	if err != nil {
		log.Fatal(err)
	}
	text, _ := json.Marshal(result)
	var v map[string]any
	_ = json.Unmarshal(text, &v)
	fmt.Println(v["pe_ratio"], v["forecast_present_value"], v["total_value"], v["upside_percent"])
	// Output: 38.89 29.43 131.74 -24.7
}
