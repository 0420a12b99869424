// Package datafile holds what the data tools and an evaluation must agree on
// about a folder of data. It is apart from the tools because they need cgo.
package datafile

import "strings"

// Hidden reports whether a file or folder of that name is passed over: a hidden
// one, a lock file of Excel, or what an archiver, npm or an earlier run has made.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX" || name == "node_modules" || name == "reckon-out"
}
