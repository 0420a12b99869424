package redact

import (
	"net/netip"
	"strings"
)

// stores are the schemes of URLs that are hidden whole.
var stores = []string{
	"postgres", "postgresql", "mysql", "mariadb", "mssql", "sqlserver", "oracle", "cockroachdb", "redshift",
	"snowflake", "clickhouse", "mongodb", "cassandra", "neo4j", "redis", "rediss", "amqp", "amqps",
}

// url matches a connection string, or else the password in a URL.
func (t *text) url(i int) span {
	colon := i - len("://")
	switch {
	case t.has(colon, `:\/\/`):
		i += len(`\/`)
	case !t.has(colon, "://"):
		return span{}
	}
	for start := t.back(colon, alnum|base64Sign|underscore); start < colon; start++ {
		if t.isStore(start, colon) {
			return t.connection(start, i)
		}
	}
	return t.userinfo(i)
}

// isStore reports whether s[start:colon] is the scheme of a store, perhaps with
// a driver, as in postgresql+psycopg.
func (t *text) isStore(start, colon int) bool {
	if colon-start > 32 || !t.startsWord(start) {
		return false
	}
	scheme, _, _ := strings.Cut(t.s[start:colon], "+")
	for _, store := range stores {
		if len(scheme) == len(store) && strings.EqualFold(scheme, store) {
			return true
		}
	}
	return false
}

// connection matches the connection string at start, whose authority is at i.
func (t *text) connection(start, i int) span {
	end := max(i, t.userinfo(i).end)
	for t.continues(end, word) || strings.IndexByte(",;[]", t.at(end)) >= 0 {
		end++
	}
	if end = t.trim(i, end); end == i {
		return span{}
	}
	return span{start, end, connection}
}

// userinfo matches the password of the authority at i, or a token that stands
// for the user. People do not escape passwords, so one may hold @ / ? or #.
func (t *text) userinfo(i int) span {
	const maxUserinfo = 2048 // room for a cloud's token as the password
	colon, at := -1, -1
	for j := i; j < i+maxUserinfo && (t.continues(j, word|bracket) || t.at(j) == '\''); j++ {
		b := t.s[j]
		if b == '/' || b == '?' || b == '#' || bracket.has(b) {
			afterPort := j > colon+1 && t.run(colon+1, digit, 5) == j
			afterHost := at >= 0 && (j-at > glance || strings.ContainsAny(t.s[at:j], ".:"))
			if colon < 0 || afterPort || afterHost || t.has(j-1, "://") || t.has(j-2, `:\/`) {
				break
			}
		}
		if b == ':' && colon < 0 {
			colon = j
		} else if b == '@' {
			at = j
		}
	}
	switch {
	case 0 <= colon && colon < at-1:
		if !isStandIn(t.s[colon+1 : at]) {
			return span{colon + 1, at, credential}
		}
	case at-i >= 16 && looksRandom(t.s[i:at]):
		return span{i, at, credential}
	}
	return span{}
}

// dsn matches the password in user:password@tcp(host), as Go's MySQL driver has it.
func (t *text) dsn(i int) span {
	at := i - len("@tcp")
	if !t.has(at, "@tcp(") {
		return span{}
	}
	start := t.back(i, word|bracket)
	colon := strings.IndexByte(t.s[start:at], ':')
	start += colon + 1
	if colon < 0 || isStandIn(t.s[start:at]) {
		return span{}
	}
	return span{start, at, credential}
}

// ipv4 matches a private or link-local address whose second number starts just before i.
func (t *text) ipv4(i int) span {
	start := i - len("10.0")
	if t.at(start) != '1' {
		start--
	}
	second := t.run(i, digit, 2)
	if t.at(second) != '.' || t.at(start) != '1' || !t.startsWord(start) || t.inVersion(start) {
		return span{}
	}
	third := t.run(second+1, digit, 3)
	if t.at(third) != '.' {
		return span{}
	}
	end := t.run(third+1, digit, 3)
	if alnum.has(t.at(end)) || t.at(end) == '.' && digit.has(t.at(end+1)) {
		return span{}
	}
	return t.address(start, end)
}

