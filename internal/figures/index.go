package figures

import (
	"math"
	"sync"
)

// An index finds the claims that a value could stand behind, by the value's leading bits.
type index struct {
	wanted  [buckets / 64]uint64
	byValue [buckets >> coarse][]*claim
}

// indexes are reused, since one is far larger than most answers.
var indexes = sync.Pool{New: func() any { return new(index) }}

const (
	octaves   = 96 // from 2^-32; the first and the last bucket take all beyond
	precision = 10 // bits of the mantissa
	buckets   = octaves << precision
)

func bucketOf(value float64) int {
	return min(max(int(math.Float64bits(value)>>(52-precision))-(1023-32)<<precision, 0), buckets-1)
}

func (x *index) has(value float64) bool {
	b := uint(bucketOf(value))
	return x.wanted[b/64]&(1<<(b%64)) != 0
}

// coarse is how many buckets share a list of claims, as a power of two.
const coarse = 5

// reset makes the index that of the claims that are still open, and reports whether any is.
func (x *index) reset(claims []*claim) (open bool) {
	*x = index{}
	for _, c := range claims {
		if c.done {
			continue
		}
		open = true
		for _, r := range c.ranges {
			first, last := bucketOf(r.low), bucketOf(r.high)
			for b := first; b <= last; b++ {
				x.wanted[b/64] |= 1 << (b % 64)
			}
			for b := first >> coarse; b <= last>>coarse; b++ {
				if list := x.byValue[b]; len(list) == 0 || list[len(list)-1] != c {
					x.byValue[b] = append(list, c)
				}
			}
		}
	}
	return open
}
