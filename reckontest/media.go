package reckontest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // the formats that the API reads
	_ "image/jpeg"
	_ "image/png"

	"github.com/tidwall/gjson"
	_ "golang.org/x/image/webp" // and the last of them

	"github.com/reckon/reckon/claude"
)

const (
	maxImageBytes  = 10 << 20 // in base64
	maxImageSide   = 8000
	manyImages     = 20 // with more, the longest side is maxSideOfMany
	maxSideOfMany  = 2000
	pixelsPerToken = 750
	maxImageTokens = 1600 // a larger image is scaled down
	tokensPerPage  = 2000

	codeTooLarge   = "image_dimensions_too_large"
	codeUnreadable = "media_processing_failed"
)

// media sums up the images and PDFs in some content.
type media struct{ images, pages, longestSide int }

func (m media) plus(n media) media {
	return media{m.images + n.images, m.pages + n.pages, max(m.longestSide, n.longestSide)}
}

func (m media) check(model claude.Model) error {
	limit := 600
	if model.Context <= 200_000 {
		limit = 100
	}
	switch {
	case m.images > limit:
		return invalid("messages: A maximum of %d images may be provided", limit)
	case m.pages > limit:
		return invalid("messages: A maximum of %d PDF pages may be provided", limit)
	case m.images > manyImages && m.longestSide > maxSideOfMany:
		return coded(codeTooLarge, "messages: At least one of the image dimensions exceed max allowed size for many-image requests: %d pixels", maxSideOfMany)
	}
	return nil
}

// A source is an image or a document within a block.
type source struct {
	path string // from the block, if it is nested
	side int    // the longest, in pixels
	code string // of its refusal, if it has one
}

func codeOf(err error) string {
	if e, ok := errors.AsType[*apiError](err); ok {
		return e.code
	}
	return ""
}

// locateMedia gives a refusal of media the paths of every block with that fault.
func (r *Request) locateMedia(err error, maxSide int) error {
	e, ok := errors.AsType[*apiError](err)
	if !ok || e.code != codeTooLarge && e.code != codeUnreadable {
		return err
	}
	var paths []string
	for i, m := range r.Messages {
		for j := range m.Blocks {
			for _, s := range m.Blocks[j].sources {
				if s.code == e.code || e.code == codeTooLarge && s.side > maxSide {
					paths = append(paths, fmt.Sprintf("messages.%d.content.%d%s", i, j, s.path))
				}
			}
		}
	}
	e.details = pathsMember(paths)
	if e.code == codeTooLarge {
		e.details += fmt.Sprintf(`,"max_side_length_pixels":%d`, maxSide)
	}
	return e
}

// source reads the source of an image or a document, and counts its tokens. One
// that is given by URL or file id is taken on trust.
func (p *parser) source(kind string, source gjson.Result) (media, int, error) {
	encoded, mediaType := source.Get("data").Str, source.Get("media_type")
	switch form := source.Get("type").Str; {
	case kind == "document" && (form == "text" || form == "content"):
		return media{}, p.tokens(encoded + source.Get("content").Raw), nil
	case form != "base64" && kind == "image":
		return media{images: 1}, maxImageTokens, oneOf("source.type", source.Get("type"), "base64", "url", "file")
	case form != "base64":
		return media{pages: 1}, tokensPerPage, oneOf("source.type", source.Get("type"), "base64", "text", "content", "url", "file")
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return media{}, 0, invalid("source.base64: invalid base64 data")
	}
	if kind == "document" {
		if mediaType.Str != "application/pdf" || !bytes.Contains(data[:min(len(data), 1024)], []byte("%PDF-")) {
			return media{}, 0, coded(codeUnreadable, "source.base64.data: The PDF specified was not valid.")
		}
		// Pages inside compressed object streams are not seen.
		dense := bytes.ReplaceAll(data, []byte("/Type /"), []byte("/Type/"))
		pages := max(1, bytes.Count(dense, []byte("/Type/Page"))-bytes.Count(dense, []byte("/Type/Pages")))
		return media{pages: pages}, pages * tokensPerPage, nil
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	side := max(size.Width, size.Height)
	switch {
	case len(encoded) > maxImageBytes:
		err = invalid("source.base64: image exceeds 10 MB maximum: %d bytes > %d bytes", len(encoded), maxImageBytes)
	case err != nil:
		err = coded(codeUnreadable, "source.base64.data: Could not process image")
	case mediaType.Str != "image/"+format:
		err = invalid("source.base64.data: Image does not match the provided media type %s", mediaType.Str)
	case side > maxImageSide:
		err = coded(codeTooLarge, "source.base64.data: At least one of the image dimensions exceed max allowed size: %d pixels", maxImageSide)
	default:
		err = oneOf("source.base64.media_type", mediaType, "image/jpeg", "image/png", "image/gif", "image/webp")
	}
	return media{images: 1, longestSide: side}, min(1+size.Width*size.Height/pixelsPerToken, maxImageTokens), err
}
