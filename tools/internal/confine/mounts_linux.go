//go:build amd64 || arm64

package confine

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// oldRoot is where the host's files stand while the new root is built.
const oldRoot = "/.host"

// A view is the part of the host's files that the child sees.
type view struct {
	links  map[string]string // symbolic links on the way to the mounts, with their targets
	mounts map[string]bool   // real paths; true if writable
}

// replaceRoot leaves this mount namespace with only the policy's files, each
// under its usual name.
func (l launch) replaceRoot() error {
	v := view{links: map[string]string{}, mounts: map[string]bool{}}
	for i, path := range slices.Concat(l.Read, l.Write) {
		target, err := v.resolve(path)
		if err == nil {
			v.mounts[target] = i >= len(l.Read)
		} else if !unreachable(err) {
			return err
		}
	}
	var scratch string
	if l.Scratch != "" {
		var err error
		if scratch, err = v.resolve(l.Scratch); err != nil {
			return err
		}
	}
	if program, err := filepath.EvalSymlinks(l.path); err == nil && l.path != "" {
		// The loader finds $ORIGIN through this link.
		self := fmt.Sprint("/proc/", os.Getpid())
		v.links["/proc/self"], v.links[self+"/exe"] = self, program
	}

	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// Any folder will do to start from: pivoting uncovers it again.
	if err := unix.Mount("tmpfs", "/proc", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	if err := os.Mkdir("/proc"+oldRoot, 0o700); err != nil {
		return err
	}
	if err := unix.PivotRoot("/proc", "/proc"+oldRoot); err != nil {
		return err
	}
	if err := v.build(); err != nil {
		return err
	}
	if scratch != "" {
		if err := os.MkdirAll(scratch, 0o755); err != nil {
			return err
		}
		options := fmt.Sprintf("mode=700,size=%d,nr_inodes=%d", l.ScratchSize, MaxScratchFiles)
		if err := unix.Mount("tmpfs", scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, options); err != nil {
			return &os.PathError{Op: "mount", Path: scratch, Err: err}
		}
		if err := l.makeLinks(); err != nil {
			return err
		}
	}
	return errors.Join(os.Chdir("/"), unix.Unmount(oldRoot, unix.MNT_DETACH), os.Remove(oldRoot), readOnly("/", 0))
}

// resolve returns the real path of an absolute one and notes the links on the way.
func (v view) resolve(path string) (string, error) {
	if _, err := os.Stat(path); err != nil { // also rules out a loop
		return "", err
	}
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		v.links[next] = target
		rest = append(strings.Split(target, "/"), rest...)
		if filepath.IsAbs(target) {
			at = "/"
		}
	}
	return at, nil
}

// build makes the view in the empty root. Every name is made before anything is
// mounted, so that none is made in a folder of the host.
func (v view) build() error {
	paths := slices.Sorted(maps.Keys(v.mounts)) // a folder comes before its content
	for _, path := range paths {
		if err := mountPoint(path); err != nil {
			return err
		}
	}
	for path, target := range v.links {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Symlink(target, path)); err != nil {
			return err
		}
	}
	for _, path := range paths {
		err := unix.Mount(oldRoot+path, path, "", unix.MS_BIND|unix.MS_REC, "")
		if err == nil && !v.mounts[path] {
			err = readOnly(path, unix.AT_RECURSIVE)
		}
		if err != nil {
			return &os.PathError{Op: "mount", Path: path, Err: err}
		}
	}
	return nil
}

func mountPoint(path string) error {
	info, err := os.Stat(oldRoot + path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
}

func readOnly(path string, flags uint) error {
	return unix.MountSetattr(unix.AT_FDCWD, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
