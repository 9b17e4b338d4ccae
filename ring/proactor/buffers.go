package proactor

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

const (
	bufferGroup = 0
	bufferCount = 256 // Of each kind. Only the pages that bytes arrive in take memory.
)

// A buffer names a receive buffer: positive if provided, negative if scratch.
type buffer int16

const noBuffer buffer = 0

func providedBuffer(id uint16) buffer { return buffer(id + 1) }

// receiver owns the memory that bytes arrive in.
type receiver struct {
	provided    *ring.BufferRing // Nil without that feature.
	scratch     []byte
	freeScratch []buffer
	starved     fifo.Queue[*socket] // Readable, and waiting for a scratch buffer.

	// A buffer is retired when its result is, lent while the caller has that
	// result, and free at the Wait after that.
	retired, lent []buffer
}

func (r *receiver) open(on *ring.Ring, provided bool) (err error) {
	r.scratch, err = unix.Mmap(-1, 0, bufferCount*host.RecvSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("map receive buffers: %w", err)
	}
	for b := buffer(-bufferCount); b < noBuffer; b++ {
		r.freeScratch = append(r.freeScratch, b)
	}
	if provided {
		r.provided, err = on.NewBufferRing(bufferGroup, bufferCount, host.RecvSize)
	}
	return err
}

func (r *receiver) bytes(b buffer) []byte {
	if b > 0 {
		return r.provided.Buffer(uint16(b - 1))
	}
	return r.scratch[int(-b-1)*host.RecvSize:][:host.RecvSize:host.RecvSize]
}

func (r *receiver) takeScratch() buffer {
	b := r.freeScratch[len(r.freeScratch)-1]
	r.freeScratch = r.freeScratch[:len(r.freeScratch)-1]
	return b
}

func (r *receiver) retire(b buffer) {
	if b != noBuffer {
		r.retired = append(r.retired, b)
	}
}

func (r *receiver) lend() { r.lent, r.retired = r.retired, r.lent }

func (r *receiver) reclaim() {
	for _, b := range r.lent {
		if b > 0 {
			r.provided.Recycle(uint16(b - 1))
		} else {
			r.freeScratch = append(r.freeScratch, b)
		}
	}
	if len(r.lent) > 0 && r.provided != nil {
		r.provided.Publish()
	}
	r.lent = r.lent[:0]
}

func (r *receiver) close() {
	if r.provided != nil {
		_ = r.provided.Close()
	}
	if r.scratch != nil {
		_ = unix.Munmap(r.scratch)
	}
}
