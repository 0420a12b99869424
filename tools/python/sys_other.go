//go:build !unix

package python

import (
	"errors"
	"os"
)

func pause(*os.Process, bool) {}

func tryLock(*os.File) (bool, error) { return false, errors.ErrUnsupported }
