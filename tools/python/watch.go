package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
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
			before := in.hiding
			in.hiding = !in.private && in.hidesFiles()
			if before && in.hiding { // once may be a file caught as it closes
				return errors.New("its use of the disk can no longer be measured")
			}
		}
	}
}

func (in *interpreter) overCap() error {
	if threads, _ := os.ReadDir(in.proc("task")); len(threads) > maxThreads {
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
	for _, info := range in.deletedFiles() {
		count(info, nil)
	}
	return filepath.WalkDir(in.scratch, func(_ string, d fs.DirEntry, err error) error {
		switch {
		case os.IsNotExist(err):
			return nil
		case err != nil:
			return fmt.Errorf("it made a folder that cannot be measured: %w", err)
		}
		count(d.Info())
		if size > in.cfg.Disk || files > confine.MaxScratchFiles {
			return fmt.Errorf("it wrote more than %d MiB or %d files", in.cfg.Disk>>20, confine.MaxScratchFiles)
		}
		return nil
	})
}

// proc names a file about the process. Only Linux has these.
func (in *interpreter) proc(name string) string {
	return filepath.Join("/proc", strconv.Itoa(in.cmd.Process.Pid), name)
}

// resident returns the bytes of memory that the process does not share, or 0 if that is unknown.
func (in *interpreter) resident() int64 {
	var size, resident, shared int64
	pages, _ := os.ReadFile(in.proc("statm"))
	_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}

const deleted = " (deleted)"

// deletedFiles returns the files that are open but deleted, which still take room.
func (in *interpreter) deletedFiles() map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{} // by inode
	descriptors, _ := os.ReadDir(in.proc("fd"))
	for _, d := range descriptors {
		link := in.proc("fd/" + d.Name())
		if name, _ := os.Readlink(link); strings.HasSuffix(name, deleted) {
			if info, err := os.Stat(link); err == nil {
				files[inode(info)] = info
			}
		}
	}
	return files
}

// hidesFiles reports the two ways to hold a deleted file that shows no size: by
// a mapping alone, and by ending the main thread, which empties /proc.
func (in *interpreter) hidesFiles() bool {
	mappings, err := os.ReadFile(in.proc("maps"))
	if err != nil {
		return false
	}
	open := in.deletedFiles()
	folder := filepath.Base(filepath.Dir(in.scratch)) // unique, whatever links lead to it
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, deleted+"\n") && strings.Contains(line, folder) && open[strings.Fields(line)[4]] == nil {
			return true
		}
	}
	return len(mappings) == 0
}
