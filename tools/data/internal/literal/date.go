package literal

import (
	"fmt"
	"strings"
	"time"
)

// An Order is a set of ways to arrange the three numbers of a date.
type Order uint8

// The orders.
const (
	YearFirst Order = 1 << iota
	DayFirst
	MonthFirst
	AnyOrder = YearFirst | DayFirst | MonthFirst
)

// A moment is a date, a time of day or both, as someone wrote them.
type moment struct {
	Fields    [3]int
	Fits      Order // those in which the fields make a date; none for a bare time
	ShortYear bool
	Numeric   bool // the month is a number and the year does not come first
	NoDay     bool // is a month, whose first day stands for it

	HasClock     bool
	hour, minute int
	second       int
	Fraction     string // of a second, with its point
	Zone         string // such as +01:00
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
		return m.Fits != 0
	}
	if digitRuns(s) < 2 && !IsYear(s[:4]) && !IsYear(s[len(s)-4:]) {
		return false
	}
	if !isASCII(s) {
		s, m.NoDay = fromEastAsian(s)
	}
	day := s
	if colon := strings.IndexByte(s, ':'); colon >= 0 {
		start := colon
		for start > 0 && colon-start < 2 && IsDigitByte(s[start-1]) {
			start--
		}
		if !m.readClock(s[start:]) {
			return false
		}
		if start == 0 {
			// Without seconds, 3:45 may be minutes or a score.
			return m.Zone == "" && len(s) > 5
		}
		if s[start-1] != ' ' && s[start-1] != 'T' {
			return false
		}
		day = strings.TrimRight(s[:start-1], " ,")
	}
	if !m.readISO(day) {
		m.readDay(day)
	}
	return m.Fits != 0
}

// digitRuns counts up to 2. It takes any character of full width for a digit.
func digitRuns(s string) (n int) {
	for i := 0; i < len(s) && n < 2; i++ {
		if IsDigitByte(s[i]) {
			for n++; i+1 < len(s) && IsDigitByte(s[i+1]); {
				i++
			}
		} else if s[i] == 0xEF {
			n++
		}
	}
	return n
}

func (m *moment) readISO(s string) bool {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' || !AllDigits(s[:4]) || !AllDigits(s[5:7]) || !AllDigits(s[8:]) {
		return false
	}
	m.Fields[0], m.Fields[1], m.Fields[2] = Atoi(s[:4]), Atoi(s[5:7]), Atoi(s[8:])
	m.allow(YearFirst)
	return true
}

// readISOWithClock is the fast path for 2024-01-31 08:26:00, as databases write it.
func (m *moment) readISOWithClock(s string) bool {
	if len(s) != len(time.DateTime) || s[10] != ' ' && s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return false
	}
	hour, minute, second := s[11:13], s[14:16], s[17:]
	if !AllDigits(hour) || !AllDigits(minute) || !AllDigits(second) || hour > "23" || minute[0] > '5' || second[0] > '5' || !m.readISO(s[:10]) {
		return false
	}
	m.HasClock, m.hour, m.minute, m.second = true, Atoi(hour), Atoi(minute), Atoi(second)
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
		m.Fields[n] = monthOf(word)
		if m.Fields[n] > 0 && month < 0 {
			month = n
		} else if word = cutOrdinal(word); AllDigits(word) && len(word) <= 4 && len(word) != 3 {
			m.Fields[n] = Atoi(word)
		} else {
			return
		}
		parts[n], separators[n] = word, separator
		n++
	}
	if n == 2 && month >= 0 && IsYear(parts[1-month]) {
		m.Fields, m.NoDay = [3]int{m.Fields[1-month], m.Fields[month], 1}, true
		m.allow(YearFirst)
	}
	if n < 3 || month == 2 || month < 0 && (separators[0] != separators[1] || separators[0] == ' ' || separators[0] == ',') {
		return
	}
	if month != 0 && len(parts[0]) == 4 {
		if len(parts[2]) <= 2 {
			m.allow(YearFirst)
		}
		return
	}
	m.ShortYear, m.Numeric = len(parts[2]) == 2, month < 0
	padded := len(parts[0]) == 2 && len(parts[1]) == 2
	switch {
	case len(parts[2]) == 1, month < 0 && len(parts[1]) == 4:
	case month == 0:
		m.allow(MonthFirst)
	case month == 1:
		m.allow(DayFirst)
	case m.ShortYear && separators[0] != '/' && !padded: // a version or a code: 1.2.10
	default:
		m.allow(DayFirst)
		m.allow(MonthFirst)
		if m.ShortYear && padded && separators[0] != '.' {
			m.allow(YearFirst)
		}
	}
}

