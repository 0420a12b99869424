// Package shop generates the sales and stock of a made-up outdoor shop, for the
// demo and for the sales suite.
package shop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// A product of an outdoor shop. Its daily sales drift, and peak in one month of the year.
type product struct {
	category, name string
	price          float64
	daily          float64 // units, at the start
	drift          float64 // a year
	peak           time.Month
	stock          int
}

var products = []product{
	{"Camping", "Dome tent", 189, 4, 0.04, time.July, 520},
	{"Camping", "Sleeping bag", 95, 7, 0.02, time.July, 900},
	{"Cycling", "Helmet", 64, 9, 0.10, time.June, 1100},
	{"Cycling", "Pannier", 78, 5, 0.06, time.June, 410},
	{"Footwear", "Hiking boots", 139, 6, 0.12, time.September, 640},
	{"Footwear", "Trail shoes", 109, 8, 0.20, time.August, 980},
	{"Lighting", "Head torch", 39, 12, 0.45, time.November, 760},
	{"Lighting", "Lantern", 54, 6, 0.25, time.November, 1150},
	{"Outerwear", "Down jacket", 219, 3, 0.38, time.December, 240},
	{"Outerwear", "Rain shell", 149, 4, 0.15, time.November, 310},
}

// Generate returns two years of daily sales, and the stock at their end, as CSV. They are the same each time.
func Generate() (sales, stock []byte) {
	random := rand.New(rand.NewPCG(20, 26))
	sales, stock = []byte("date,category,product,units,revenue\n"), []byte("product,on_hand\n")
	start := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	for day := range 730 {
		date := start.AddDate(0, 0, day)
		for _, p := range products {
			season := 1 + 0.25*math.Cos(2*math.Pi*float64(date.Month()-p.peak)/12)
			expected := p.daily * math.Pow(1+p.drift, float64(day)/365) * season
			units := math.Round(expected * (0.6 + 0.8*random.Float64()))
			sales = fmt.Appendf(sales, "%s,%s,%s,%.0f,%.2f\n", date.Format(time.DateOnly), p.category, p.name, units, units*p.price)
		}
	}
	for _, p := range products {
		stock = fmt.Appendf(stock, "%s,%d\n", p.name, p.stock)
	}
	return sales, stock
}
