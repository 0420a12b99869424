package redact

// A rule finds one family of secrets, once the filter has seen its trigger.
type rule uint8

const (
	literalRule rule = iota
	dashRule
	underscoreRule
	otherTokenRule
	jwtRule
	bearerRule
	passwordRule
	keyRule
	headerRule
	pemRule
	urlRule
	ipv4Rule
	ipv6Rule
	hostRule
	pathRule
	keyLinesRule
	rules // how many there are: at most lane
)

// triggers lists text that every match of a rule contains. The rules for
// tokens take theirs from the providers' prefixes.
var triggers = [rules]struct {
	texts    []string
	foldCase bool
}{
	jwtRule:      {texts: []string{"eyJ"}},
	bearerRule:   {texts: []string{"arer"}, foldCase: true},
	passwordRule: {texts: []string{"pass", "cret", "密码", "密碼"}, foldCase: true},
	keyRule:      {texts: []string{"key", "oken"}, foldCase: true},
	headerRule:   {texts: []string{"riza", "okie", "pwd"}, foldCase: true},
	pemRule:      {texts: []string{"-BEG"}},
	urlRule:      {texts: []string{"://", `:\/`, "@tcp"}},
	ipv4Rule:     {texts: []string{"10.#", "72.#", "92.1", "69.2"}},
	ipv6Rule:     {texts: []string{"fd##", "fc00", "fe80"}, foldCase: true},
	hostRule:     {texts: []string{".int"}, foldCase: true},
	pathRule:     {texts: []string{"/hom", "/Use", `\Use`, "/etc", "/roo"}},
	keyLinesRule: {texts: []string{"~^"}},
}

// wildcards are the bytes of a trigger that stand for a class.
var wildcards = [256]class{'#': hex, '^': upper, '~': base64Digit &^ upper}

const (
	window = 4  // bytes of a trigger that the filter compares
	lane   = 16 // bits for each of those bytes, one per rule
)

// A filter looks for all triggers at once, by the shift-or method. For a byte
// b, bit p*lane+r of filter[b] is clear if a trigger of rule r has b in place
// p. The triggers of one rule mix, so a hit is only a reason to look closer.
type filter [256]uint64

func (f *filter) init(secrets []string) {
	for b := range f {
		f[b] = ^uint64(0)
	}
	for _, s := range secrets {
		f.add(literalRule, s[:min(len(s), window)], false)
	}
}

func (f *filter) addBuiltIn() {
	for r, t := range triggers {
		for _, s := range t.texts {
			f.add(rule(r), s, t.foldCase)
		}
	}
	for r, list := range providers {
		for _, p := range list {
			f.add(rule(r), p.prefix, false)
		}
	}
}

// addWeak enters what comes before a weak secret: the end of a name, the colon after a user, or an option.
func (f *filter) addWeak() {
	for _, r := range []rule{passwordRule, keyRule, headerRule} {
		for _, s := range triggers[r].texts {
			f.add(r, s, true)
		}
	}
	f.add(urlRule, ":", false)
	f.add(urlRule, "-p", false)
}

// add enters the last bytes of a trigger. Any may come before one that is short.
func (f *filter) add(r rule, trigger string, foldCase bool) {
	for p := range window {
		bit := uint64(1) << (p*lane + int(r))
		switch i := p - (window - len(trigger)); {
		case i < 0:
			for b := range f {
				f[b] &^= bit
			}
		case wildcards[trigger[i]] != 0 && r != literalRule:
			for b := range f {
				if wildcards[trigger[i]].has(byte(b)) {
					f[b] &^= bit
				}
			}
		case foldCase && letter.has(trigger[i]):
			f[trigger[i]-'a'+'A'] &^= bit
			fallthrough
		default:
			f[trigger[i]] &^= bit
		}
	}
}

// start returns the state before any text, which is read as if after spaces.
func (f *filter) start() uint64 {
	space := f[' ']
	return ((^uint64(1<<lane-1)|space)<<lane|space)<<lane | space
}

// allRules has a bit for each rule.
const allRules = 1<<rules - 1

// next reads s from i until a trigger of a wanted rule ends or s does, and
// returns the offset and the state that it reached.
func (f *filter) next(s string, i int, state uint64, wanted uint16) (int, uint64) {
	for ; i+4 <= len(s); i += 4 {
		q := s[i : i+4]
		a := state<<lane | f[q[0]]
		b := a<<lane | f[q[1]]
		c := b<<lane | f[q[2]]
		d := c<<lane | f[q[3]]
		if hits(a&b&c&d)&wanted != 0 {
			break
		}
		state = d
	}
	for i < len(s) {
		state = state<<lane | f[s[i]]
		i++
		if hits(state)&wanted != 0 {
			break
		}
	}
	return i, state
}

// sees reports whether s may hold a trigger.
func (f *filter) sees(s string) bool {
	_, state := f.next(s, 0, f.start(), allRules)
	return hits(state) != 0
}

// hits returns a bit for each rule whose trigger may have just ended.
func hits(state uint64) uint16 { return ^uint16(state >> ((window - 1) * lane)) }

// begun returns how many of the last bytes read may begin a literal secret
// whose trigger is not complete yet.
func begun(state uint64) int {
	for n := window - 1; n > 0; n-- {
		if state&(1<<((n-1)*lane+int(literalRule))) == 0 {
			return n
		}
	}
	return 0
}
