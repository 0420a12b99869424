package python

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// A frame is a header, a name and a body. The header holds the kind in one
// byte, then, little-endian, the id of a call in four, the length of the name
// in two and that of the body in four.
const headerSize = 11

// Frames from the child.
const (
	framePrint        = 'p'
	frameCall         = 'c' // name is the tool, body its input
	frameCallForTable = 't'
	frameFile         = 'f' // name is the path in the work folder
	frameInstall      = 'i' // a request for the packages that are installed at first use
	frameNotices      = 'n' // body is the script's warnings
	frameDone         = 'd'
	frameFailed       = 'x' // body is the traceback
)

// Frames to the child. Those after the first three answer a call.
const (
	frameTools      = 'L'
	frameRun        = 'R'
	frameRestore    = 'F' // body is a file's path in the work folder, a zero byte and its content
	frameValue      = 'V'
	frameText       = 'S'
	frameTable      = 'T'
	frameError      = 'E'
	frameUnapproved = 'A'
)

const maxBody = math.MaxUint32

var errProtocol = errors.New("the script wrote to the interpreter's own channel")

// A frame's body must be read before the next frame is, or it is skipped.
type frame struct {
	kind byte
	id   uint32
	name string
	size int64
	body io.Reader
}

// A frameReader reads what a child sends, which may be anything. It allocates
// nothing for a body, whatever size is claimed.
type frameReader struct {
	r    *bufio.Reader
	left int64 // of the last frame's body
}

func newFrameReader(r io.Reader) *frameReader {
	return &frameReader{r: bufio.NewReaderSize(r, 64<<10)}
}

func (r *frameReader) next() (frame, error) {
	if _, err := io.Copy(io.Discard, r); err != nil {
		return frame{}, err
	}
	var header [headerSize]byte
	if _, err := io.ReadFull(r.r, header[:]); err != nil {
		return frame{}, err
	}
	switch header[0] {
	case framePrint, frameCall, frameCallForTable, frameFile, frameInstall, frameNotices, frameDone, frameFailed:
	default:
		return frame{}, errProtocol
	}
	name := make([]byte, binary.LittleEndian.Uint16(header[5:]))
	if _, err := io.ReadFull(r.r, name); err != nil {
		return frame{}, err
	}
	r.left = int64(binary.LittleEndian.Uint32(header[7:]))
	return frame{header[0], binary.LittleEndian.Uint32(header[1:]), string(name), r.left, r}, nil
}

// Read reads the last frame's body, and fails if that is cut short.
func (r *frameReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.r.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// writeFrame writes and flushes a frame whose body is size bytes.
func writeFrame(w *bufio.Writer, kind byte, id uint32, size int64, body io.Reader) error {
	if size > maxBody {
		return fmt.Errorf("%d bytes are more than can be passed to Python", size)
	}
	header := [headerSize]byte{kind}
	binary.LittleEndian.PutUint32(header[1:], id)
	binary.LittleEndian.PutUint32(header[7:], uint32(size))
	_, _ = w.Write(header[:]) // an error stays with w
	if _, err := io.CopyN(w, body, size); err != nil {
		return err
	}
	return w.Flush()
}
