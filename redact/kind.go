package redact

import "slices"

// A Kind is a sort of secret. Its placeholder has its name.
type Kind string

// The kinds, as the package's documentation describes them.
const (
	Credential       Kind = "CREDENTIAL"
	PrivateKey       Kind = "PRIVATE_KEY"
	ConnectionString Kind = "CONNECTION_STRING"
	IP               Kind = "IP"
	Host             Kind = "HOST"
	Path             Kind = "PATH"
	Pattern          Kind = "PATTERN"
)

var kinds = [...]Kind{
	custom: Pattern, path: Path, host: Host, address: IP,
	keyPart: PrivateKey, credential: Credential, connection: ConnectionString, privateKey: PrivateKey,
}

var placeholders = func() (all [len(kinds)]string) {
	for i, k := range kinds {
		all[i] = "[REDACTED_" + string(k) + "]"
	}
	return all
}()

// Kinds returns the kinds of secret in the value of a setting, sorted. A name
// such as "password" makes all of the value a [Credential]; text that has no name takes "".
func (r *Redactor) Kinds(name, value string) (found []Kind) {
	if r == nil {
		return nil
	}
	if r.builtin && r.filter.sees(name) && secrecyOf(name).hides(value) {
		return []Kind{Credential}
	}
	var sc scanner
	sc.scan(r, value, true)
	for _, s := range r.patterns.find(sc.spans, value, 0) {
		found = append(found, kinds[s.kind])
	}
	slices.Sort(found)
	return slices.Compact(found)
}
