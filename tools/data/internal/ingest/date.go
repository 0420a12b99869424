package ingest

import (
	"strings"
	"time"
)

// An order is a set of ways to arrange the three numbers of a date.
type order uint8

const (
	yearFirst order = 1 << iota
	dayFirst
	monthFirst
	anyOrder = yearFirst | dayFirst | monthFirst
)

// A moment is a date, a time of day or both, as someone wrote them.
type moment struct {
	fields    [3]int
	fits      order // those in which the fields make a date; none for a bare time
	shortYear bool
	numeric   bool // the month is a number and the year does not come first
	iso       bool // SQL reads it as it is

	hasClock     bool
	hour, minute int
	second       int
	fraction     string // of a second, with its point
	zone         string // such as +01:00
}

// parse reads 2024-01-31, 1/31/24 8:26 PM, 31.01.2024, 31 Jan 2024,
// "Wed, January 31st, 2024", 2024-01-31T08:26:00.5+01:00, 08:26:00 and so on.
func (m *moment) parse(s string) bool {
	if len(s) < 6 || len(s) > 48 || !hasDigit(s) {
		return false
	}
	*m = moment{}
	day := s
	if colon := strings.IndexByte(s, ':'); colon >= 0 {
		start := colon
		for start > 0 && colon-start < 2 && s[start-1]-'0' <= 9 {
			start--
		}
		if !m.readClock(s[start:]) {
			return false
		}
		if start == 0 {
			// Without seconds, 3:45 may be minutes or a score.
			return m.zone == "" && len(s) > 5
		}
		if s[start-1] != ' ' && s[start-1] != 'T' {
			return false
		}
		day = strings.TrimRight(s[:start-1], " ,")
	}
	if len(day) == 10 && day[4] == '-' && day[7] == '-' && allDigits(day[:4]) && allDigits(day[5:7]) && allDigits(day[8:]) {
		m.fields, m.iso = [3]int{atoi(day[:4]), atoi(day[5:7]), atoi(day[8:])}, !m.hasClock
		m.allow(yearFirst)
	} else {
		m.readDay(day)
	}
	return m.fits != 0
}

func (m *moment) readDay(s string) {
	var parts [3]string
	var separators [3]byte
	n, month := 0, -1
	for s != "" {
		size := 0
		for size < len(s) && s[size] != ' ' && (s[size] < ',' || s[size] > '/') {
			size++
		}
		word, separator := s[:size], byte(0)
		if size < len(s) {
			separator = s[size]
		}
		s = strings.TrimLeft(s[size:], " ,./-")
		if n == 0 && isWeekday(word) {
			continue
		}
		if n == 3 || word == "" {
			return
		}
		if m.fields[n] = monthOf(word); m.fields[n] > 0 && month < 0 {
			month = n
		} else if word = cutOrdinal(word); allDigits(word) && len(word) <= 4 && len(word) != 3 {
			m.fields[n] = atoi(word)
		} else {
			return
		}
		parts[n], separators[n] = word, separator
		n++
	}
	if n < 3 || month == 2 || month < 0 && (separators[0] != separators[1] || separators[0] == ' ' || separators[0] == ',') {
		return
	}
	if month != 0 && len(parts[0]) == 4 {
		if len(parts[2]) <= 2 {
			m.allow(yearFirst)
		}
		return
	}
	m.shortYear, m.numeric = len(parts[2]) == 2, month < 0
	padded := len(parts[0]) == 2 && len(parts[1]) == 2
	switch {
	case len(parts[2]) == 1, month < 0 && len(parts[1]) == 4:
	case month == 0:
		m.allow(monthFirst)
	case month == 1:
		m.allow(dayFirst)
	case m.shortYear && separators[0] != '/' && !padded: // a version or a code: 1.2.10
	default:
		m.allow(dayFirst)
		m.allow(monthFirst)
		if m.shortYear && padded && separators[0] != '.' {
			m.allow(yearFirst)
		}
	}
}