// inVersion reports whether what comes before i makes four numbers a version.
func (t *text) inVersion(i int) bool {
	if t.has(i-2, "==") { // some-package==10.3.2.106
		return strings.Contains(t.s[t.back(i-2, hostname):i], "-")
	}
	return t.at(i-1) == '.' && digit.has(t.at(i-2)) || t.hasFold(i-len("version "), "version ")
}

// ipv6 matches a unique local or link-local address whose first group ends at i.
func (t *text) ipv6(i int) span {
	start := i - len("fd00")
	if t.at(i) != ':' || !t.startsWord(start) || t.at(start-1) == ':' && hex.has(t.at(start-2)) {
		return span{}
	}
	end := i
	for end < start+40 && t.at(end) == ':' {
		end = t.run(end+1, hex, 4)
	}
	if t.at(end-1) == ':' && t.at(end-2) != ':' {
		end--
	}
	if end == i {
		return span{}
	}
	return t.address(start, end)
}

// address matches s[start:end] if it is an address that the internet does not route.
func (t *text) address(start, end int) span {
	a, err := netip.ParseAddr(t.s[start:end])
	if err != nil || !a.IsPrivate() && !a.IsLinkLocalUnicast() {
		return span{}
	}
	return span{start, end, address}
}

// host matches a name that ends in .internal, but no package such as jdk.internal.misc.
func (t *text) host(i int) span {
	last := i - len(".int")
	end := last + len(".internal")
	if !t.hasFold(last, ".internal") {
		return span{}
	}
	if b := t.at(end); base64URL.has(b) || b == '(' || b == '.' && alnum.has(t.at(end+1)) {
		return span{}
	}
	start := t.skipEscape(t.back(i, hostname))
	for start < last && t.s[start] == '.' {
		start++
	}
	if start >= last {
		return span{}
	}
	return span{start, end, host}
}

// path matches a path in a home folder or under /etc, but no such path in a web address.
func (t *text) path(i int) span {
	start := i - len("/etc")
	name := t.run(start+1, letter, 6)
	folder := t.s[start+1 : name]
	windows := t.at(start) == '\\'
	if folder != "Users" && (windows || folder != "home" && folder != "etc" && folder != "root") {
		return span{}
	}
	if t.at(start-1) == '\\' { // escaped, as in JSON
		start--
	}
	start = t.root(start)
	if before := t.at(start - 1); !t.startsWord(start) || before == '.' || before == ')' || before == '}' {
		return span{}
	}
	end := name
	if !t.has(name, "/") && !t.has(name, `\/`) && (!windows || t.at(name) != '\\') {
		return span{}
	}
	// In C:\Users\nina, \n is no escape.
	for t.continues(end, word) && t.at(end) != ':' || windows && t.at(end) == '\\' && t.at(end+1) != '"' || t.inFolderName(end) {
		end++
	}
	if end = t.trim(name, end); len(strings.Trim(t.s[name:end], `/\`)) == 0 {
		return span{}
	}
	return span{start, end, path}
}

// inFolderName reports whether the byte at i is a space such as that in "My Files/".
func (t *text) inFolderName(i int) bool {
	if t.at(i) != ' ' || !upper.has(t.at(i+1)) {
		return false
	}
	end := t.run(i+1, hostname, 32)
	return t.at(end) == '/' || t.at(end) == '\\'
}

// root returns i, moved back over the drive or mount point before it.
func (t *text) root(i int) int {
	if t.at(i-1) == ':' && letter.has(t.at(i-2)) && t.startsWord(i-2) {
		return i - len("C:")
	}
	for _, mount := range []string{"/private", "/var", "/usr/local", "/mnt/c"} {
		if t.has(i-len(mount), mount) {
			return i - len(mount)
		}
	}
	return i
}
