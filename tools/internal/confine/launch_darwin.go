package confine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func probe() (host, error) {
	h := host{level: Seatbelt}
	if err := h.try(); err != nil {
		return host{}, fmt.Errorf("%w: %w; sandbox-exec does not work inside another sandbox, so run outside that or in a Linux container", ErrUnavailable, err)
	}
	return h, nil
}

func (host) attributes() *syscall.SysProcAttr { return detached() }

// orphanWatch stands in for Linux's parent-death signal. $1 is the parent and $2 the child.
const orphanWatch = `while kill -0 "$2"; do kill -0 "$1" || exec kill -9 "$2"; sleep 1; done`

// run replaces this process with the child, under sandbox-exec.
func (l launch) run() error {
	if l.path == "" {
		l.path, l.argv = "/usr/bin/true", []string{"true"}
	}
	if err := (launch{}).dropInherited("/dev/fd"); err != nil {
		return err
	}
	if err := exec.Command("/bin/sh", "-c", orphanWatch, "sh", strconv.Itoa(os.Getppid()), strconv.Itoa(os.Getpid())).Start(); err != nil {
		return err
	}
	for fd := range l.files { // hidden from the watcher, but meant for the child
		if _, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(3+fd), syscall.F_SETFD, 0); errno != 0 {
			return errno
		}
	}
	if size := uint64(l.FileSize); size > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size}); err != nil {
			return err
		}
	}
	if err := os.Chdir(l.Dir); err != nil {
		return err
	}
	if l.level == 0 {
		return syscall.Exec(l.path, l.argv, l.Env)
	}
	// sandbox-exec cannot set the child's own name, which a worker goes by.
	argv := slices.Concat([]string{sandboxExec}, l.profile(), []string{"/bin/bash", "-c", `exec -a "$1" "$0" "${@:2}"`, l.path}, l.argv)
	return syscall.Exec(sandboxExec, argv, l.Env)
}

// profile returns the flags of sandbox-exec. Paths go in as parameters, so that
// none is read as part of the profile.
func (l launch) profile() []string {
	var flags []string
	var profile strings.Builder
	profile.WriteString(`(version 1) (deny default)
(allow process-exec file-read-metadata)
(allow signal process-info* (target self))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow file-read* (literal "/"))
`)
	allow := func(operations string, paths []string) {
		for _, path := range paths {
			if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
				name := "P" + strconv.Itoa(len(flags))
				flags = append(flags, "-D", name+"="+target)
				fmt.Fprintf(&profile, "(allow %s (subpath (param %q)))\n", operations, name)
			}
		}
	}
	allow("file-read* file-map-executable", append(l.Read, l.path, "/bin/bash", "/usr/lib", "/System/Library",
		"/System/Volumes/Preboot/Cryptexes", "/private/var/db/dyld", "/private/var/db/timezone", "/dev/urandom"))
	allow("file-read* file-write*", append(l.Write, l.Scratch, "/dev/null"))
	return append(flags, "-p", profile.String())
}
