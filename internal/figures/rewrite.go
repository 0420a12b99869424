package figures

import (
	"cmp"
	"math"
	"strings"

	"github.com/reckon/reckon/record"
)

// Rewrite writes a value in the unit and with the decimals of a quoted figure, and with its sign.
// It returns the value as it is where the figure does not show how.
func Rewrite(q record.Quote, value string) string {
	var in prose
	in.add(q.Text, 0, len(q.Text))
	text := string(in.text)
	start, end := strings.IndexAny(text, digits), strings.LastIndexAny(text, digits)+1
	if start < 0 || strings.ContainsFunc(text[start:end], isHan) || strings.ContainsAny(text[start:end], "eE") { // 1亿2000万, 3.2e5
		return value
	}
	if at(text, start-1) == '.' {
		start--
	}
	written := readNumeral(text, start, true)
	old, oldScale := valueOf(q.Value)
	now, _ := valueOf(value)
	r, factor := written.readings[0], 1/cmp.Or(written.scale, 1)
	if r.value != 0 && old != 0 {
		factor = math.Pow10(int(math.Round(math.Log10(r.value / math.Abs(old)))))
	} else if written.scale != oldScale && now != old { // 0% may stand for a fraction or for a percentage
		return value
	}
	size := math.Abs(now) * factor
	if size < 1e15 { // people round a half up, and strconv to even
		size = math.Nextafter(size, math.Inf(1))
	}
	whole, fraction, _ := strings.Cut(formatFixed(size, max(int(math.Round(-math.Log10(r.step))), 0)), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	sign := ""
	if now < 0 {
		sign = "-"
	} else if strings.HasPrefix(text, "+") || strings.Contains(text[:start], "-") && old < 0 && now > 0 {
		sign = "+"
	}
	return sign + strings.Trim(text[:start], "+-") + strings.TrimSuffix(whole+"."+fraction, ".") + text[end:]
}

// valueOf returns the number that a result writes, and the scale that it is written in, if any.
func valueOf(text string) (value, scale float64) {
	start := strings.IndexAny(text, digits)
	if start < 0 {
		return 0, 0
	}
	n := readNumeral(text, start, false)
	value = n.readings[0].value * cmp.Or(n.scale, 1)
	if strings.Contains(text[:start], "-") {
		value = -value
	}
	return value, n.scale
}
