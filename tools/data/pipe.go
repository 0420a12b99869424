package data

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/reckon/reckon/internal/datafile"
)

// IsStdin reports whether the source is standard input.
func (s Source) IsStdin() bool { return s.pipe && (s.path == "-" || s.path == "/dev/stdin") }

// Saved returns a source that can be read more than once. For a pipe, it reads
// to the end and keeps the data as a file in the default cache. Any other source
// is returned as it is. [Open] does this by itself, in its own cache.
func (s Source) Saved(ctx context.Context) (Source, error) {
	if !s.pipe {
		return s, nil
	}
	c, err := openCache("")
	if err != nil {
		return s, fmt.Errorf("the cache of imported files: %w", err)
	}
	return s.savedIn(ctx, c)
}

func (s Source) savedIn(ctx context.Context, c cache) (Source, error) {
	if !s.pipe {
		return s, nil
	}
	draft, err := c.draft()
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(draft)
	type outcome struct {
		path string
		err  error
	}
	done := make(chan outcome, 1)
	go func() { // since neither opening a pipe nor reading standard input can be cancelled
		path, err := s.save(c, draft)
		done <- outcome{path, err}
	}()
	select {
	case <-ctx.Done():
		return s, context.Cause(ctx)
	case o := <-done:
		if o.err != nil {
			return s, fmt.Errorf("%s: %w", s.Name(), o.err)
		}
		return Source{name: s.name, path: o.path, cacheDir: s.cacheDir}, nil
	}
}

// save reads the pipe into draft, and moves that to a place named after its content.
func (s Source) save(c cache, draft string) (path string, err error) {
	in := os.Stdin
	if s.path != "-" {
		if in, err = os.Open(s.path); err != nil {
			return "", err
		}
		defer in.Close()
	}
	const sniffed = 1 << 20
	r := bufio.NewReaderSize(in, sniffed)
	start, err := r.Peek(sniffed)
	if len(start) == 0 {
		return "", cmp.Or(errors.Unwrap(err), errors.New("nothing came through the pipe"))
	}
	name := s.Name() + endingFor(start)
	if named, _ := datafile.FormatOf(s.path); named != datafile.Unknown {
		name = filepath.Base(s.path)
	}
	out, err := os.OpenFile(filepath.Join(draft, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, name)
	n, err := io.Copy(io.MultiWriter(out, hash), io.LimitReader(r, defaultUnpacked+1))
	if n > defaultUnpacked {
		err = fmt.Errorf("more than %d GiB came through the pipe", defaultUnpacked>>30)
	}
	if err := cmp.Or(err, out.Close()); err != nil {
		return "", err
	}
	dir := filepath.Join(c.dir, fmt.Sprintf("%s%.16x-pipe", entryPrefix, hash.Sum(nil)))
	renameErr := os.Rename(draft, dir) // fails if the same data came before
	path = filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", errors.Join(renameErr, err)
	}
	datafile.Touch(dir)
	return path, nil
}

// endingFor names the format of data by its first bytes.
func endingFor(start []byte) string {
	if packed, err := gzip.NewReader(bytes.NewReader(start)); err == nil {
		plain, _ := io.ReadAll(io.LimitReader(packed, int64(len(start))+4096)) // it ends where start does
		if _, err := gzip.NewReader(bytes.NewReader(plain)); err != nil {
			return endingFor(plain) + ".gz"
		}
	}
	for magic, ending := range map[string]string{"SQLite format 3\x00": ".sqlite", "PAR1": ".parquet", "PK\x03\x04": ".xlsx", "\xd0\xcf\x11\xe0": ".xls"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return ending
		}
	}
	text := bytes.TrimLeft(start, "\ufeff \t\r\n")
	if !bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("[")) {
		return ".csv"
	}
	values := json.NewDecoder(bytes.NewReader(text))
	switch err := values.Decode(new(json.RawMessage)); {
	case err == nil && values.More():
		return ".jsonl"
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !bytes.Contains(text, []byte(`":`)): // such as a header of [id],[name]
		return ".csv"
	}
	return ".json"
}
