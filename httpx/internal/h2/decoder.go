package h2

import (
	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// tableSize is the default size of HPACK's dynamic tables, which this server keeps.
const tableSize = 4 << 10

// A decoder reads a connection's field blocks.
type decoder struct {
	hpack *hpack.Decoder

	// These hold a block that waits for CONTINUATION frames.
	start   frame // Its HEADERS frame. The stream is zero if there is none.
	partial []byte
}

func (d *decoder) init(fields *parse.FieldList) {
	d.hpack = hpack.NewDecoder(tableSize, func(f hpack.HeaderField) { fields.Add(f.Name, f.Value) })
}

// decode passes a first table size on as a block of its own. A block may begin with two sizes
// (RFC 7541 section 4.2), and hpack takes only one.
func (d *decoder) decode(block []byte) bool {
	n := sizeUpdateLength(block)
	return (n == 0 || d.decodeWhole(block[:n])) && d.decodeWhole(block[n:])
}

func (d *decoder) decodeWhole(block []byte) bool {
	_, err := d.hpack.Write(block)
	return err == nil && d.hpack.Close() == nil
}

// sizeUpdateLength returns the length of the table size update that begins a block, or zero if no whole one does.
func sizeUpdateLength(block []byte) int {
	const numberBits = 1<<5 - 1
	switch {
	case len(block) == 0 || block[0]&^numberBits != tableSizeUpdate:
		return 0
	case block[0]&numberBits < numberBits:
		return 1
	}
	for i := 1; i < len(block); i++ {
		if block[i] < 0x80 {
			return i + 1
		}
	}
	return 0
}
