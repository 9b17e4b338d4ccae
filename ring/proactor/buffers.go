package proactor

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/ring"
)

const (
	bufferGroup = 0
	bufferCount = 256 // There are this many of each kind. Only pages that receive bytes become resident.
)

// A buffer names a receive buffer: positive if provided, negative if scratch.
type buffer int16

const noBuffer buffer = 0

func providedBuffer(id uint16) buffer { return buffer(id + 1) }

// receiver owns the memory that bytes arrive in.
type receiver struct {
	provided        *ring.BufferRing // It is nil without the ProvidedBuffers feature.
	shared          []sharedBuffer   // The state of each provided buffer. It is nil without IncrementalBuffers.
	scratch         []byte
	freeScratch     []buffer
	awaitingScratch fifo.Queue[*socket] // These sockets are readable, and wait for a scratch buffer.

	// A buffer is retired when its result is queued, and lent while the caller has that result. The
	// next Wait frees it.
	retired, lent []buffer
}

func (r *receiver) open(on *ring.Ring, features aio.Features) (err error) {
	r.scratch, err = unix.Mmap(-1, 0, bufferCount*host.RecvSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("map receive buffers: %w", err)
	}
	for b := buffer(-bufferCount); b < noBuffer; b++ {
		r.freeScratch = append(r.freeScratch, b)
	}
	if features.Has(aio.IncrementalBuffers) {
		r.shared = make([]sharedBuffer, bufferCount)
	}
	if features.Has(aio.ProvidedBuffers) {
		r.provided, err = on.SetupBufferRing(ring.BufferRingOptions{
			Group: bufferGroup, Count: bufferCount, Size: host.RecvSize, Incremental: r.shared != nil,
		})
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
		if b < 0 {
			r.freeScratch = append(r.freeScratch, b)
		} else if r.shared == nil || r.shared[b-1].release() {
			r.provided.Recycle(uint16(b - 1))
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
