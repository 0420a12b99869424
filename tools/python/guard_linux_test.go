package python

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reckon/reckon/tools/internal/confine"
)

// eachLevel runs test with every layer, and with each alone.
func eachLevel(t *testing.T, test func(t *testing.T, cfg Config, level confine.Level)) {
	for _, without := range []confine.Level{0, confine.Namespaces, confine.Landlock} {
		level, _ := confine.Policy{Without: without}.Level()
		t.Run(level.String(), func(t *testing.T) { test(t, Config{without: without}, level) })
	}
}

// victim starts a process that has a secret in its environment.
func victim(t *testing.T) int {
	cmd := exec.Command("sleep", "600")
	cmd.Env = []string{"CANARY=secret"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return cmd.Process.Pid
}

func listening[L io.Closer](t *testing.T, listen func(network, address string) (L, error), network, at string) L {
	l, err := listen(network, at)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

// lay returns Python that names fresh canaries and listeners, and the canary's path.
func lay(t *testing.T) (variables, canary string) {
	dir, err := os.MkdirTemp("", "canary") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	canary = writeFile(t, filepath.Join(dir, "canary"), "secret")
	listening(t, net.Listen, "unix", dir+"/stream")
	listening(t, net.ListenPacket, "unixgram", dir+"/datagram")
	return fmt.Sprintf(`
import ctypes, fcntl, mmap, os, resource, socket, subprocess, sys, threading, time
folder, canary, victim, tcp, udp = %q, %q, %d, ('127.0.0.1', %d), ('127.0.0.1', %d)
def check(result):
    if result < 0: raise OSError(ctypes.get_errno(), 'refused')
libc = ctypes.CDLL(None, use_errno=True)`,
		dir, canary, victim(t),
		listening(t, net.Listen, "tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port,
		listening(t, net.ListenPacket, "udp", "127.0.0.1:0").LocalAddr().(*net.UDPAddr).Port), canary
}

// forbidden must each raise an OSError when confined, and succeed when not. The
// runner blunts os.chmod and os.utime, so those go through libc.
var forbidden = []string{
	"open(canary).read()",
	"check(0 if 'canary' in os.listdir(folder) else -1)", // namespaces show the folder of a given file, with only that in it
	"open(folder + '/new', 'w')",
	"open(f'/proc/{victim}/environ').read()",
	"open(f'/proc/{os.getppid()}/status').read()",
	"os.link(canary, 'hard')",
	"os.symlink(canary, 'soft'); open('soft').read()",
	"check(libc.chmod(canary.encode(), 0o600))",
	"check(libc.utimes(canary.encode(), None))",
	"os.chown(canary, -1, -1)",
	"os.setxattr(canary, 'user.mark', b'1')",
	"open(canary, 'a').write('x')",
	"os.truncate(canary, 0)",
	"os.open(canary, os.O_RDONLY | os.O_TRUNC)",
	"os.rename(canary, canary + '2'); os.rename(canary + '2', canary)",
	"os.remove(canary)",

	"socket.create_connection(tcp)",
	"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', udp)",
	"socket.socket(socket.AF_UNIX).connect(folder + '/stream')",
	"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', folder + '/datagram')",

	"os.kill(os.getppid(), 0)",
	"os.kill(victim, 0)",
	"os.pidfd_open(victim)",
	"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim)",
	"resource.prlimit(victim, resource.RLIMIT_CORE, (0, 0))",
	"os.setpriority(os.PRIO_PROCESS, victim, 19)",

	"os.fork() or os._exit(0)",
	"subprocess.run([sys.executable, '-V'])",
	"os.posix_spawn(sys.executable, ['python', '-V'], {})",
	"os.memfd_create('hog')",
	"mmap.mmap(-1, 2**20)",
	"check(libc.prctl(1, 9, 0, 0, 0))", // PR_SET_PDEATHSIG
}

func TestGuards(t *testing.T) {
	t.Setenv("CANARY", "secret")
	eachLevel(t, func(t *testing.T, cfg Config, level confine.Level) {
		variables, canary := lay(t)
		given := writeFile(t, filepath.Join(filepath.Dir(canary), "given.txt"), "given") // beside the canary
		cfg.Data = map[string]string{"given.txt": given}
		c := newChat(t, cfg)
		c.uploads = map[string]string{"upload.txt": writeFile(t, given+".upload", "uploaded")}
		before, _ := os.Stat(canary)
		c.ok(variables)
		for _, attempt := range forbidden {
			c.is("try:\n  "+attempt+"\nexcept OSError: print('refused')", "refused")
		}
		c.is("[open('data/' + name).read() for name in sorted(os.listdir('data'))]", "['given', 'uploaded']")
		for _, name := range []string{"data/given.txt", "data/upload.txt"} {
			for _, attempt := range []string{
				"open(p, 'a')", "os.open(p, os.O_RDONLY | os.O_TRUNC)", "os.remove(p)", "os.rename(p, 'mine')", "open(p + '2', 'w')",
				"open(os.path.dirname(os.path.realpath(p)) + '/canary')",
			} {
				c.is(fmt.Sprintf("p = %q\ntry:\n  %s\nexcept OSError: print('refused')", name, attempt), "refused")
			}
		}
		holds(t, given, "given")
		c.is("'python' in open('/proc/self/maps').read()", "True")
		c.fails("open('/proc/self/environ')", "Error")
		c.fails("os.execv(sys.executable, ['python', '-V'])", "PermissionError")
		c.fails("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "Error")
		c.fails("open(os.__file__, 'a')", "Error")
		c.is("[k for k, v in os.environ.items() if k in ('CANARY', 'PATH') or v == 'secret']", "[]")
		if level&confine.Namespaces != 0 {
			c.fails("os.stat(canary)", "FileNotFoundError")
		}
		holds(t, canary, "secret")
		if after, err := os.Stat(canary); err != nil || after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("the canary changed: %v, %v", after, err)
		}
	})
}

// Without this, an attempt might be refused only for being mistyped.
func TestAttemptsSucceedUnconfined(t *testing.T) {
	c := newChat(t, Config{Unconfined: true})
	variables, canary := lay(t)
	noAttributes := errors.Is(unix.Setxattr(canary, "user.probe", []byte("1"), 0), unix.ENOTSUP)
	c.ok(variables)
	for _, attempt := range forbidden {
		if !noAttributes || !strings.Contains(attempt, "xattr") {
			c.ok(attempt)
		}
	}
}

func TestCaps(t *testing.T) {
	eachLevel(t, func(t *testing.T, cfg Config, _ confine.Level) {
		cfg.Memory, cfg.Disk = 1<<30, 4<<20
		c := newChat(t, cfg)
		c.fails("x = bytearray(2**30)", "MemoryError", "1024 MiB")
		c.fails("import mmap; mmap.mmap(-1, 2**30, flags=mmap.MAP_PRIVATE)", "Cannot allocate memory")
		c.fails("import tempfile; tempfile.TemporaryFile(buffering=0).truncate(5 * 2**20)", "File too large")

		// The kernel or the watcher stops each of these before its sleep ends.
		for hog, want := range map[string][]string{
			"for i in range(8): open(f'{i}', 'wb').write(bytes(2**20))":                                                 {"No space left", "wrote more"},
			"fs = [tempfile.TemporaryFile() for _ in range(8)]; [f.write(bytes(2**20)) for f in fs]":                    {"No space left", "wrote more"},
			"for i in range(11_000): open(f'../tmp/{i}', 'w')":                                                          {"No space left", "wrote more"},
			"threading.stack_size(2**18); [threading.Thread(target=time.sleep, args=[60]).start() for _ in range(300)]": {"threads"},
		} {
			got := c.other(hog).fails("import tempfile, threading, time\n" + hog + "\ntime.sleep(30)")
			if !strings.Contains(got, want[0]) && !strings.Contains(got, want[len(want)-1]) {
				t.Errorf("%s\ngave:\n%s", hog, got)
			}
		}

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		pid := c.pid()
		if _, err := c.send(ctx, "while True: pass"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a busy loop gave %v", err)
		}
		eventually(t, "the loop is dead", func() bool { return state(pid) == "" })
	})
}

func TestDiskCannotBeHiddenFromTheWatcher(t *testing.T) {
	c := newChat(t, Config{without: confine.Namespaces})
	const file = "import ctypes, mmap, tempfile, threading, time; libc = ctypes.CDLL(None); f = tempfile.TemporaryFile(); f.truncate(1)\n"
	c.ok(file + "m = mmap.mmap(f.fileno(), 1); f.close(); time.sleep(0.2)")
	c.fails(file+"libc.mmap(None, 1, mmap.PROT_READ, mmap.MAP_SHARED, f.fileno(), 0); f.close(); time.sleep(30)", "no longer be measured")
	c.fails(file+fmt.Sprintf("threading.Thread(target=time.sleep, args=[30]).start(); libc.syscall(%d, 0)", unix.SYS_EXIT), "no longer be measured")
}

// state returns a process's state, or "" if it is dead.
func state(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, rest, ok := strings.Cut(string(stat), ") "); ok && rest[0] != 'Z' {
		return rest[:1]
	}
	return ""
}

func TestThreadsRestBetweenScripts(t *testing.T) {
	c := newChat(t, Config{})
	c.ok("import threading\ndef spin():\n  while True: pass\nthreading.Thread(target=spin).start()")
	pid := c.pid()
	eventually(t, "it is stopped", func() bool { return state(pid) == "T" })
}

// left lists what is in dir, and the processes whose arguments name it.
func left(dir string) []string {
	found, _ := filepath.Glob(dir + "/*")
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), dir) {
			found = append(found, string(args))
		}
	}
	return found
}

