package reckontest

import (
	"cmp"
	"encoding/json"
	"mime"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
)

type object = map[string]any

func (s *Server) sendJSON(x *exchange, value object) error {
	body, err := json.Marshal(value)
	if err == nil {
		s.send(x, "application/json", string(body))
	}
	return err
}

// notFound is the answer to a look-up, which is no fault of the client's.
func notFound(what, id string) error {
	return &apiError{status: http.StatusNotFound, message: what + ": " + id, blameless: true}
}

func (s *Server) countTokens(x *exchange) error {
	if err := s.accept(x); err != nil {
		return err
	}
	return s.sendJSON(x, object{"input_tokens": x.Prompt})
}

func (s *Server) listModels(x *exchange) error {
	var data []object
	listed := map[string]bool{}
	for _, m := range slices.Concat(s.config.Models, claude.Models()) {
		if m.IsClaude() && !m.Retired(x.Time) && !listed[m.ID] {
			data = append(data, describeModel(m, x.Time))
		}
		listed[m.ID] = true
	}
	return s.sendJSON(x, object{"data": data, "has_more": false, "first_id": data[0]["id"], "last_id": data[len(data)-1]["id"]})
}

func (s *Server) getModel(x *exchange) error {
	m, ok := claude.Lookup(x.http.PathValue("id"), s.config.Models...)
	if !ok || !m.IsClaude() {
		return notFound("model", x.http.PathValue("id"))
	}
	return s.sendJSON(x, describeModel(m, x.Time))
}

func describeModel(m claude.Model, now time.Time) object {
	has := func(supported bool) object { return object{"supported": supported} }
	modes, efforts := object{}, has(len(m.Efforts) > 0)
	for _, mode := range []claude.Mode{claude.Adaptive, claude.Enabled, claude.Disabled, claude.BetweenTools} {
		modes[string(mode)] = has(m.Supports(mode))
	}
	for _, effort := range []claude.Effort{claude.Low, claude.Medium, claude.High, claude.XHigh, claude.Max} {
		efforts[string(effort)] = has(slices.Contains(m.Efforts, effort))
	}
	info := object{
		"type": "model", "id": m.ID, "display_name": m.ID, "line": m.Line, "lifecycle": "active",
		"created_at": time.Unix(0, 0).UTC(), "deprecated_at": nil, "retires_at": nil,
		"max_input_tokens": m.Context, "max_tokens": m.MaxOutput, "allowed_fallback_models": []string{},
		"capabilities": object{
			"thinking": object{"supported": true, "types": modes}, "effort": efforts,
			"code_execution": has(m.HostedCode), "server_tools": object{"code_execution": has(true), "web_search": has(true)},
			"compaction":         object{"supported": m.Compaction, "summarize": has(m.Compaction)},
			"structured_outputs": has(true), "citations": has(true), "image_input": has(true), "pdf_input": has(true),
		},
	}
	if !m.Retires.IsZero() {
		info["lifecycle"], info["retires_at"] = "deprecated", m.Retires
	}
	if m.Retired(now) {
		info["lifecycle"] = "retired"
	}
	return info
}

func (s *Server) file(x *exchange) (file File, mediaType string, err error) {
	stored, ok := s.files.Load(x.http.PathValue("id"))
	if !ok {
		return file, "", notFound("File not found", x.http.PathValue("id"))
	}
	file = stored.(File)
	return file, cmp.Or(mime.TypeByExtension(path.Ext(file.Name)), "application/octet-stream"), nil
}

func (s *Server) describeFile(x *exchange) error {
	file, mediaType, err := s.file(x)
	if err != nil {
		return err
	}
	return s.sendJSON(x, object{
		"type": "file", "id": x.http.PathValue("id"), "filename": file.Name, "mime_type": mediaType,
		"size_bytes": len(file.Data), "created_at": x.Time.UTC(), "downloadable": true,
	})
}

func (s *Server) downloadFile(x *exchange) error {
	file, mediaType, err := s.file(x)
	if err == nil {
		s.send(x, mediaType, string(file.Data))
	}
	return err
}
