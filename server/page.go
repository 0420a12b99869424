package server

import (
	"embed"
	"io"
	"io/fs"
	"mime"
	"net/http"

	"github.com/reckon/reckon/audit"
)

//go:embed page
var pageFiles embed.FS

// servePage adds the page, which holds no data and so needs no token.
func servePage(mux *http.ServeMux) {
	files, _ := fs.Sub(pageFiles, "page") // the name is valid
	for _, path := range []string{"/{$}", "/app.js", "/api.js", "/thread.js", "/app.css", "/icon.svg"} {
		mux.Handle("GET "+path, http.FileServerFS(files))
	}
	mux.HandleFunc("GET /report.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, audit.Stylesheet) // it fails only if the client has left
	})
}

func (s *Server) auditOptions() audit.Options {
	return audit.Options{Redactor: s.runner.shown, Raw: s.runner.shown == nil}
}

// report gives the page of reckon show --html, as a download: its own policy then applies.
func (s *Server) report(c *call) error {
	options := s.auditOptions()
	options.ReadFile = c.store.FileReader(c.Context(), c.id)
	report, err := audit.Load(c.Context(), c.store, c.id, options)
	if err != nil {
		return err
	}
	served(report.Result)
	c.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "reckon-" + c.id + ".html"}))
	if report.HTML(c) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return nil
}
