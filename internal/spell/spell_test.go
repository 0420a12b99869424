package spell

import (
	"testing"
	"time"
)

func TestAmounts(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0, "call"), "0 calls"}, {Count(1, "call"), "1 call"}, {Count(1200, "call"), "1,200 calls"},
		{Dollars(0), "$0.00"}, {Dollars(0.5), "$0.50"}, {Dollars(0.07), "$0.07"}, {Dollars(0.12345678), "$0.1235"},
		{Dollars(0.00001), "<$0.0001"}, {Dollars(12.345678), "$12.35"}, {Dollars(-0.0123), "-$0.0123"},
		{Duration(0), "<1 ms"}, {Duration(999 * time.Millisecond), "999 ms"}, {Duration(1520 * time.Millisecond), "1.5 s"},
		{Duration(61 * time.Second), "1 min 1 s"}, {Duration(125 * time.Minute), "2 h 5 min"},
		{Percent(0), "0%"}, {Percent(0.001), "1%"}, {Percent(0.29), "29%"}, {Percent(0.999), "99%"}, {Percent(1), "100%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
