package loop

import "math/bits"

const (
	smallestBufferBits = 8
	largestSpareBits   = 18

	// Between two powers of two there are 1<<stepBits sizes.
	stepBits      = 2
	bufferClasses = (largestSpareBits-smallestBufferBits)<<stepBits + 1

	// maxSpareBytes is how much a loop keeps for reuse. After a peak, the rest is left to the garbage
	// collector.
	maxSpareBytes = 4 << 20

	// tightBytes is how much may be in use before Tight is true.
	tightBytes = 4 << 20
)

// Buffers recycles a loop's memory for input, output and small files. A connection has a buffer only
// while it holds bytes.
type Buffers struct {
	spare      [bufferClasses][][]byte
	spareBytes int
	lent       int
	lentBytes  int
}

// bufferClass returns the smallest class that holds size bytes, and the size of its buffers.
func bufferClass(size int) (class, capacity int) {
	last := max(size, 1<<smallestBufferBits) - 1
	step := bits.Len(uint(last)) - 1 - stepBits
	steps := last>>step + 1
	return (step+stepBits-smallestBufferBits-1)<<stepBits + steps, steps << step
}

// Get returns an empty buffer with room for size bytes, which must not be zero. Its capacity is
// a power of two, so that a buffer which grows is seldom copied.
func (b *Buffers) Get(size int) []byte { return b.GetFitted(1 << bits.Len(uint(size-1))) }

// GetFitted is Get for contents that do not grow. Above the smallest size, less than a fifth of the buffer is unused.
func (b *Buffers) GetFitted(size int) (buf []byte) {
	class, capacity := bufferClass(size)
	if class < bufferClasses && len(b.spare[class]) > 0 {
		buf = b.takeSpare(class)
	} else {
		buf = make([]byte, 0, capacity)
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
	class, _ := bufferClass(cap(buf))
	if class >= bufferClasses {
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
		if class != inUse && len(spare) > 0 && len(spare)*cap(spare[0]) > most {
			fullest, most = class, len(spare)*cap(spare[0])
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
