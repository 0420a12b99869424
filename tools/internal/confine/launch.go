package confine

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// The names, in os.Args[0], under which this program starts itself.
const (
	launcherName = "reckon-confine"
	workerName   = "reckon-worker"
	janitorName  = "reckon-janitor"
)

func init() {
	if len(os.Args) < 2 {
		return
	}
	var err error
	switch os.Args[0] {
	case launcherName:
		err = parseLaunch(os.Args[1:]).run()
	case janitorName:
		err = janitor(os.Args[1])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "confine:", err)
		os.Exit(126)
	}
	os.Exit(0)
}

// A launch is what the parent tells the copy of itself that becomes the child.
type launch struct {
	Policy
	level  Level
	files  int // len(ExtraFiles)
	worker bool
	path   string // empty to stop once confined
	argv   []string
}

func (l launch) prepare() (*exec.Cmd, error) {
	h, err := l.host()
	if err != nil {
		return nil, err
	}
	if h.level&Namespaces == 0 { // otherwise the launcher makes them, in the child's own Scratch
		if err := l.makeLinks(); err != nil {
			return nil, err
		}
	}
	return l.command(h)
}

func (l launch) makeLinks() error {
	for name, target := range l.Links {
		path := filepath.Join(l.Scratch, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path)); err != nil {
			return err
		}
	}
	return nil
}

// args spells the launch as flags, which carry any path and show up in ps.
func (l launch) args() ([]string, error) {
	args := []string{
		launcherName,
		fmt.Sprint("-level=", uint8(l.level)),
		fmt.Sprint("-files=", len(l.ExtraFiles)),
		fmt.Sprint("-worker=", l.worker),
		fmt.Sprint("-memory=", l.Memory),
		fmt.Sprint("-file-size=", l.FileSize),
		fmt.Sprint("-scratch-size=", l.ScratchSize),
	}
	for name, paths := range map[string][]string{
		"-read=": l.Read, "-write=": l.Write, "-scratch=": {l.Scratch}, "-dir=": {l.Dir}, "-path=": {l.path},
	} {
		for _, path := range paths {
			if path == "" {
				continue
			}
			abs, err := filepath.Abs(path)
			if err != nil {
				return nil, err
			}
			args = append(args, name+abs)
		}
	}
	for name, target := range l.Links {
		args = append(args, "-link="+name, "-link="+target)
	}
	for _, v := range l.Env {
		args = append(args, "-env="+v)
	}
	return slices.Concat(args, []string{"--"}, l.argv), nil
}

func parseLaunch(args []string) launch {
	var l launch
	f := flag.NewFlagSet(launcherName, flag.ExitOnError)
	level := f.Uint("level", 0, "")
	f.IntVar(&l.files, "files", 0, "")
	f.BoolVar(&l.worker, "worker", false, "")
	f.Int64Var(&l.Memory, "memory", 0, "")
	f.Int64Var(&l.FileSize, "file-size", 0, "")
	f.Int64Var(&l.ScratchSize, "scratch-size", 0, "")
	f.StringVar(&l.Scratch, "scratch", "", "")
	f.StringVar(&l.Dir, "dir", "/", "")
	f.StringVar(&l.path, "path", "", "")
	var links []string // names and targets in turn
	for name, list := range map[string]*[]string{"read": &l.Read, "write": &l.Write, "env": &l.Env, "link": &links} {
		f.Func(name, "", func(s string) error {
			*list = append(*list, s)
			return nil
		})
	}
	_ = f.Parse(args) // exits on an error
	l.level, l.argv = Level(*level), f.Args()
	l.Links = map[string]string{}
	for link := range slices.Chunk(links, 2) {
		l.Links[link[0]] = link[1]
	}
	return l
}
