package python

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reckon/reckon/tools/internal/confine"
)

const (
	watchInterval = 50 * time.Millisecond
	maxThreads    = 256
)

// watch checks the caps that the kernel does not keep, until ctx ends or one is passed.
func (in *interpreter) watch(ctx context.Context) error {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := in.overCap(); err != nil {
				return err
			}
		}
	}
}

func (in *interpreter) overCap() error {
	proc := fmt.Sprint("/proc/", in.cmd.Process.Pid)
	if threads, _ := os.ReadDir(proc + "/task"); len(threads) > maxThreads {
		return fmt.Errorf("it started more than %d threads", maxThreads)
	}
	if in.private {
		return nil
	}
	var size, files int64
	count := func(info fs.FileInfo, err error) {
		if err == nil {
			size += info.Size()
			files++
		}
	}
	// Files that are open but deleted still take room.
	descriptors, _ := os.ReadDir(proc + "/fd")
	for _, d := range descriptors {
		link := filepath.Join(proc, "fd", d.Name())
		if target, _ := os.Readlink(link); strings.HasSuffix(target, " (deleted)") {
			count(os.Stat(link))
		}
	}
	return filepath.WalkDir(in.scratch, func(_ string, d fs.DirEntry, err error) error {
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			return fmt.Errorf("it made a folder that cannot be measured: %w", err)
		}
		if count(d.Info()); size > in.cfg.Disk || files > confine.MaxScratchFiles {
			return fmt.Errorf("it wrote more than %d MiB or %d files", in.cfg.Disk>>20, confine.MaxScratchFiles)
		}
		return nil
	})
}
