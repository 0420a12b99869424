package media

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// repairPNG drops the optional chunks of a PNG whose checksums are wrong, and
// returns anything else as it is. Viewers skip such chunks, so real files have
// them (MCP's reference server sends one), but Go refuses the whole image.
func repairPNG(data []byte) []byte {
	const signature, framing = "\x89PNG\r\n\x1a\n", 12 // a chunk's length, type and checksum
	rest, ok := bytes.CutPrefix(data, []byte(signature))
	if !ok {
		return data
	}
	repaired := append(make([]byte, 0, len(data)), signature...)
	for len(rest) >= framing && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-framing) {
		end := framing + int(binary.BigEndian.Uint32(rest))
		optional := rest[4] >= 'a'
		if !optional || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			repaired = append(repaired, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(repaired, rest...)
}
