package proactor

import (
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/ring"
)

// bundleCount is how many bundled sends can be in flight. Further sends use SENDMSG.
const bundleCount = 64

// A bundle is a group of provided buffers, lent to one send. The kernel sends all that a group
// holds, so two sockets can never share one.
type bundle struct {
	group   uint16
	buffers *ring.BufferRing
}

func (b *bundle) open(on *ring.Ring) (err error) {
	b.buffers, err = on.SetupBufferRing(ring.BufferRingOptions{Group: b.group, Count: 2})
	return err
}

func (b *bundle) close() {
	if b.buffers != nil {
		_ = b.buffers.Close()
	}
}

func (e *engine) openBundles() error {
	e.bundles = make([]bundle, bundleCount)
	for i := range e.bundles {
		b := &e.bundles[i]
		b.group = uint16(bufferGroup + 1 + i)
		if err := b.open(e.ring); err != nil {
			return err
		}
		e.freeBundles = append(e.freeBundles, b)
	}
	return nil
}

// fillBundle takes a free bundle, and adds op's Head and Buf to it.
func (e *engine) fillBundle(op *aio.Op) *bundle {
	last := len(e.freeBundles) - 1
	b := e.freeBundles[last]
	e.freeBundles = e.freeBundles[:last]
	b.buffers.Add(op.Head, 0)
	b.buffers.Add(op.Buf, 1)
	b.buffers.Publish()
	return b
}

// releaseBundle frees the bundle of a finished Send. A buffer that the kernel has not taken would go
// to the next socket, so a group that still holds one is replaced, or else never used again.
func (e *engine) releaseBundle(b *bundle, op *aio.Op) {
	if op.N < len(op.Head)+len(op.Buf) {
		if left, err := b.buffers.Available(); left > 0 || err != nil {
			b.close()
			if b.open(e.ring) != nil {
				return
			}
		}
	}
	e.freeBundles = append(e.freeBundles, b)
}
