package audit

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A picture is an image that a page embeds.
type picture struct {
	Name string
	kind string
	data []byte
}

// newPictures returns the picture of data, or none unless it is a raster image or
// is named as SVG. An <img> runs no script of an SVG, and loads nothing for it.
func newPictures(name string, data []byte) []picture {
	kind := http.DetectContentType(data)
	if strings.EqualFold(filepath.Ext(name), ".svg") && bytes.Contains(data, []byte("<svg")) {
		kind = "image/svg+xml"
	} else if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return nil
	}
	return []picture{{name, kind, data}}
}

// URL returns the image as a data URL.
func (p picture) URL() template.URL { return dataURL(p.kind, p.data) }

func dataURL(kind string, data []byte) template.URL {
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data))
}

func images(blocks []claude.Block, name string) (pictures []picture) {
	for _, b := range blocks {
		if b.Type == claude.TypeImage {
			data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(b.Raw, "source.data").Str)
			pictures = append(pictures, newPictures(name, data)...)
		}
	}
	return pictures
}

func isRaster(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(path)))
}

func isImage(path string) bool {
	return isRaster(path) || strings.EqualFold(filepath.Ext(path), ".svg")
}

// A product is a file or an image that a run made.
type product struct {
	path    string // none for an image that was only shown
	seq     int    // of the entry that made it
	failed  bool   // its call failed, so it may be unfinished
	picture []picture
}

// products pairs the files of an entry with the images that the model saw, which
// are those of the first image files. Any further image is read from its file.
func (o *Options) products(paths []string, seen []picture, seq int, failed bool) (all []product) {
	for _, path := range paths {
		p := product{path: path, seq: seq, failed: failed}
		if isRaster(path) && len(seen) > 0 {
			p.picture, seen = newPictures(filepath.Base(path), seen[0].data), seen[1:]
		} else if isImage(path) && o.ReadFile != nil {
			if data, err := o.ReadFile(path, seq); err == nil {
				p.picture = newPictures(filepath.Base(path), data)
			}
		}
		all = append(all, p)
	}
	for i := range seen {
		all = append(all, product{seq: seq, picture: seen[i : i+1]})
	}
	return all
}

func picturesOf(products []product) (pictures []picture) {
	for _, p := range products {
		pictures = append(pictures, p.picture...)
	}
	return pictures
}

// latest returns the last version of each product.
func latest(products []product) (kept []product) {
	seen := map[string]bool{}
	for _, p := range slices.Backward(products) {
		if p.path == "" || !seen[p.path] {
			kept, seen[p.path] = append(kept, p), true
		}
	}
	slices.Reverse(kept)
	return kept
}
