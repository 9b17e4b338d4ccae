package ring

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxProvided is the kernel's limit, which its 16-bit counters impose.
const maxProvided = 1 << 15

// BufferRing is a group of equal buffers, from which [SQE.RecvSelect] and
// [SQE.RecvMultishot] take one when data arrives, so that a waiting socket
// holds none. A buffer is the caller's from the CQE that names it until it is
// recycled. Use it from the goroutine that uses its [Ring].
type BufferRing struct {
	ring    *Ring
	group   uint16
	tail    uint16   // It includes buffers that are not yet published.
	last    uint16   // The id that was added last.
	next    []uint16 // For each id, the one that was added after it.
	size    int
	entries []bufRingEntry
	data    []byte
	mem     []byte // One mapping holds the entries and, from the next page on, the data.
}

// NewBufferRing maps count buffers of size bytes, and provides them all to the
// kernel as a group (Linux 5.19). Their ids run from zero, and count may be at
// most 32768. The error wraps EEXIST if the group is taken.
func (r *Ring) NewBufferRing(group uint16, count, size int) (*BufferRing, error) {
	if size == 0 {
		return nil, fmt.Errorf("ring: buffer ring of empty buffers: %w", unix.EINVAL)
	}
	return r.SetupBufferRing(BufferRingOptions{Group: group, Count: count, Size: size})
}

// BufferRingOptions configure [Ring.SetupBufferRing].
type BufferRingOptions struct {
	Group uint16
	// Count is how many buffers the group can hold, at most 32768.
	Count int
	// Size is the size of each buffer. With zero the group starts empty, and
	// takes the caller's own memory through [BufferRing.Add].
	Size int
	// Incremental lets successive results share a buffer (Linux 6.12). The data
	// of each starts where that of the last one ended, which the caller tracks.
	// The buffer is the kernel's while its CQEs have [CQE.BufferMore].
	Incremental bool
}

// SetupBufferRing is [Ring.NewBufferRing] with more choices.
func (r *Ring) SetupBufferRing(o BufferRingOptions) (*BufferRing, error) {
	group, count, size := o.Group, o.Count, o.Size
	if count < 1 || count > maxProvided || size < 0 || size > math.MaxInt32 {
		return nil, fmt.Errorf("ring: buffer ring of %d buffers of %d bytes: %w", count, size, unix.EINVAL)
	}
	slots := powerOfTwo(uint32(count))
	header := wholePages(int(slots) * int(unsafe.Sizeof(bufRingEntry{})))
	mem, err := mapAnonymous(header + count*size)
	if err != nil {
		return nil, err
	}
	setup := bufRingSetup{addr: address(&mem[0]), entries: slots, group: group}
	if o.Incremental {
		setup.flags = bufRingIncremental
	}
	if _, err := r.register("register buffer ring", registerBufRing, unsafe.Pointer(&setup), 1); err != nil {
		return nil, errors.Join(err, unmap(mem))
	}
	b := &BufferRing{ring: r, group: group, size: size, entries: view[bufRingEntry](mem, 0, slots), data: mem[header:], mem: mem}
	b.next = make([]uint16, count)
	if size == 0 {
		return b, nil
	}
	for id := range count {
		b.Recycle(uint16(id))
	}
	b.Publish()
	return b, nil
}

// Buffer returns the whole buffer with that id. The CQE's result says how much
// of it was filled.
func (b *BufferRing) Buffer(id uint16) []byte {
	start := int(id) * b.size
	return b.data[start : start+b.size : start+b.size]
}

// Recycle gives a buffer back, once each time the kernel has handed it over. The
// kernel sees it after the next [BufferRing.Publish].
func (b *BufferRing) Recycle(id uint16) {
	b.Add(b.Buffer(id), id)
}

// Add appends the caller's own memory to the group, under an id below the
// group's count that is not in use. The caller keeps buf reachable until a CQE
// has accounted for it. The kernel sees it after the next [BufferRing.Publish].
func (b *BufferRing) Add(buf []byte, id uint16) {
	e := &b.entries[int(b.tail)&(len(b.entries)-1)]
	e.addr, e.len, e.id = address(unsafe.SliceData(buf)), length(len(buf)), id
	b.next[b.last], b.last = id, id
	b.tail++
}

// Next returns the buffer that follows id in a bundle. Ask before recycling id.
func (b *BufferRing) Next(id uint16) uint16 { return b.next[id] }

// Available asks the kernel how many buffers it has not taken, counting those
// that are not yet published (Linux 6.8).
func (b *BufferRing) Available() (int, error) {
	if b.mem == nil {
		return 0, fmt.Errorf("ring: buffer ring is closed: %w", unix.EBADF)
	}
	status := bufRingStatus{group: uint32(b.group)}
	if _, err := b.ring.register("get buffer ring status", registerBufStatus, unsafe.Pointer(&status), 1); err != nil {
		return 0, err
	}
	return int(b.tail - uint16(status.head)), nil
}

// Publish shows the recycled buffers to the kernel, without a system call.
func (b *BufferRing) Publish() {
	// Go has no 16-bit atomics, so the tail is stored together with the adjacent field, the first
	// entry's id, which the kernel never writes.
	first := &b.entries[0]
	atomic.StoreUint32((*uint32)(unsafe.Pointer(&first.id)), uint32(b.tail)<<16|uint32(first.id))
}

// Close withdraws the group and unmaps its buffers. Reap every request that
// uses the group first. It may come before or after [Ring.Close], and a second
// call does nothing. If the kernel refuses, the buffers stay mapped.
func (b *BufferRing) Close() error {
	if b.mem == nil {
		return nil
	}
	if b.ring.fd >= 0 {
		setup := bufRingSetup{group: b.group}
		if _, err := b.ring.register("unregister buffer ring", unregisterBufRing, unsafe.Pointer(&setup), 1); err != nil {
			return err
		}
	}
	mem := b.mem
	*b = BufferRing{}
	return unmap(mem)
}
