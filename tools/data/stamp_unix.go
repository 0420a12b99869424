//go:build unix

package data

import "golang.org/x/sys/unix"

func stampOf(path string) (s stamp) {
	var info unix.Stat_t
	if unix.Stat(path, &info) == nil {
		s = stamp{inode: info.Ino, size: info.Size, changed: info.Ctim.Nano()}
	}
	return s
}