// allow adds an order to those that fit, if the fields make a date in it.
func (m *moment) allow(o Order) {
	year, month, day := m.date(o)
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return
	}
	if day <= 28 || day <= 30 && month != 2 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day {
		m.Fits |= o
	}
}

// Years of two digits are taken to lie in this span. The others are as likely
// to be a birth in the last century as a due date in this one.
const (
	FirstShortYear = 1969
	LastShortYear  = 2039
)

// InEitherCentury reports whether a year of two digits lies outside that span.
func InEitherCentury(year int) bool { return 1900+year < FirstShortYear && 2000+year > LastShortYear }

func (m *moment) date(o Order) (year, month, day int) {
	switch f := &m.Fields; o {
	case YearFirst:
		year, month, day = f[0], f[1], f[2]
	case DayFirst:
		year, month, day = f[2], f[1], f[0]
	default:
		year, month, day = f[2], f[0], f[1]
	}
	if m.ShortYear {
		year += 1900
		if year < FirstShortYear {
			year += 100
		}
	}
	return year, month, day
}

func (m *moment) readClock(s string) bool {
	take := func(prefix string, into *int) bool {
		rest, ok := strings.CutPrefix(s, prefix)
		if !ok || len(rest) < 2 || !AllDigits(rest[:2]) {
			return false
		}
		*into, s = Atoi(rest[:2]), rest[2:]
		return true
	}
	colon := strings.IndexByte(s, ':')
	m.hour, s = Atoi(s[:colon]), s[colon:]
	if colon == 0 || !take(":", &m.minute) {
		return false
	}
	if take(":", &m.second) && len(s) > 1 && (s[0] == '.' || s[0] == ',') {
		rest := strings.TrimLeftFunc(s[1:], IsDigit)
		m.Fraction, s = strings.TrimRight("."+s[1:len(s)-len(rest)], ".0"), rest
	}
	s = Trim(s)
	if len(s) >= 2 && (strings.EqualFold(s[:2], "am") || strings.EqualFold(s[:2], "pm")) {
		if m.hour > 12 {
			return false
		}
		m.hour %= 12
		if s[0]|' ' == 'p' {
			m.hour += 12
		}
		s = Trim(s[2:])
	}
	m.HasClock = true
	return m.hour < 24 && m.minute < 60 && m.second < 60 && m.readZone(s)
}

func (m *moment) readZone(s string) bool {
	switch s {
	case "":
		return true
	case "Z", "UTC", "GMT":
		m.Zone = "+00:00"
		return true
	}
	digits := strings.Replace(s[1:], ":", "", 1)
	if s[0] != '+' && s[0] != '-' || !AllDigits(digits) || len(digits) != 2 && len(digits) != 4 {
		return false
	}
	digits += "00"
	m.Zone = s[:1] + digits[:2] + ":" + digits[2:4]
	return Atoi(digits[:2]) < 16 && Atoi(digits[2:4]) < 60
}

// Days counts from 1970 to the date, which it reads in one of the given orders.
func (m *moment) Days(orders Order) int64 {
	const daysBefore1970 = 719469
	if m.Numeric {
		orders &= m.Fits
	} else if orders = m.Fits; orders == 0 {
		return 0
	}
	year, month, day := m.date(orders & -orders)
	if month < 3 { // years are counted from March, so that a leap day is their last
		year, month = year-1, month+12
	}
	return int64(365*year+year/4-year/100+year/400+(153*(month-3)+2)/5+day) - daysBefore1970
}

// Micros counts microseconds from 1970 in UTC or, for a bare time, from midnight.
func (m *moment) Micros(orders Order) int64 {
	minutes := (m.Days(orders)*24+int64(m.hour))*60 + int64(m.minute)
	if m.Zone != "" {
		offset := int64(Atoi(m.Zone[1:3])*60 + Atoi(m.Zone[4:]))
		if m.Zone[0] == '-' {
			offset = -offset
		}
		minutes -= offset
	}
	micros := minutes*60 + int64(m.second)
	for i := 1; i <= 6; i++ {
		micros *= 10
		if i < len(m.Fraction) {
			micros += int64(m.Fraction[i] - '0')
		}
	}
	return micros
}

func (m *moment) Clock() string {
	return fmt.Sprintf("%02d:%02d:%02d%s", m.hour, m.minute, m.second, m.Fraction)
}

func cutOrdinal(word string) string {
	switch n := len(word) - 2; word[max(n, 0):] {
	case "st", "nd", "rd", "th", "er", "º", "°":
		return word[:n]
	}
	return word
}

// Atoi reads a few digits that have been checked.
func Atoi(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}

// IsYear reports whether s is a year from 1800 to 2200.
func IsYear(s string) bool { return len(s) == 4 && AllDigits(s) && Atoi(s) >= 1800 && Atoi(s) <= 2200 }
