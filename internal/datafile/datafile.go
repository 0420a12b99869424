// Package datafile holds what the data tools and an evaluation must agree on
// about a folder of data. It is apart from the tools because they need cgo.
package datafile

import (
	"path/filepath"
	"slices"
	"strings"
)

// Hidden reports whether a file or folder of that name is passed over: a hidden
// one, a lock file of Excel, or what an archiver, npm or an earlier run has made.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX" || name == "node_modules" || name == "reckon-out"
}

// IsDocument reports whether a file of that name is for reading rather than for
// queries: prose, settings, a log or source code.
func IsDocument(name string) bool {
	return slices.Contains(documentExtensions, strings.ToLower(filepath.Ext(name)))
}

var documentExtensions = strings.Fields(`.md .markdown .txt .text .rst .adoc .org .tex .html .htm .docx .pdf
	.yaml .yml .toml .xml .log .sql .py .r .jl .go .js .jsx .ts .tsx .java .kt .scala .c .h .cc .cpp .cs .rs .rb .php .swift .sh .proto .graphql .lkml`)

// MayBeSuite reports whether a file is YAML. An evaluation passes over those in a
// folder of data, since its suite or another may be among them, with the answers.
func MayBeSuite(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}