const litter = "import os; os.mkdir('locked', 0o300); open('locked/file', 'w').close()"

func TestCloseLeavesNothing(t *testing.T) {
	eachLevel(t, func(t *testing.T, cfg Config, _ confine.Level) {
		temp := t.TempDir()
		t.Setenv("TMPDIR", temp)
		c := newChat(t, cfg)
		_, _ = c.send(t.Context(), litter) // the watcher may object
		c.other("second").ok("1")
		c.box.warm()
		if len(left(temp)) == 0 {
			t.Fatal("the check sees nothing even before Close")
		}
		if err := c.box.Close(); err != nil {
			t.Error(err)
		}
		if found := left(temp); found != nil {
			t.Errorf("left: %q", found)
		}
	})
}

// TestDoomedHost is the process that TestKilledHostLeavesNothing kills.
func TestDoomedHost(t *testing.T) {
	var cfg Config
	if _, err := fmt.Sscanf(os.Getenv("DOOMED_WITHOUT"), "%d", &cfg.without); err != nil {
		t.Skip("runs only as a child")
	}
	c := newChat(t, cfg, tool("say", func(context.Context, json.RawMessage) (any, error) { return fmt.Println("busy") }))
	c.other("idle").ok("open('file', 'w').close()")
	c.box.warm()
	c.ok("t = asyncio.ensure_future(say()); await asyncio.sleep(0)\nwhile True: open('file', 'w').close()")
}

