package python

import (
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// This file carries a conversation's files across the loss of its interpreter.

// A madeFile is one that an earlier script saved for the user.
type madeFile struct {
	name string // in the work folder
	path string // in the user's folder
}

// restorable returns those of a conversation's recorded files that are still there and fit in limit bytes, latest first.
func restorable(dir, conversation string, recorded []string, limit int64) (files []madeFile) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	seen := map[string]bool{}
	for _, path := range slices.Backward(recorded) {
		folder, name := whereSaved(dir, conversation, path)
		if seen[name] || !filepath.IsLocal(name) {
			continue
		}
		seen[name] = true
		root, err := os.OpenRoot(folder)
		if err != nil {
			continue
		}
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() && info.Size() <= limit {
			limit -= info.Size()
			files = append(files, madeFile{filepath.ToSlash(name), filepath.Join(folder, name)})
		}
		root.Close()
	}
	return files
}

// whereSaved splits a recorded path into a conversation's folder and a name in it.
// That folder is dir, or for a fork that of its origin, beside dir.
func whereSaved(dir, conversation, path string) (folder, name string) {
	const separator = string(filepath.Separator)
	if whole, err := filepath.Abs(path); err == nil {
		if name, ok := strings.CutPrefix(whole, dir+separator); ok {
			return dir, name
		}
		if rest, ok := strings.CutPrefix(whole, filepath.Dir(dir)+separator); ok && filepath.Base(dir) == conversation {
			origin, name, _ := strings.Cut(rest, separator)
			return filepath.Join(filepath.Dir(dir), origin), name
		}
	}
	// The path is from another working folder, so it starts with the end of dir.
	// Or it is only the name, as a server records it.
	for start := filepath.Dir(path); start != "." && !filepath.IsAbs(start); start = filepath.Dir(start) {
		if strings.HasSuffix(dir, separator+start) {
			return dir, strings.TrimPrefix(path, start+separator)
		}
	}
	return dir, path
}

// restore sends the interpreter a file of an earlier one. A failed write shows as the end of the child's frames.
func (in *interpreter) restore(file madeFile) {
	content, err := os.ReadFile(file.path)
	if err != nil {
		return
	}
	in.digests.Store(file.name, maphash.Bytes(digestSeed, content))
	_ = in.send(frameRestore, 0, slices.Concat([]byte(file.name), []byte{0}, content))
}

var digestSeed = maphash.MakeSeed()

func newDigest() *maphash.Hash {
	h := new(maphash.Hash)
	h.SetSeed(digestSeed)
	return h
}

// A snapshot is the work folder of an interpreter that is about to be killed. A
// private folder outlives its process for as long as it is open here.
type snapshot struct {
	root *os.Root
	open []fs.FileInfo // the files that the script had not closed
}

// freeze stops the process and opens its work folder. It returns nil where it
// cannot tell which files are finished, as on systems other than Linux.
func (in *interpreter) freeze() *snapshot {
	pause(in.cmd.Process, true)
	for range 50 {
		if stat, err := os.ReadFile(in.proc("stat")); err != nil || strings.Contains(string(stat), ") T ") {
			break
		}
		time.Sleep(time.Millisecond)
	}
	descriptors, err := os.ReadDir(in.proc("fd"))
	if err != nil {
		return nil
	}
	r := new(snapshot)
	for _, d := range descriptors {
		if info, err := os.Stat(in.proc("fd/" + d.Name())); err == nil {
			r.open = append(r.open, info)
		}
	}
	// The script may have renamed things, so the way down from scratch follows no link out of it.
	scratch, err := os.OpenRoot(in.proc("root") + in.scratch)
	if err != nil {
		return nil
	}
	defer scratch.Close()
	if r.root, err = scratch.OpenRoot(workFolder); err != nil {
		return nil
	}
	return r
}

// salvage receives the new and changed files that a killed script had closed.
func (s *script) salvage(r *snapshot) {
	defer r.root.Close()
	_ = fs.WalkDir(r.root.FS(), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || s.files > maxFiles:
			return fs.SkipDir
		case d.Type().IsRegular():
			s.salvageFile(r, name)
		}
		return nil
	})
}

func (s *script) salvageFile(r *snapshot, name string) {
	file, err := r.root.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || slices.ContainsFunc(r.open, func(open fs.FileInfo) bool { return os.SameFile(open, info) }) {
		return
	}
	if old, ok := s.in.digests.Load(name); ok {
		digest := newDigest()
		if _, err := io.Copy(digest, file); err != nil || old == digest.Sum64() {
			return
		}
	}
	_ = s.receiveFile(frame{name: name, size: info.Size(), body: io.NewSectionReader(file, 0, info.Size())}) // the others may still be read
}
