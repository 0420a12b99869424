package journal

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
)

// A File is one version of a file that was uploaded to a conversation or made by it.
type File struct {
	Name     string `json:"name"`
	Seq      int    `json:"seq"` // of the entry that it came with
	Size     int64  `json:"size"`
	Uploaded bool   `json:"uploaded"`

	conversation string
	content      int64
}

// A NewFile is a file for [Editor.Commit] to store.
type NewFile struct {
	Name     string
	Seq      int
	Uploaded bool
	Open     func() (io.ReadCloser, error)
}

// chunkSize bounds what a file takes of memory, and how long it keeps other writers waiting.
const chunkSize = 512 << 10

// saveFiles stores the contents, which nobody sees before the rows that it adds are stored too.
func (c *claim) saveFiles(ctx context.Context, files []NewFile, rows *batch) (contents []int64, err error) {
	for _, f := range files {
		content := newToken()
		contents = append(contents, content)
		size, err := c.saveChunks(ctx, f, content)
		if err != nil {
			return contents, fmt.Errorf("file %s: %w", f.Name, err)
		}
		rows.do(`INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6)`, c.id, storable(f.Name), f.Seq, f.Uploaded, size, content)
	}
	return contents, nil
}

func (c *claim) saveChunks(ctx context.Context, f NewFile, content int64) (size int64, err error) {
	r, err := f.Open()
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var chunk bytes.Buffer
	for part := 0; ; part++ {
		chunk.Reset()
		n, err := chunk.ReadFrom(io.LimitReader(r, chunkSize))
		if size += n; err != nil || n == 0 {
			return size, err
		}
		err = c.write(ctx, func(exec tx) error {
			_, err := exec(`INSERT INTO chunks VALUES ($1, $2, $3, $4)`, c.id, content, part, chunk.Bytes())
			return err
		})
		if err != nil {
			return size, err
		}
	}
}

// dropUnused removes the contents of a change that failed, unless only its answer was lost.
func (c *claim) dropUnused(contents []int64) {
	for _, content := range contents {
		_ = c.write(c.open, func(exec tx) error { // what stays goes with the conversation
			_, err := exec(`DELETE FROM chunks WHERE conversation = $1 AND content = $2
				AND NOT EXISTS (SELECT 1 FROM files WHERE conversation = $1 AND content = $2)`, c.id, content)
			return err
		})
	}
}

// Files lists every version of a conversation's files, oldest first.
func (s *Store) Files(ctx context.Context, id string) ([]File, error) {
	var where conditions
	s.within(&where, id)
	const query = `SELECT id, name, files.seq, size, uploaded, content FROM files JOIN conversations ON id = conversation `
	return collect(ctx, s.pool, query+where.text+` ORDER BY files.seq, name`, where.args, func(scan scanner, f *File) error {
		return scan(&f.conversation, &f.Name, &f.Seq, &f.Size, &f.Uploaded, &f.content)
	})
}

// CopyFile writes the content of a file from [Store.Files] to w. It holds no connection while w is slow.
func (s *Store) CopyFile(ctx context.Context, w io.Writer, f File) error {
	for part := 0; int64(part)*chunkSize < f.Size; part++ {
		var data []byte
		err := s.pool.QueryRowContext(ctx, `SELECT data FROM chunks WHERE conversation = $1 AND content = $2 AND part = $3`, f.conversation, f.content, part).Scan(&data)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("file %s has been deleted from the journal", f.Name)
		} else if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// maxInMemory bounds a file that is read into memory.
const maxInMemory = 32 << 20

// MadeFiles returns a function, as a report needs, that reads the last version
// of a file that a conversation made. It refuses one of over 32 MiB.
func (s *Store) MadeFiles(ctx context.Context, id string) func(name string) ([]byte, error) {
	list := sync.OnceValues(func() ([]File, error) { return s.Files(ctx, id) })
	return func(name string) ([]byte, error) {
		files, err := list()
		if err != nil {
			return nil, err
		}
		for _, f := range slices.Backward(files) {
			if f.Uploaded || f.Name != name {
				continue
			} else if f.Size > maxInMemory {
				return nil, fmt.Errorf("file %s has more than %d MiB", name, maxInMemory>>20)
			}
			var content bytes.Buffer
			err := s.CopyFile(ctx, &content, f)
			return content.Bytes(), err
		}
		return nil, fmt.Errorf("file %s: %w", name, fs.ErrNotExist)
	}
}
