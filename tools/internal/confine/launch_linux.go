//go:build amd64 || arm64

package confine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// systemFiles is what any dynamically linked program needs to read.
var systemFiles = []string{
	"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/etc/ld.so.cache",
	"/usr/share/zoneinfo", "/etc/localtime", "/dev/urandom", "/sys/devices/system/cpu/online",
}

// workerFiles tell Go and DuckDB how much of the machine is theirs.
var workerFiles = []string{"/proc/self/cgroup", "/sys/fs/cgroup"}

// ownMappings is how numerical libraries find the thread pools that are loaded.
const ownMappings = "/proc/self/maps"

const maxOpenFiles = 1024

func probe() (host, error) {
	var base Level
	if landlockABI() > 0 {
		base = Landlock
	}
	hosts := []host{{base | Namespaces, true}}
	if os.Geteuid() == 0 { // a user namespace would cost root its access to other users' files
		hosts = slices.Insert(hosts, 0, host{base | Namespaces, false})
	}
	if base != 0 {
		hosts = append(hosts, host{level: base})
	}
	var err error
	for _, h := range hosts {
		if err = h.try(); err == nil {
			return h, nil
		}
	}
	return host{}, fmt.Errorf("%w (%w): it needs seccomp, and either Landlock (Linux 5.13 or later, with landlock in the lsm= boot option) "+
		"or user namespaces (allowed by sysctl, AppArmor and the container's profile)", ErrUnavailable, err)
}

func (h host) attributes() *syscall.SysProcAttr {
	a := detached()
	a.Pdeathsig = syscall.SIGKILL
	if h.level&Namespaces == 0 {
		return a
	}
	a.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	if h.userNamespace {
		a.Cloneflags |= unix.CLONE_NEWUSER
		a.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		a.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return a
}

// run confines this thread and replaces the process with the child. Init
// functions run on the main thread, and exec ends all the others.
func (l launch) run() error {
	debug.SetGCPercent(-1) // the runtime must not ask for memory once that is capped
	if err := l.dropInherited("/proc/self/fd"); err != nil {
		return err
	}
	program := -1
	if l.path != "" {
		var err error
		if program, err = unix.Open(l.path, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return &os.PathError{Op: "run", Path: l.path, Err: err}
		}
	}
	key := execKey(rand.Uint64())
	if l.level != 0 {
		if err := l.restrict(program, key); err != nil {
			return err
		}
	}
	if err := os.Chdir(l.Dir); err != nil || l.path == "" {
		return err
	}
	return fmt.Errorf("run %s: %w", l.path, l.exec(program, key))
}

func (l launch) restrict(program int, key execKey) error {
	l.Read = append(l.Read, systemFiles...)
	l.Write = append(l.Write, os.DevNull)
	if l.worker {
		l.Read = append(l.Read, workerFiles...)
	} else if l.path != "" {
		l.Read = append(l.Read, l.path, ownMappings)
		if l.level == Landlock {
			// A rule names an inode, and /proc makes a new one for a file that it has
			// forgotten. This descriptor, which can read nothing, keeps it from forgetting.
			_, _ = unix.Open(ownMappings, unix.O_PATH, 0)
		}
	}
	if l.level&Namespaces != 0 {
		if err := l.replaceRoot(); err != nil {
			return fmt.Errorf("namespaces: %w", err)
		}
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	if l.level&Landlock != 0 {
		if err := l.landlock(program); err != nil {
			return fmt.Errorf("landlock: %w", err)
		}
	}
	if err := installFilter(rules(uint32(os.Getpid()), key)); err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	return nil
}

// dropPrivileges gives up, for good, every capability but root's way past file
// modes, without which it could not read another user's file that it was granted.
func dropPrivileges() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept[0].Permitted = held[0].Permitted & (1 << unix.CAP_DAC_OVERRIDE)
	kept[0].Effective = kept[0].Permitted
	if err := unix.Capset(&header, &kept[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// exec sets the caps and runs the program. From the first cap on it makes only
// raw calls, since the Go runtime may already be over them.
func (l launch) exec(program int, key execKey) error {
	argv, err := syscall.SlicePtrFromStrings(l.argv)
	if err != nil {
		return err
	}
	env, err := syscall.SlicePtrFromStrings(l.Env)
	if err != nil {
		return err
	}
	noPath := []byte{0}
	memory := unix.RLIMIT_AS
	if l.worker {
		memory = unix.RLIMIT_DATA
	}
	for _, c := range [...]struct {
		resource int
		value    int64
	}{
		// A core limit of 1 stops dumps that are piped to a handler too; 0 does not.
		{unix.RLIMIT_CORE, 1}, {unix.RLIMIT_NOFILE, maxOpenFiles}, {unix.RLIMIT_FSIZE, l.FileSize}, {memory, l.Memory},
	} {
		if c.value <= 0 {
			continue
		}
		var limit unix.Rlimit
		if err := unix.Prlimit(0, c.resource, nil, &limit); err != nil {
			return err
		}
		limit.Max = min(limit.Max, uint64(c.value))
		limit.Cur = limit.Max
		if err := unix.Prlimit(0, c.resource, &limit, nil); err != nil {
			return err
		}
	}
	_, _, errno := syscall.RawSyscall6(unix.SYS_EXECVEAT, uintptr(program), uintptr(unsafe.Pointer(&noPath[0])),
		uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(&env[0])), unix.AT_EMPTY_PATH, uintptr(key))
	return errno
}
