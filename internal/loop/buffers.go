package loop

import "math/bits"

const (
	smallestBufferBits = 8
	bufferClasses      = 11 // The largest class is 256 KiB.

	// maxSpareBytes is how much a loop keeps for reuse. After a peak, the rest is left to the garbage
	// collector.
	maxSpareBytes = 4 << 20

	// tightBytes is how much may be in use before Tight is true.
	tightBytes = 4 << 20
)

// Buffers recycles a loop's memory for input, output and small files, in sizes
// that are powers of two. A connection has a buffer only while it holds bytes.
type Buffers struct {
	spare      [bufferClasses][][]byte
	spareBytes int
	lent       int
	lentBytes  int
}

func bufferClass(size int) int {
	return max(bits.Len(uint(size-1)), smallestBufferBits) - smallestBufferBits
}

// Get returns an empty buffer with room for size bytes, which must not be zero.
func (b *Buffers) Get(size int) (buf []byte) {
	class := bufferClass(size)
	if class < bufferClasses && len(b.spare[class]) > 0 {
		last := len(b.spare[class]) - 1
		buf, b.spare[class][last] = b.spare[class][last], nil
		b.spare[class] = b.spare[class][:last]
		b.spareBytes -= cap(buf)
	} else {
		buf = make([]byte, 0, 1<<(class+smallestBufferBits))
	}
	b.Attach(buf)
	return buf
}

// Put takes back what Get returned, or nil.
func (b *Buffers) Put(buf []byte) {
	if buf == nil {
		return
	}
	b.Detach(buf)
	if class := bufferClass(cap(buf)); class < bufferClasses && b.spareBytes+cap(buf) <= maxSpareBytes {
		b.spare[class] = append(b.spare[class], buf[:0])
		b.spareBytes += cap(buf)
	}
}

// Detach stops counting a buffer as in use, for an owner that has a budget of its own.
// Attach must come before Put. The buffer may be nil.
func (b *Buffers) Detach(buf []byte) {
	if buf != nil {
		b.lent--
		b.lentBytes -= cap(buf)
	}
}

// Attach undoes Detach.
func (b *Buffers) Attach(buf []byte) {
	if buf != nil {
		b.lent++
		b.lentBytes += cap(buf)
	}
}

// Append is the built-in append, for a buffer that is nil or came from Get.
func (b *Buffers) Append(buf, more []byte) []byte {
	return append(b.Grow(buf, len(more)), more...)
}

// Grow makes room for n more bytes.
func (b *Buffers) Grow(buf []byte, n int) []byte {
	if size := len(buf) + n; size > cap(buf) {
		larger := append(b.Get(size), buf...)
		b.Put(buf)
		buf = larger
	}
	return buf
}

// Lent returns how many buffers are in use.
func (b *Buffers) Lent() int { return b.lent }

// Tight reports whether so much memory is in use that callers should buffer as little as they can.
func (b *Buffers) Tight() bool { return b.lentBytes > tightBytes }
