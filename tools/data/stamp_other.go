//go:build !unix

package data

import "os"

// stampOf makes do with the time of modification, which is all that these systems give.
func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{size: info.Size(), changed: info.ModTime().UnixNano()}
}
