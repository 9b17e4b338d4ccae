package ring

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxEntries is the kernel's limit on a submission queue. A completion queue may be twice as long.
const maxEntries = 1 << 15

// queueMemory is the two mappings that a ring shares with the kernel.
type queueMemory struct {
	rings, sqes []byte
}

// shifts returns 1 for each queue whose entries are all of double size, and otherwise 0.
func (f SetupFlags) shifts() (sq, cq uint32) {
	return uint32(f & SetupSQE128 / SetupSQE128), uint32(f & SetupCQE32 / SetupCQE32)
}

func powerOfTwo(n uint32) uint32 { return 1 << bits.Len32(n-1) }

// allocateQueues makes the memory of a ring with SetupNoMmap, and names it in p.
func allocateQueues(flags SetupFlags, p *params) (m queueMemory, err error) {
	if flags&SetupNoMmap == 0 {
		return m, nil
	}
	sq := powerOfTwo(min(p.sqEntries, maxEntries))
	cq := powerOfTwo(min(cmp.Or(p.cqEntries, 2*sq), 2*maxEntries))
	sqShift, cqShift := flags.shifts()
	const counters = 4096 // It is more than the kernel's counters and padding take.
	if m.rings, err = mapAnonymous(int(counters + cq*cqeSize<<cqShift + sq*4)); err != nil {
		return m, err
	}
	if m.sqes, err = mapAnonymous(int(sq * sqeSize << sqShift)); err != nil {
		return queueMemory{}, errors.Join(err, unmap(m.rings))
	}
	p.cq.userAddr, p.sq.userAddr = address(&m.rings[0]), address(&m.sqes[0])
	return m, nil
}

// mapQueues points the ring's queues at the memory that p describes.
func (r *Ring) mapQueues(p *params) (err error) {
	sqShift, cqShift := r.flags.shifts()
	if r.flags&SetupNoMmap == 0 {
		r.rings, err = r.mmap(offRings, max(p.sq.array+p.sqEntries*4, p.cq.cqes+p.cqEntries*cqeSize<<cqShift))
		if err != nil {
			return err
		}
		r.sqes, err = r.mmap(offSQEs, p.sqEntries*sqeSize<<sqShift)
		if err != nil {
			return err
		}
	}
	r.sq = submissionQueue{
		head:    word(r.rings, p.sq.head),
		tail:    word(r.rings, p.sq.tail),
		flags:   word(r.rings, p.sq.flags),
		entries: view[SQE](r.sqes, 0, p.sqEntries<<sqShift),
		size:    p.sqEntries,
		shift:   sqShift,
	}
	r.sq.next = *r.sq.tail
	if r.flags&SetupSQRewind != 0 {
		// The kernel's counters must stay zero.
		r.sq.head, r.sq.tail = new(uint32), new(uint32)
	}
	r.cq = completionQueue{
		head:    word(r.rings, p.cq.head),
		tail:    word(r.rings, p.cq.tail),
		flags:   word(r.rings, p.cq.flags),
		entries: view[CQE](r.rings, p.cq.cqes, p.cqEntries<<cqShift),
		shift:   cqShift,
		mixed:   r.flags&SetupCQEMixed != 0,
	}
	if r.flags&SetupNoSQArray == 0 {
		// Entries are submitted in order, so the indirection is set once.
		array := view[uint32](r.rings, p.sq.array, p.sqEntries)
		for i := range array {
			array[i] = uint32(i)
		}
	}
	return nil
}

// Resize submits, and then gives the queues new sizes, as in [Options]. Results
// and requests in flight are kept, and the error wraps EOVERFLOW if the results
// do not fit. The ring needs [SetupDeferTaskrun] and [SetupNoSQArray]
// (Linux 6.13). If the new queues cannot be mapped, the ring is closed.
func (r *Ring) Resize(entries, cqEntries uint32) error {
	// Some kernels do not say where the new array is.
	if needed := SetupDeferTaskrun | SetupNoSQArray; r.flags&needed != needed {
		return fmt.Errorf("ring: resizing needs SetupDeferTaskrun and SetupNoSQArray: %w", unix.EINVAL)
	}
	if err := r.Submit(); err != nil {
		return err
	}
	p, err := Options{Entries: entries, CQEntries: cqEntries, Flags: r.flags & SetupClamp}.params()
	if err != nil {
		return err
	}
	fresh, err := allocateQueues(r.flags, &p)
	if err != nil {
		return err
	}
	if _, err := r.register("resize", registerResizeRings, unsafe.Pointer(&p), 1); err != nil {
		return errors.Join(err, unmap(fresh.rings, fresh.sqes))
	}
	old := r.queueMemory
	r.queueMemory = fresh
	if err = r.mapQueues(&p); err != nil {
		err = errors.Join(err, r.Close())
	}
	return errors.Join(err, unmap(old.rings, old.sqes))
}

func (r *Ring) mmap(offset int64, size uint32) ([]byte, error) {
	mem, err := unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	return mem, os.NewSyscallError("mmap", err)
}

func mapAnonymous(size int) ([]byte, error) {
	mem, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return mem, os.NewSyscallError("mmap", err)
}

// unmap skips the mappings that are nil.
func unmap(mappings ...[]byte) (err error) {
	for _, mem := range mappings {
		if mem != nil {
			err = errors.Join(err, os.NewSyscallError("munmap", unix.Munmap(mem)))
		}
	}
	return err
}

func wholePages(size int) int {
	page := os.Getpagesize()
	return (size + page - 1) / page * page
}
