package media

import (
	"bytes"
	"encoding/binary"
	"image"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
)

// upright is the Exif orientation of a picture that is stored as it is meant to be seen.
const upright = 1

// orientationOf returns the Exif orientation of a JPEG. A phone stores a
// portrait photo on its side and says so only there, where the model never looks.
func orientationOf(data []byte) int {
	rest, _ := bytes.CutPrefix(data, []byte("\xff\xd8"))
	for len(rest) >= 4 && rest[0] == 0xff && rest[1]>>4 == 0xe { // the application segments come first
		end := min(max(2+int(binary.BigEndian.Uint16(rest[2:])), 4), len(rest))
		if tiff, ok := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); ok && len(tiff) >= 8 {
			return orientationTag(tiff)
		}
		rest = rest[end:]
	}
	return upright
}

func orientationTag(tiff []byte) int {
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	const tag, entry = 0x0112, 12
	directory := tiff[min(int64(order.Uint32(tiff[4:])), int64(len(tiff)-2)):]
	entries := directory[2:min(2+entry*int(order.Uint16(directory)), len(directory))]
	for ; len(entries) >= entry; entries = entries[entry:] {
		if n := int(order.Uint16(entries[8:])); order.Uint16(entries) == tag && 1 <= n && n <= 8 {
			return n
		}
	}
	return upright
}

// turnUpright mirrors and turns a picture as its orientation says.
func turnUpright(picture *image.RGBA, orientation int) *image.RGBA {
	if orientation == upright {
		return picture
	}
	size := picture.Rect.Size()
	w, h := float64(size.X), float64(size.Y)
	move := [...]f64.Aff3{
		2: {-1, 0, w, 0, 1, 0}, 3: {-1, 0, w, 0, -1, h}, 4: {1, 0, 0, 0, -1, h},
		5: {0, 1, 0, 1, 0, 0}, 6: {0, -1, h, 1, 0, 0}, 7: {0, -1, h, -1, 0, w}, 8: {0, 1, 0, -1, 0, w},
	}[orientation]
	if move[0] == 0 {
		size.X, size.Y = size.Y, size.X
	}
	turned := image.NewRGBA(image.Rectangle{Max: size})
	draw.NearestNeighbor.Transform(turned, move, picture, picture.Rect, draw.Src, nil)
	return turned
}
