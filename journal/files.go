package journal

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

const addStored = `INSERT INTO owners VALUES ($1, $2) ON CONFLICT (owner) DO UPDATE SET stored = owners.stored + excluded.stored`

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
		rows.do(addStored, c.owner, size)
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
		size += n
		if err != nil || n == 0 {
			return size, err
		}
		if err := c.do(ctx, `INSERT INTO chunks VALUES ($1, $2, $3, $4)`, c.id, content, part, chunk.Bytes()); err != nil {
			return size, err
		}
	}
}

// dropUnused removes the contents of a change that failed, unless only its answer was lost.
func (c *claim) dropUnused(contents []int64) {
	for _, content := range contents {
		_ = c.do(c.open, `DELETE FROM chunks WHERE conversation = $1 AND content = $2
			AND NOT EXISTS (SELECT 1 FROM files WHERE conversation = $1 AND content = $2)`, c.id, content) // what stays goes with the conversation's files
	}
}

// DeleteFiles removes every version of the conversation's files, and leaves its record.
func (e *Editor) DeleteFiles(ctx context.Context) error {
	c := e.claim
	err := c.write(ctx, func(exec tx) error {
		if n, err := exec(`UPDATE conversations SET seq = seq WHERE id = $1 AND token = $2`, c.id, c.token); err != nil || n == 0 {
			return cmp.Or(err, ErrClaimLost)
		}
		if _, err := exec(`UPDATE listings SET purges = purges + 1 WHERE conversation = $1`, c.id); err != nil {
			return err
		}
		return deleteFiles(exec, &c.head)
	})
	c.scrub(ctx)
	return err
}

func deleteFiles(exec tx, h *head) error {
	_, err := exec(`DELETE FROM chunks WHERE conversation = $1`, h.id)
	if err == nil {
		_, err = exec(`UPDATE owners SET stored = stored - (SELECT coalesce(sum(size), 0) FROM files WHERE conversation = $1) WHERE owner = $2`, h.id, h.owner)
	}
	if err == nil {
		_, err = exec(`DELETE FROM files WHERE conversation = $1`, h.id)
	}
	return err
}

// Stored returns the bytes of every version of the files of this view's owner.
func (s Jobs) Stored(ctx context.Context) (size int64, err error) {
	err = s.pool.QueryRowContext(ctx, `SELECT coalesce(max(stored), 0) FROM owners WHERE owner = $1`, s.owner).Scan(&size)
	return size, err
}

// Files lists every version of a conversation's files, oldest first.
func (s Jobs) Files(ctx context.Context, id string) ([]File, error) {
	return s.files(ctx, id, conditions{}, `ORDER BY files.seq, name`)
}

// File returns a file as it was at an entry. The error is [fs.ErrNotExist] if there was none of that name.
func (s Jobs) File(ctx context.Context, id, name string, seq int) (File, error) {
	var where conditions
	where.add("name = ? AND files.seq <= ?", storable(name), seq)
	files, err := s.files(ctx, id, where, `ORDER BY files.seq DESC LIMIT 1`)
	if len(files) == 0 {
		return File{}, cmp.Or(err, fmt.Errorf("file %s: %w", name, fs.ErrNotExist))
	}
	return files[0], nil
}

func (s Jobs) files(ctx context.Context, id string, where conditions, order string) ([]File, error) {
	s.within(&where, id)
	const query = `SELECT id, name, files.seq, size, uploaded, content FROM files JOIN conversations ON id = conversation `
	return collect(ctx, s.pool, query+where.text+" "+order, where.args, func(scan scanner, f *File) error {
		return scan(&f.conversation, &f.Name, &f.Seq, &f.Size, &f.Uploaded, &f.content)
	})
}

// CopyFile writes the content of a file from [Jobs.Files] to w. It holds no connection while w is slow.
func (s Jobs) CopyFile(ctx context.Context, w io.Writer, f File) error {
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

// FileReader returns a function, as a report needs, that reads a file of a
// conversation as it was at an entry. It refuses one of over 32 MiB.
func (s Jobs) FileReader(ctx context.Context, id string) func(name string, seq int) ([]byte, error) {
	return func(name string, seq int) ([]byte, error) {
		f, err := s.File(ctx, id, name, seq)
		if err != nil {
			return nil, err
		} else if f.Size > maxInMemory {
			return nil, fmt.Errorf("file %s has more than %d MiB", name, maxInMemory>>20)
		}
		var content bytes.Buffer
		err = s.CopyFile(ctx, &content, f)
		return content.Bytes(), err
	}
}
