package loop

import (
	"math/bits"
	"slices"
)

const (
	// maxSpareBytes is how much a loop keeps for reuse. After a peak, the rest is left to the garbage
	// collector.
	maxSpareBytes = 4 << 20

	// tightBytes is how much may be in use before Tight is true.
	tightBytes = 4 << 20
)

// bufferSizes has the size of each class of buffers. Go's allocator has all these sizes, so it rounds none up.
var bufferSizes = [...]int{
	256, 384, 512, 768, 1 << 10, 1536, 2 << 10, 3 << 10, 4 << 10, 5376, 6 << 10, 8 << 10, 10 << 10, 12 << 10, 14 << 10,
	16 << 10, 32 << 10, 64 << 10, 128 << 10, 256 << 10,
}

const bufferClasses = len(bufferSizes)

// Buffers recycles a loop's memory for input, output and small files. A connection has a buffer only
// while it holds bytes.
type Buffers struct {
	spare      [bufferClasses][][]byte
	spareBytes int
	lent       int
	lentBytes  int
}

// bufferClass returns the smallest class that holds size bytes, or bufferClasses if none does.
func bufferClass(size int) int {
	class, _ := slices.BinarySearch(bufferSizes[:], size)
	return class
}

// Get returns an empty buffer with room for size bytes, which must not be zero. Its capacity is
// a power of two, so that a buffer which grows is seldom copied.
func (b *Buffers) Get(size int) []byte { return b.GetFitted(1 << bits.Len(uint(size-1))) }

// GetFitted is Get for a small file, which does not grow. It leaves less of the buffer unused.
func (b *Buffers) GetFitted(size int) (buf []byte) {
	switch class := bufferClass(size); {
	case class == bufferClasses:
		buf = make([]byte, 0, size)
	case len(b.spare[class]) == 0:
		buf = make([]byte, 0, bufferSizes[class])
	default:
		buf = b.takeSpare(class)
	}
	b.Attach(buf)
	return buf
}

func (b *Buffers) takeSpare(class int) (buf []byte) {
	last := len(b.spare[class]) - 1
	buf, b.spare[class][last] = b.spare[class][last], nil
	b.spare[class] = b.spare[class][:last]
	b.spareBytes -= cap(buf)
	return buf
}

// Put takes back what Get returned, or nil.
func (b *Buffers) Put(buf []byte) {
	if buf == nil {
		return
	}
	b.Detach(buf)
	class := bufferClass(cap(buf))
	if class == bufferClasses {
		return
	}
	b.spare[class] = append(b.spare[class], buf[:0])
	b.spareBytes += cap(buf)
	for b.spareBytes > maxSpareBytes {
		b.takeSpare(b.classToShrink(class)) // What one peak has left must not keep other sizes from being reused.
	}
}

// classToShrink returns the class with the most spare bytes, but the one in use only if no other has any.
func (b *Buffers) classToShrink(inUse int) int {
	fullest, most := inUse, 0
	for class, spare := range b.spare[:] {
		if bytes := len(spare) * bufferSizes[class]; class != inUse && bytes > most {
			fullest, most = class, bytes
		}
	}
	return fullest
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
