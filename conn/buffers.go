package conn

import "math/bits"

const (
	smallestBufferBits = 8
	bufferClasses      = 11 // Up to 256 KiB.

	// maxSpareBytes is what a loop keeps for reuse. The rest of a peak is left to
	// the collector.
	maxSpareBytes = 4 << 20
)

// buffers recycles a loop's memory for input, output and small files, in sizes
// that are powers of two. A connection has a buffer only while it holds bytes.
type buffers struct {
	spare      [bufferClasses][][]byte
	spareBytes int
	lent       int
	lentBytes  int
}

func bufferClass(size int) int {
	return max(bits.Len(uint(size-1)), smallestBufferBits) - smallestBufferBits
}

// get returns an empty buffer with room for size bytes, which must not be zero.
func (b *buffers) get(size int) (buf []byte) {
	class := bufferClass(size)
	if class < bufferClasses && len(b.spare[class]) > 0 {
		last := len(b.spare[class]) - 1
		buf, b.spare[class][last] = b.spare[class][last], nil
		b.spare[class] = b.spare[class][:last]
		b.spareBytes -= cap(buf)
	} else {
		buf = make([]byte, 0, 1<<(class+smallestBufferBits))
	}
	b.lent++
	b.lentBytes += cap(buf)
	return buf
}

// put takes back what get returned, or nil.
func (b *buffers) put(buf []byte) {
	if buf == nil {
		return
	}
	b.lent--
	b.lentBytes -= cap(buf)
	if class := bufferClass(cap(buf)); class < bufferClasses && b.spareBytes+cap(buf) <= maxSpareBytes {
		b.spare[class] = append(b.spare[class], buf[:0])
		b.spareBytes += cap(buf)
	}
}

// append is the built-in, for a buffer that is nil or came from get.
func (b *buffers) append(buf, more []byte) []byte {
	return append(b.grow(buf, len(more)), more...)
}

// grow makes room for n more bytes.
func (b *buffers) grow(buf []byte, n int) []byte {
	if size := len(buf) + n; size > cap(buf) {
		larger := append(b.get(size), buf...)
		b.put(buf)
		buf = larger
	}
	return buf
}
