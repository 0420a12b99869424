package audit

import (
	"encoding/base64"
	"html/template"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A figure is an image that a page embeds.
type figure struct {
	Name string
	data []byte
}

// newFigures returns the figure of data, or none unless its bytes are those of a raster image.
func newFigures(name string, data []byte) []figure {
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data)) {
		return []figure{{name, data}}
	}
	return nil
}

// URL returns the image as a data URL.
func (f figure) URL() template.URL {
	return template.URL("data:" + http.DetectContentType(f.data) + ";base64," + base64.StdEncoding.EncodeToString(f.data))
}

func images(blocks []claude.Block, name string) (figures []figure) {
	for _, b := range blocks {
		if b.Type == claude.TypeImage {
			data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(b.Raw, "source.data").Str)
			figures = append(figures, newFigures(name, data)...)
		}
	}
	return figures
}

// imageFiles returns the images among paths that can still be read.
func (o *Options) imageFiles(paths []string, seq int) (figures []figure) {
	for _, path := range paths {
		if o.ReadFile != nil && slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path))) {
			if data, err := o.ReadFile(path, seq); err == nil {
				figures = append(figures, newFigures(filepath.Base(path), data)...)
			}
		}
	}
	return figures
}
