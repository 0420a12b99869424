package schema

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
)

// A decimal is the exact number sign × digits × 10^exp. It is never expanded,
// so 1e999999999 costs no more than its spelling.
type decimal struct {
	sign   int
	digits string // without zeros at either end
	exp    int64
}

// parseDecimal reads a valid JSON number. Exponents saturate at ±2^61.
func parseDecimal(s string) decimal {
	d := decimal{sign: 1}
	if s[0] == '-' {
		d.sign, s = -1, s[1:]
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		d.exp, _ = strconv.ParseInt(s[i+1:], 10, 62)
		s = s[:i]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	s = strings.TrimLeft(whole+fraction, "0")
	if s == "" {
		return decimal{}
	}
	d.digits = strings.TrimRight(s, "0")
	d.exp += int64(len(s) - len(d.digits) - len(fraction))
	return d
}

// IsInteger reports whether a valid JSON number is whole, as 1.0 and 1e2 are.
func IsInteger(number string) bool {
	return !strings.ContainsAny(number, ".eE") || parseDecimal(number).exp >= 0
}

func (d decimal) String() string {
	s := cmp.Or(d.digits, "0")
	if d.sign < 0 {
		s = "-" + s
	}
	if d.exp != 0 {
		s += "e" + strconv.FormatInt(d.exp, 10)
	}
	return s
}

func (d decimal) compare(e decimal) int {
	if d.sign != e.sign {
		return cmp.Compare(d.sign, e.sign)
	}
	magnitude := cmp.Compare(int64(len(d.digits))+d.exp, int64(len(e.digits))+e.exp)
	return d.sign * cmp.Or(magnitude, strings.Compare(d.digits, e.digits))
}

// multipleOf reports whether d/e is whole. e must be positive.
func (d decimal) multipleOf(e decimal) bool {
	if d.sign == 0 {
		return true
	}
	if d.exp < e.exp { // d's digits would have to end in a zero
		return false
	}
	divisor, _ := new(big.Int).SetString(e.digits, 10)
	var rest, t big.Int
	for s := d.digits; s != ""; {
		n := min(len(s), 18)
		chunk, _ := strconv.ParseInt(s[:n], 10, 64)
		rest.Mul(&rest, t.Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
		rest.Mod(rest.Add(&rest, t.SetInt64(chunk)), divisor)
		s = s[n:]
	}
	rest.Mul(&rest, t.Exp(big.NewInt(10), big.NewInt(d.exp-e.exp), divisor))
	return rest.Mod(&rest, divisor).Sign() == 0
}
