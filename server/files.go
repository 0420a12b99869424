package server

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/journal"
)

// A fileList has every version of a conversation's files, oldest first.
type fileList struct {
	Files []journal.File `json:"files"`
}

func (s *Server) files(c *call) error {
	if _, err := c.store.Job(c.Context(), c.id); err != nil {
		return err
	}
	files, err := c.store.Files(c.Context(), c.id)
	if err != nil {
		return err
	}
	return c.reply(fileList{files})
}

func (s *Server) download(c *call) error {
	seq, err := number("seq", c.FormValue("seq"), math.MaxInt32, 0, math.MaxInt32)
	if err != nil {
		return err
	}
	f, err := c.store.File(c.Context(), c.id, c.PathValue("name"), seq)
	if errors.Is(err, fs.ErrNotExist) {
		return refuse(http.StatusNotFound, "there is no such run, or it has no such file")
	} else if err != nil {
		return err
	}
	c.attach(path.Base(f.Name), cmp.Or(pictureType(f.Name), "application/octet-stream"))
	c.w.Header().Set("Content-Length", strconv.FormatInt(f.Size, 10))
	if c.store.CopyFile(c.Context(), c, f) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return nil
}

// sendMade sends the file that write makes. That comes first, so that a failure has its own status and a slow client holds no query.
func (s *Server) sendMade(c *call, name, media string, write func(io.Writer) error) error {
	out, err := os.CreateTemp(s.runner.cfg.Dir, "download-")
	if err != nil {
		return err
	}
	defer os.Remove(out.Name())
	defer out.Close()
	if err := write(out); err != nil {
		return err
	}
	size, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	c.attach(name, media)
	c.w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, _ = io.Copy(c, io.NewSectionReader(out, 0, size)) // a client can tell a part by its length
	return nil
}

func (s *Server) deleteFiles(c *call) error {
	e, err := c.edit()
	if err != nil {
		return err
	}
	defer e.Release()
	if err := e.DeleteFiles(c.Context()); err != nil {
		return err
	}
	s.runner.workspaces.clear(c.id)
	return c.reply(fileList{[]journal.File{}})
}

// checkQuota refuses a question whose uploads do not fit, or whose user has no room left for what it may make.
func (s *Server) checkQuota(c *call, uploads int64) error {
	stored, err := c.store.Stored(c.Context())
	if err == nil && stored+uploads > s.cfg.MaxStored {
		return refuse(http.StatusRequestEntityTooLarge, "your files would come to %s, and you may keep %s: delete those of earlier conversations",
			humanize.IBytes(uint64(stored+uploads)), humanize.IBytes(uint64(s.cfg.MaxStored)))
	}
	return err
}

// pictureType returns the media type of a file that a browser can show with no script, or "".
func pictureType(name string) string {
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case ".png", ".jpeg", ".gif", ".webp":
		return "image/" + ext[1:]
	case ".jpg":
		return "image/jpeg"
	}
	return ""
}

// isAttachment reports whether the model can look at a file itself.
func isAttachment(name string) bool {
	return pictureType(name) != "" || strings.EqualFold(path.Ext(name), ".pdf")
}