// allow adds an order to those that fit, if the fields make a date in it.
func (m *moment) allow(o order) {
	year, month, day := m.date(o)
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return
	}
	if day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day {
		m.fits |= o
	}
}

// Years of two digits are taken to lie in this span. The others are as likely
// to be a birth in the last century as a due date in this one.
const firstShortYear, lastShortYear = 1969, 2039

func inEitherCentury(year int) bool { return 1900+year < firstShortYear && 2000+year > lastShortYear }

func (m *moment) date(o order) (year, month, day int) {
	switch f := m.fields; o {
	case yearFirst:
		year, month, day = f[0], f[1], f[2]
	case dayFirst:
		year, month, day = f[2], f[1], f[0]
	default:
		year, month, day = f[2], f[0], f[1]
	}
	if m.shortYear {
		if year += 1900; year < firstShortYear {
			year += 100
		}
	}
	return year, month, day
}

func (m *moment) readClock(s string) bool {
	take := func(prefix string, into *int) bool {
		rest, ok := strings.CutPrefix(s, prefix)
		if !ok || len(rest) < 2 || !allDigits(rest[:2]) {
			return false
		}
		*into, s = atoi(rest[:2]), rest[2:]
		return true
	}
	colon := strings.IndexByte(s, ':')
	if m.hour, s = atoi(s[:colon]), s[colon:]; colon == 0 || !take(":", &m.minute) {
		return false
	}
	if take(":", &m.second) && len(s) > 1 && (s[0] == '.' || s[0] == ',') {
		rest := strings.TrimLeftFunc(s[1:], isDigit)
		m.fraction, s = strings.TrimRight("."+s[1:len(s)-len(rest)], ".0"), rest
	}
	if s = trim(s); len(s) >= 2 && (strings.EqualFold(s[:2], "am") || strings.EqualFold(s[:2], "pm")) {
		if m.hour > 12 {
			return false
		}
		if m.hour %= 12; s[0]|' ' == 'p' {
			m.hour += 12
		}
		s = trim(s[2:])
	}
	m.hasClock = true
	return m.hour < 24 && m.minute < 60 && m.second < 60 && m.readZone(s)
}

func (m *moment) readZone(s string) bool {
	switch s {
	case "":
		return true
	case "Z", "UTC", "GMT":
		m.zone = "+00:00"
		return true
	}
	digits := strings.Replace(s[1:], ":", "", 1)
	if s[0] != '+' && s[0] != '-' || !allDigits(digits) || len(digits) != 2 && len(digits) != 4 {
		return false
	}
	digits += "00"
	m.zone = s[:1] + digits[:2] + ":" + digits[2:4]
	return atoi(digits[:2]) < 16 && atoi(digits[2:4]) < 60
}

// format spells the moment for SQL, reading its date in one of the given orders.
func (m *moment) format(orders order, withClock bool) string {
	b := make([]byte, 0, 40)
	two := func(n int, then string) { b = append(append(b, byte('0'+n/10), byte('0'+n%10)), then...) }
	if m.fits != 0 {
		if m.numeric {
			orders &= m.fits
		} else {
			orders = m.fits
		}
		year, month, day := m.date(orders & -orders)
		two(year/100, "")
		two(year%100, "-")
		two(month, "-")
		if two(day, ""); !withClock {
			return string(b)
		}
		b = append(b, ' ')
	}
	two(m.hour, ":")
	two(m.minute, ":")
	two(m.second, m.fraction)
	return string(append(b, m.zone...))
}

// monthOf returns the number of the month with this English name, or 0.
func monthOf(word string) int {
	for m := time.January; len(word) >= 3 && word[0] > '9' && m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for d := time.Sunday; len(word) >= 3 && word[0] > '9' && d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func cutOrdinal(word string) string {
	switch n := len(word) - 2; word[max(n, 0):] {
	case "st", "nd", "rd", "th":
		return word[:n]
	}
	return word
}

// atoi reads a few digits that have been checked.
func atoi(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
