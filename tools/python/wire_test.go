package python

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func childFrame(kind byte, name, body string) []byte {
	b := binary.LittleEndian.AppendUint32([]byte{kind}, 1)
	b = binary.LittleEndian.AppendUint16(b, uint16(len(name)))
	b = binary.LittleEndian.AppendUint32(b, uint32(len(body)))
	return append(b, name+body...)
}

type deaf struct{}

func (deaf) send(byte, uint32, []byte) error             { return nil }
func (deaf) stream(byte, uint32, int64, io.Reader) error { return nil }

// Whatever a child sends, the host ends, keeps the user's files, writes only
// whole plain files within its cap, and has valid, bounded text for the model.
func FuzzChildFrames(f *testing.F) {
	done := childFrame(frameDone, "", "")
	for _, seed := range [][]byte{
		childFrame(framePrint, "", "é\xff"), childFrame(frameCall, "echo", "{}"), childFrame(frameCallForTable, "\xff", "{"),
		childFrame(frameFile, "mine", "x"), childFrame(frameFile, "a/b.png", "x"), childFrame(frameFile, "../canary", "x"),
		childFrame(frameFile, "up/canary", "x"), childFrame(frameFailed, "", "Traceback"), childFrame('?', "", ""),
		[]byte("f\x00\x00\x00\x00\x01\x00\xff\xff\xff\xffa"),
	} {
		f.Add(append(seed, done...))
		f.Add(seed[:len(seed)-1])
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		const disk = 1000
		top := t.TempDir()
		out := filepath.Join(top, "out")
		if err := os.Mkdir(out, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(top, filepath.Join(out, "up")); err != nil {
			t.Skip(err)
		}
		canary, mine := writeFile(t, filepath.Join(top, "canary"), "safe"), writeFile(t, filepath.Join(out, "mine"), "safe")

		s := &script{saved: new(savedFiles), in: &interpreter{cfg: Config{Disk: disk}}, outDir: func() string { return out }}
		s.calls = newCalls(t.Context(), plainTools{echo}, deaf{}, func(error) {})
		_ = s.read(newFrameReader(bytes.NewReader(sent)))
		s.calls.finish()

		result, err := s.result(t.Context())
		if err != nil {
			result.Text = err.Error()
		}
		if !utf8.ValidString(result.Text) || len(result.Text) > 400_000 || len(result.Attachments) > maxImages {
			t.Errorf("%d attachments with %.200q", len(result.Attachments), result.Text)
		}
		holds(t, canary, "safe")
		holds(t, mine, "safe")
		var size int64
		_ = filepath.WalkDir(top, func(path string, d fs.DirEntry, _ error) error {
			if info, err := d.Info(); err == nil && d.Type().IsRegular() && path != canary && path != mine {
				if size += info.Size(); !strings.HasPrefix(path, out+"/") || d.Name()[0] == '.' || size > disk {
					t.Errorf("wrote %s, making %d bytes", path, size)
				}
			}
			return nil
		})
	})
}
