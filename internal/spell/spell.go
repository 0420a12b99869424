// Package spell writes amounts for people, the same way in messages, on the
// terminal and in reports.
package spell

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
)

// Count returns a number with its noun, such as "1,200 calls".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Dollars returns an amount in cents or, below a dollar, to four places where
// cents would hide something. One that is not zero never looks it.
func Dollars(usd float64) string {
	switch {
	case usd < 0:
		return "-" + Dollars(-usd)
	case usd > 0 && usd < 0.00005:
		return "<$0.0001"
	case usd >= 1, usd == math.Round(usd*100)/100:
		return fmt.Sprintf("$%.2f", usd)
	}
	return fmt.Sprintf("$%.4f", usd)
}

// Cost is [Dollars] for an amount that may be only a ceiling.
func Cost(usd float64, ceiling bool) string {
	if ceiling {
		return "at most " + Dollars(usd)
	}
	return Dollars(usd)
}

// Duration returns a time in at most two units.
func Duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// Percent returns a share as a whole percentage. Only all is 100%, and only none is 0%.
func Percent(share float64) string {
	percent := 100 * share
	if 0 < share && share < 1 {
		percent = min(max(percent, 1), 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}