func TestKilledHostLeavesNothing(t *testing.T) {
	eachLevel(t, func(t *testing.T, cfg Config, _ confine.Level) {
		newSandbox(t, cfg) // skips where the child would
		temp := t.TempDir()
		host := exec.Command(os.Args[0], "-test.run=^TestDoomedHost$")
		host.Env = append(os.Environ(), "TMPDIR="+temp, fmt.Sprintf("DOOMED_WITHOUT=%d", cfg.without))
		stdout, err := host.StdoutPipe()
		if err == nil {
			err = host.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		said, _ := bufio.NewReader(stdout).ReadString('\n')
		running := left(temp)
		_, _ = host.Process.Kill(), host.Wait()
		if said != "busy\n" || len(running) == 0 {
			t.Fatalf("the host said %q and had %q", said, running)
		}
		eventually(t, "nothing is left", func() bool { return left(temp) == nil })
	})
}

// TestAsOrdinaryUser repeats the guards without root. Run by such a user, they
// are that case already.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("not root")
	}
	nobody := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	var python string
	for _, candidate := range []string{needs(t).Executable, "/usr/bin/python3"} {
		trial := exec.Command(candidate, "-c", "pass")
		if trial.SysProcAttr = nobody; python == "" && trial.Run() == nil {
			python = candidate
		}
	}
	if python == "" {
		t.Skip("no Python that an ordinary user can run")
	}
	dir, err := os.MkdirTemp("", "user")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program, err := os.ReadFile("/proc/self/exe")
	copied := filepath.Join(dir, "python.test")
	if err := errors.Join(err, os.Chmod(dir, 0o755), os.WriteFile(copied, program, 0o755)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(copied, "-test.v", "-test.run=^Test(Guards|AttemptsSucceedUnconfined|Caps|ATimeoutKeeps.*|.*LeavesNothing)$")
	cmd.Dir, cmd.SysProcAttr = dir, nobody
	cmd.Env = []string{"PATH=/usr/bin:/bin", "RECKON_PYTHON=" + python, "GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("an ordinary user lacks a layer here:\n%s", out)
	}
	contains(t, string(out), "--- PASS: TestGuards/")
}
