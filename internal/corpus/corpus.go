// Package corpus gives tests the public data that is kept outside the
// repository, and the size at which to run.
package corpus

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a file in the folder that RECKON_CORPUS names, and
// skips the test where that is unset.
func Path(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("RECKON_CORPUS")
	if root == "" {
		t.Skipf("needs %s: set RECKON_CORPUS to the folder of public test data", name)
	}
	return filepath.Join(root, filepath.FromSlash(name))
}

// Read returns the content of the file at [Path].
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Size returns full when RECKON_FULL is 1, and otherwise small.
func Size[T any](small, full T) T {
	if os.Getenv("RECKON_FULL") == "1" {
		return full
	}
	return small
}
