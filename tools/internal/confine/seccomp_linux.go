//go:build amd64 || arm64

package confine

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// plainCalls are allowed with any arguments. Among those left out are sockets,
// new processes, links, and changes to a file's mode, owner, times or attributes.
var plainCalls = []uint32{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_FUTEX, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2,
	unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_PREADV, unix.SYS_PWRITEV,
	unix.SYS_LSEEK, unix.SYS_CLOSE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_PIPE2, unix.SYS_SENDFILE,
	unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS, unix.SYS_FSTATFS,
	unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT, unix.SYS_GETDENTS64,
	unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK,
	unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2,
	unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FADVISE64, unix.SYS_FLOCK,

	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC, unix.SYS_MEMBARRIER,

	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EVENTFD2, unix.SYS_PPOLL, unix.SYS_PSELECT6,
	unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_SHUTDOWN,
	unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT,

	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_SETITIMER, unix.SYS_GETITIMER, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES, unix.SYS_GETRUSAGE,

	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_GETCPU, unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID,
	unix.SYS_GETEGID, unix.SYS_GETRLIMIT, unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// An execKey lets the launcher run the child, and the child run nothing: exec
// from a second thread would shed the parent-death signal. The key is passed as
// an argument that the call does not use, and is gone once the call succeeds.
type execKey uint64

// A rule allows a system call whose arguments pass all its tests.
type rule struct {
	call  uint32
	tests []test
}

// A test holds if 32 bits of the arguments, under a mask, have a value.
type test struct{ offset, mask, value uint32 }

// Offsets in the kernel's seccomp_data.
const callOffset, archOffset, argsOffset = 0, 4, 16

// masked tests the low half of an argument, which is all that the kernel reads
// of those tested here.
func masked(arg, mask, value uint32) test { return test{argsOffset + 8*arg, mask, value} }

func equal(arg, value uint32) test { return masked(arg, ^uint32(0), value) }

func allow(call uint32, tests ...test) rule { return rule{call, tests} }

// opening allows a call that opens files, unless it truncates one that it opens
// only to read, which Landlock lets through before ABI 3.
func opening(call, flags uint32) []rule {
	return []rule{
		allow(call, masked(flags, unix.O_TRUNC, 0)),
		allow(call, masked(flags, unix.O_ACCMODE, unix.O_WRONLY)),
		allow(call, masked(flags, unix.O_ACCMODE, unix.O_RDWR)),
	}
}

func rules(pid uint32, key execKey) []rule {
	var all []rule
	for _, call := range slices.Concat(plainCalls, archCalls) {
		all = append(all, allow(call))
	}
	keyHigh := equal(5, uint32(key>>32))
	keyHigh.offset += 4
	all = append(all,
		allow(unix.SYS_EXECVEAT, equal(5, uint32(key)), keyHigh),
		allow(unix.SYS_CLONE, masked(0, unix.CLONE_THREAD|unix.CLONE_FILES, unix.CLONE_THREAD|unix.CLONE_FILES)),
		allow(unix.SYS_KILL, equal(0, pid)),
		allow(unix.SYS_TGKILL, equal(0, pid)),
		allow(unix.SYS_PRLIMIT64, equal(0, 0)),
		// Shared anonymous memory and stacks escape a worker's cap.
		allow(unix.SYS_MMAP, masked(3, unix.MAP_SHARED|unix.MAP_GROWSDOWN, 0)),
		allow(unix.SYS_MMAP, masked(3, unix.MAP_ANONYMOUS|unix.MAP_GROWSDOWN, 0)),
		// An event loop wakes itself through a pair. One for datagrams could send elsewhere.
		allow(unix.SYS_SOCKETPAIR, equal(0, unix.AF_UNIX), masked(1, 0xf, unix.SOCK_STREAM)),
	)
	for _, c := range []struct {
		call, arg uint32
		values    []uint32
	}{
		// Not F_SETOWN and its kin, which signal other processes.
		{unix.SYS_FCNTL, 1, []uint32{
			unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL,
			unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW,
		}},
		{unix.SYS_IOCTL, 1, []uint32{unix.TCGETS, unix.TIOCGWINSZ, unix.TIOCINQ, fionbio, fioclex, fionclex}},
		{unix.SYS_PRCTL, 0, []uint32{unix.PR_SET_NAME, unix.PR_GET_NAME, unix.PR_SET_VMA}},
	} {
		for _, v := range c.values {
			all = append(all, allow(c.call, equal(c.arg, v)))
		}
	}
	return slices.Concat(all, opening(unix.SYS_OPENAT, 2), archRules())
}

// Requests of ioctl that package unix does not name.
const fionbio, fionclex, fioclex = 0x5421, 0x5450, 0x5451

// assemble returns a filter that allows what any rule allows. Other calls fail
// with EPERM, or with ENOSYS if they are recent, so that libc tries an older one.
func assemble(rules []rule) []unix.SockFilter {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	skipUnless := func(comparison uint16, value uint32, n int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | comparison, K: value, Jf: uint8(n)}
	}
	finish := func(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

	program := []unix.SockFilter{
		load(archOffset),
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: auditArch, Jt: 1},
		finish(unix.SECCOMP_RET_KILL_PROCESS),
	}
	for _, r := range rules {
		program = append(program, load(callOffset), skipUnless(unix.BPF_JEQ, r.call, 3*len(r.tests)+1))
		for i, t := range r.tests {
			program = append(program,
				load(t.offset),
				unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: t.mask},
				skipUnless(unix.BPF_JEQ, t.value, 3*(len(r.tests)-1-i)+1))
		}
		program = append(program, finish(unix.SECCOMP_RET_ALLOW))
	}
	return append(program,
		load(callOffset),
		skipUnless(unix.BPF_JGE, unix.SYS_PIDFD_SEND_SIGNAL, 1), // the first call of Linux 5.1
		finish(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)),
		finish(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
}

// installFilter applies the rules to this thread.
func installFilter(rules []rule) error {
	filter := assemble(rules)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
