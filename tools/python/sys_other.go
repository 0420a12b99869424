//go:build !unix

package python

import (
	"errors"
	"io/fs"
	"os"
)

func pause(*os.Process, bool) {}

func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }

func inode(fs.FileInfo) string { return "" }
