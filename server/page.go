package server

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/reckon/reckon/audit"
)

//go:embed page
var pageFiles embed.FS

// servePage adds the page, which holds no data and so needs no token.
func servePage(mux *http.ServeMux) {
	files, _ := fs.Sub(pageFiles, "page") // the name is valid
	for _, path := range []string{"/{$}", "/app.js", "/api.js", "/composer.js", "/list.js", "/rerun.js", "/session.js", "/thread.js", "/ui.js", "/app.css", "/icon.svg"} {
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

// pageOptions are those of what the page shows. Only the holder of a link has the model's words redacted.
func (s *Server) pageOptions(c *call) audit.Options {
	options := s.auditOptions()
	options.Live = c.link == ""
	return options
}

// document returns the handler for a download that is made of a conversation's report.
func (s *Server) document(suffix string, write func(*audit.Report, io.Writer) error) func(*call) error {
	return func(c *call) error {
		options := s.auditOptions()
		options.ReadFile = c.store.FileReader(c.Context(), c.id)
		report, err := audit.Load(c.Context(), c.store, c.id, options)
		if err != nil {
			return err
		}
		served(report.Result)
		return s.sendMade(c, "reckon-"+c.id+suffix, "text/html; charset=utf-8", func(out io.Writer) error {
			err := write(report, out)
			if err != nil && !errors.As(err, new(*fs.PathError)) { // such as that there is no answer
				return refuse(http.StatusConflict, "%v", err)
			}
			return err
		})
	}
}
