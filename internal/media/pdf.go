package media

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// Pages counts the pages of a document block, or returns 0 if it cannot.
// A page that was revised counts twice, which is the safe side for a bound.
func Pages(b claude.Block) int {
	data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(b.Raw, "source.data").Str) // what is broken has no pages
	pages, room := pageObjects(data), int64(MaxBytes)
	for room > 0 { // since PDF 1.5 objects may be packed in compressed streams
		_, rest, found := bytes.Cut(data, []byte("/ObjStm"))
		if !found {
			return pages
		}
		_, data, _ = bytes.Cut(rest, []byte("stream"))
		packed, err := zlib.NewReader(bytes.NewReader(bytes.TrimLeft(data, "\r\n")))
		if err != nil {
			break
		}
		objects, err := io.ReadAll(io.LimitReader(packed, room))
		if err != nil {
			break
		}
		pages, room = pages+pageObjects(objects), room-int64(len(objects))-1024
	}
	return 0
}

func pageObjects(data []byte) (n int) {
	for rest := range bytes.SplitSeq(data, []byte("/Type")) {
		if after, ok := bytes.CutPrefix(bytes.TrimLeft(rest, " \r\n"), []byte("/Page")); ok && (len(after) == 0 || bytes.IndexByte([]byte(" \r\n/>"), after[0]) >= 0) {
			n++
		}
	}
	return n
}
