// Package media checks images and PDFs, and encodes them as the API takes them.
package media

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/gif" // three of the API's formats
	"image/jpeg"
	"image/png"
	"io"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // and the fourth

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/internal/wire"
)

const (
	// MaxBytes is the size of the largest file.
	MaxBytes  = 20 << 20
	maxPixels = 120_000_000
	// The API refuses a longer side once a conversation has many images, and the clouds a larger file.
	maxSide       = 2000
	maxImageBytes = 3_750_000
)

// A File is an image (PNG, JPEG, GIF or WebP) or a PDF.
type File struct {
	Name string // for messages; optional
	Data []byte
}

// Format returns "pdf" or the name of an image format, going by the first bytes.
func (a File) Format() (string, error) {
	name := cmp.Or(a.Name, "an attachment")
	if len(a.Data) > MaxBytes {
		return "", fmt.Errorf("%s is larger than %d MB", name, MaxBytes>>20)
	}
	if bytes.HasPrefix(a.Data, []byte("%PDF-")) {
		if !bytes.Contains(a.Data, []byte("%%EOF")) {
			return "", fmt.Errorf("%s is a PDF that is cut off", name)
		}
		return "pdf", nil
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(a.Data))
	switch {
	case err != nil:
		return "", fmt.Errorf("%s is not a PNG, JPEG, GIF, WebP or PDF file", name)
	case size.Width < 1 || size.Height < 1 || size.Width > maxPixels/size.Height:
		return "", fmt.Errorf("%s has %d by %d pixels, and the limit is %d million", name, size.Width, size.Height, maxPixels/1_000_000)
	}
	return format, nil
}

// decodingLarge is held while a large image is in memory, as a small file can decode to hundreds of MB.
var decodingLarge sync.Mutex

// Block returns the file in a form that the API takes for the model: a large
// image is scaled down, and a photo is turned upright. That can take a second,
// so Block returns as soon as ctx ends, and the work stops at its next stage.
func (a File) Block(ctx context.Context, model *claude.Model) (claude.Block, error) {
	return safely.Await(ctx, "the image decoder", func() (claude.Block, error) { return a.encode(ctx, model) })
}

func (a File) encode(ctx context.Context, model *claude.Model) (claude.Block, error) {
	a.Data = repairPNG(a.Data)
	format, err := a.Format()
	switch {
	case err != nil:
		return claude.Block{}, err
	case format == "pdf" && !model.IsClaude(): // other servers refuse it, or answer without it
		return claude.Block{}, fmt.Errorf("%s is a PDF, which only Claude reads: give %s its text", cmp.Or(a.Name, "an attachment"), model.ID)
	case format == "pdf":
		return wire.MediaBlock("application/pdf", a.Data), nil
	}
	if size, _, _ := image.DecodeConfig(bytes.NewReader(a.Data)); size.Width*size.Height > maxSide*maxSide { // Format has checked it
		decodingLarge.Lock()
		defer decodingLarge.Unlock()
	}
	picture, _, err := image.Decode(cancellable{ctx, bytes.NewReader(a.Data)})
	if ctx.Err() != nil { // which a decoder may report as damage
		return claude.Block{}, ctx.Err()
	} else if err != nil {
		return claude.Block{}, fmt.Errorf("%s is a damaged image: %w", cmp.Or(a.Name, "an attachment"), err)
	}
	size := picture.Bounds().Size()
	long := max(size.X, size.Y)
	orientation := orientationOf(a.Data)
	if orientation == upright && long <= maxSide && len(a.Data) <= maxImageBytes && (format == "png" || format == "jpeg" || format == "gif" || format == "webp") {
		return wire.MediaBlock("image/"+format, a.Data), nil
	}

	side := min(long, maxSide)
	scaled := image.NewRGBA(image.Rect(0, 0, max(size.X*side/long, 1), max(size.Y*side/long, 1)))
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src)
	if side < long {
		picture = halveTo(picture, 2*side)
		draw.ApproxBiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Over, nil)
	} else { // only its encoding was unfit
		draw.Draw(scaled, scaled.Rect, picture, picture.Bounds().Min, draw.Over)
	}
	if ctx.Err() != nil {
		return claude.Block{}, ctx.Err()
	}
	scaled = turnUpright(scaled, orientation)
	var out bytes.Buffer
	if format != "jpeg" && png.Encode(&out, scaled) == nil && out.Len() <= maxImageBytes {
		return wire.MediaBlock("image/png", out.Bytes()), nil
	}
	out.Reset()
	err = jpeg.Encode(&out, scaled, &jpeg.Options{Quality: 85})
	return wire.MediaBlock("image/jpeg", out.Bytes()), err
}

// A cancellable reader fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (r cancellable) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// halveTo halves a picture until no side is over limit. ApproxBiLinear needs no
// memory of its own, but takes in every pixel only if it shrinks by half at most.
func halveTo(picture image.Image, limit int) image.Image {
	for size := picture.Bounds().Size(); max(size.X, size.Y) > limit; {
		size = size.Add(image.Pt(1, 1)).Div(2)
		half := image.NewRGBA(image.Rectangle{Max: size})
		draw.ApproxBiLinear.Scale(half, half.Rect, picture, picture.Bounds(), draw.Src, nil)
		picture = half
	}
	return picture
}
