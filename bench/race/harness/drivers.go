package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var root, cache = os.Getenv("RACE_ROOT"), os.Getenv("RACE_CACHE")

const (
	peer  = "peer"
	floor = "floor"
	extra = "extra"
)

type driver struct {
	name, kind string
	source     string   // under drivers/; empty for one that --driver names
	command    []string // build puts the executable in front
}

var builtin = []driver{
	{"sdk-threads", peer, "sdk/runner", []string{"--threads"}},
	{"sdk", peer, "sdk/runner", nil},
	{"fantasy", peer, "fantasy", nil},
	{"eino", peer, "eino", nil},
	{"vercel", peer, "js/vercel.js", nil},
	{"langchain", peer, "js/langchain.js", nil},
	{"reckon-threads", extra, "reckon", []string{"--threads"}},
	{"reckon", extra, "reckon", nil},
	{"floor", floor, "sdk/floor", nil},
	{"floor-threads", floor, "sdk/floor", []string{"--threads"}},
}

// build brings the driver up to date in the cache and completes its command.
func (d *driver) build() error {
	if d.source == "" {
		return nil
	}
	source := filepath.Join(root, "drivers", d.source)
	exe := []string{filepath.Join(cache, "bin", filepath.Base(source))}
	cmd := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", exe[0], ".")
	script := strings.HasSuffix(source, ".js")
	if script {
		cmd = exec.Command("bash", filepath.Join(filepath.Dir(source), "install"))
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("building %s (--only can leave it out): %w", d.name, err)
	}
	if script {
		exe = []string{strings.TrimSpace(string(out)), filepath.Join(cache, "js", filepath.Base(source))}
	}
	d.command = append(exe, d.command...)
	return nil
}
