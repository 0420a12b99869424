package confine_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reckon/reckon/tools/internal/confine"
)

// The guards are tested in full, from Python, in package python. These tests
// cover the worker and what only a policy can ask for.

func init() {
	confine.Serve("attempt", func(args []string) error {
		switch target := args[1]; args[0] {
		case "read":
			data, err := os.ReadFile(target)
			fmt.Print(string(data))
			return err
		case "write":
			return os.WriteFile(target, []byte("written"), 0o600)
		case "truncate":
			_, err := os.OpenFile(target, os.O_RDONLY|os.O_TRUNC, 0)
			return err
		case "dial":
			_, err := net.Dial("tcp", target)
			return err
		case "spawn":
			return exec.Command(target).Run()
		case "allocate":
			_, err := syscall.Mmap(-1, 0, 8<<30, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_NORESERVE)
			return err
		case "share":
			_, err := syscall.Mmap(-1, 0, 8<<30, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_SHARED|syscall.MAP_NORESERVE)
			return err
		case "descriptor":
			_, err := os.NewFile(3, "").WriteString(target)
			return err
		}
		fmt.Print(os.Environ())
		return nil
	})
}

// eachLevel runs test with all layers, and with each alone.
func eachLevel(t *testing.T, test func(*testing.T, confine.Policy)) {
	for _, without := range []confine.Level{0, confine.Namespaces, confine.Landlock} {
		p := confine.Policy{Without: without, Env: []string{"GORACE=atexit_sleep_ms=0"}}
		level, err := p.Level()
		t.Run(level.String(), func(t *testing.T) {
			if err != nil {
				t.Skip(err)
			}
			test(t, p)
		})
	}
}

func attempt(t *testing.T, p confine.Policy, what, target string) (string, error) {
	t.Helper()
	cmd, err := confine.Worker(p, "attempt", what, target)
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("the worker did not run: %v: %s", err, out)
	}
	return string(out), err
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWorker(t *testing.T) {
	t.Setenv("CANARY", "secret")
	eachLevel(t, func(t *testing.T, p confine.Policy) {
		dir, out := t.TempDir(), t.TempDir()
		data := write(t, filepath.Join(dir, "da\xffta, -x.csv"), "data")
		canary := write(t, filepath.Join(dir, "canary"), "secret")
		link := filepath.Join(t.TempDir(), "link")
		if err := os.Symlink(data, link); err != nil {
			t.Fatal(err)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		p.Read, p.Write, p.Dir, p.Memory = []string{link, filepath.Join(dir, "missing")}, []string{out}, out, 4<<30

		for _, c := range []struct {
			what, target string
			allowed      bool
		}{
			{"read", data, true}, {"read", link, true}, {"write", "result", true}, {"read", "/proc/self/cgroup", true},
			{"read", canary, false}, {"write", data, false}, {"truncate", data, false}, {"write", dir + "/new", false},
			{"dial", listener.Addr().String(), false}, {"spawn", "/proc/self/exe", false},
			{"allocate", "", false}, {"share", "", false},
		} {
			if said, err := attempt(t, p, c.what, c.target); (err == nil) != c.allowed {
				t.Errorf("%s %s: allowed = %v: %s", c.what, c.target, err == nil, said)
			}
		}
		for path, want := range map[string]string{data: "data", out + "/result": "written"} {
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("%s holds %q, want %q", path, got, want)
			}
		}
		if got, _ := attempt(t, p, "environment", ""); got != fmt.Sprint(p.Env) {
			t.Errorf("environment = %s, want %s", got, p.Env)
		}
	})
}

func TestOnlyNamedDescriptorsPass(t *testing.T) {
	eachLevel(t, func(t *testing.T, p confine.Policy) {
		f, err := os.Create(filepath.Join(t.TempDir(), "file"))
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		stray, err := confine.Worker(p, "attempt", "descriptor", "stray")
		if err != nil {
			t.Fatal(err)
		}
		stray.ExtraFiles = []*os.File{f}
		_ = stray.Run()
		p.ExtraFiles = []*os.File{f}
		_, _ = attempt(t, p, "descriptor", "named")
		if got, _ := os.ReadFile(f.Name()); string(got) != "named" {
			t.Errorf("the file holds %q", got)
		}
	})
}

func TestRootReadsWhatItGrants(t *testing.T) {
	eachLevel(t, func(t *testing.T, p confine.Policy) {
		data := write(t, filepath.Join(t.TempDir(), "data"), "data")
		if err := os.Chown(data, 65534, 65534); err != nil {
			t.Skip("needs root")
		}
		p.Read = []string{data}
		if got, err := attempt(t, p, "read", data); got != "data" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestCommand(t *testing.T) {
	eachLevel(t, func(t *testing.T, p confine.Policy) {
		for path, want := range map[string]string{"/bin/echo": "-read=/ b\n", "/missing": "no such file"} {
			cmd, err := confine.Command(p, path, "-read=/", "b")
			if err != nil {
				t.Fatal(err)
			}
			if out, err := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
				t.Errorf("%s said %q, %v", path, out, err)
			}
		}
	})
}

func TestNoLayerNoChild(t *testing.T) {
	p := confine.Policy{Without: confine.Landlock | confine.Namespaces}
	if _, err := confine.Command(p, "/bin/true"); !errors.Is(err, confine.ErrUnavailable) {
		t.Errorf("err = %v", err)
	}
	p.Unconfined = true
	canary := write(t, filepath.Join(t.TempDir(), "canary"), "seen")
	if got, err := attempt(t, p, "read", canary); got != "seen" {
		t.Errorf("unconfined: got %q, %v", got, err)
	}
}
