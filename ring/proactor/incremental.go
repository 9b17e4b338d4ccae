package proactor

import "github.com/ringserve/ringserve/ring"

// A sharedBuffer is a provided buffer that the kernel fills with one receive after another, for any
// sockets. Small requests then lie together in memory, instead of each in a buffer of its own.
type sharedBuffer struct {
	filled int32 // Where the next receive's bytes begin.
	chunks int32 // How many of its receives are not yet freed.
	full   bool  // The kernel has moved on to another buffer.
}

// claim records a receive that put bytes in the buffer, and returns where they begin.
func (b *sharedBuffer) claim(cqe ring.CQE) (offset int32) {
	offset = b.filled
	b.filled += cqe.Res
	b.chunks++
	b.full = !cqe.BufferMore()
	return offset
}

// release frees one receive, and reports whether the buffer can go back to the kernel.
func (b *sharedBuffer) release() bool {
	b.chunks--
	if b.chunks > 0 || !b.full {
		return false
	}
	*b = sharedBuffer{}
	return true
}
