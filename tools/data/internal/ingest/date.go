package ingest

import (
	"fmt"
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
	noDay     bool // is a month, whose first day stands for it

	hasClock     bool
	hour, minute int
	second       int
	fraction     string // of a second, with its point
	zone         string // such as +01:00
}

// parse reads 2024-01-31, 1/31/24 8:26 PM, 31.01.2024, 31 Jan 2024,
// "Wed, January 31st, 2024", "5 de marzo de 2024", Jan 2024, 2024年1月31日,
// 2024-01-31T08:26:00.5+01:00, 08:26:00 and so on.
func (m *moment) parse(s string) bool {
	if len(s) < 6 || len(s) > 64 {
		return false
	}
	*m = moment{}
	if m.readISO(s) || m.readISOWithClock(s) {
		return m.fits != 0
	}
	if digitRuns(s) < 2 && !isYear(s[:4]) && !isYear(s[len(s)-4:]) {
		return false
	}
	if !isASCII(s) {
		s, m.noDay = fromEastAsian(s)
	}
	day := s
	if colon := strings.IndexByte(s, ':'); colon >= 0 {
		start := colon
		for start > 0 && colon-start < 2 && isDigitByte(s[start-1]) {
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
	if !m.readISO(day) {
		m.readDay(day)
	}
	return m.fits != 0
}

// digitRuns counts up to 2. It takes any character of full width for a digit.
func digitRuns(s string) (n int) {
	for i := 0; i < len(s) && n < 2; i++ {
		if s[i] == 0xEF || isDigitByte(s[i]) && (i == 0 || !isDigitByte(s[i-1])) {
			n++
		}
	}
	return n
}

func (m *moment) readISO(s string) bool {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' || !allDigits(s[:4]) || !allDigits(s[5:7]) || !allDigits(s[8:]) {
		return false
	}
	m.fields[0], m.fields[1], m.fields[2] = atoi(s[:4]), atoi(s[5:7]), atoi(s[8:])
	m.allow(yearFirst)
	return true
}

// readISOWithClock is the fast path for 2024-01-31 08:26:00, as databases write it.
func (m *moment) readISOWithClock(s string) bool {
	if len(s) != len(time.DateTime) || s[10] != ' ' && s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return false
	}
	hour, minute, second := s[11:13], s[14:16], s[17:]
	if !allDigits(hour) || !allDigits(minute) || !allDigits(second) || hour > "23" || minute[0] > '5' || second[0] > '5' || !m.readISO(s[:10]) {
		return false
	}
	m.hasClock, m.hour, m.minute, m.second = true, atoi(hour), atoi(minute), atoi(second)
	return true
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
		if isFiller(word, n, s) {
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
	if n == 2 && month >= 0 && isYear(parts[1-month]) {
		m.fields, m.noDay = [3]int{m.fields[1-month], m.fields[month], 1}, true
		m.allow(yearFirst)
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
	if day <= 28 || day <= 30 && month != 2 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day {
		m.fits |= o
	}
}

// Years of two digits are taken to lie in this span. The others are as likely
// to be a birth in the last century as a due date in this one.
const firstShortYear, lastShortYear = 1969, 2039

func inEitherCentury(year int) bool { return 1900+year < firstShortYear && 2000+year > lastShortYear }

func (m *moment) date(o order) (year, month, day int) {
	switch f := &m.fields; o {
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

// days counts from 1970 to the date, which it reads in one of the given orders.
func (m *moment) days(orders order) int64 {
	const secondsInDay = 24 * 60 * 60
	if m.numeric {
		orders &= m.fits
	} else if orders = m.fits; orders == 0 {
		return 0
	}
	year, month, day := m.date(orders & -orders)
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsInDay
}

// micros counts microseconds from 1970 in UTC or, for a bare time, from midnight.
func (m *moment) micros(orders order) int64 {
	minutes := (m.days(orders)*24+int64(m.hour))*60 + int64(m.minute)
	if m.zone != "" {
		offset := int64(atoi(m.zone[1:3])*60 + atoi(m.zone[4:]))
		if m.zone[0] == '-' {
			offset = -offset
		}
		minutes -= offset
	}
	micros := minutes*60 + int64(m.second)
	for i := 1; i <= 6; i++ {
		if micros *= 10; i < len(m.fraction) {
			micros += int64(m.fraction[i] - '0')
		}
	}
	return micros
}

func (m *moment) clock() string {
	return fmt.Sprintf("%02d:%02d:%02d%s", m.hour, m.minute, m.second, m.fraction)
}

func cutOrdinal(word string) string {
	switch n := len(word) - 2; word[max(n, 0):] {
	case "st", "nd", "rd", "th", "er", "º", "°":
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
