package ring

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ifqSetup is struct io_uring_zcrx_ifq_reg.
type ifqSetup struct {
	ifIndex, queue, entries, flags uint32
	area, region                   uint64
	offsets                        ifqOffsets
	id                             uint32
	_                              [7]uint32
}

// ifqOffsets is struct io_uring_zcrx_offsets.
type ifqOffsets struct {
	head, tail, entries uint32
	_                   [5]uint32
}

// ifqArea is struct io_uring_zcrx_area_reg.
type ifqArea struct {
	addr, size, token uint64
	_                 [3]uint64
}

// refillEntry is struct io_uring_zcrx_rqe.
type refillEntry struct {
	offset uint64
	len    uint32
	_      uint32
}

// ifqControl is struct zcrx_ctrl.
type ifqControl struct {
	id, op uint32
	_      [8]uint64
}

const (
	ifqNoDevice  = 1 << 1
	ifqFlush     = 0
	ifqAreaShift = 48
)

// IfqOptions configure [Ring.RegisterIfq].
type IfqOptions struct {
	// Interface and Queue name a receive queue of a network card that splits
	// headers from data. With Interface zero there is no card and the kernel
	// copies, which is for tests (Linux 7.1).
	Interface, Queue uint32
	// Pages is the size of the memory that receives the data, at most 32768.
	Pages int
}

// Ifq is memory into which a network card puts what [SQE.RecvZC] receives. Use
// it from the goroutine that uses its [Ring]. It is unmapped with the ring.
type Ifq struct {
	ring       *Ring
	id         uint32
	token      uint64
	area       []byte
	head, tail *uint32
	refill     []refillEntry
}

// RegisterIfq sets up zero-copy receiving, for the life of the ring. It needs
// CAP_NET_ADMIN, [SetupDeferTaskrun] and [SetupCQE32] (Linux 6.15).
func (r *Ring) RegisterIfq(o IfqOptions) (*Ifq, error) {
	if o.Pages < 1 || o.Pages > maxEntries {
		return nil, fmt.Errorf("ring: receive queue of %d pages: %w", o.Pages, unix.EINVAL)
	}
	entries, page := powerOfTwo(uint32(o.Pages)), os.Getpagesize()
	header := page + wholePages(int(entries)*int(unsafe.Sizeof(refillEntry{})))
	mem, err := mapAnonymous(header + o.Pages*page)
	if err != nil {
		return nil, err
	}
	desc, area := userRegion(mem[:header]), &ifqArea{addr: address(&mem[header]), size: uint64(o.Pages * page)}
	setup := ifqSetup{ifIndex: o.Interface, queue: o.Queue, entries: entries, area: address(area), region: address(desc)}
	if o.Interface == 0 {
		setup.flags = ifqNoDevice
	}
	_, err = r.register("register receive queue", registerIfq, unsafe.Pointer(&setup), 1)
	runtime.KeepAlive(desc)
	runtime.KeepAlive(area)
	if err != nil {
		return nil, errors.Join(err, unmap(mem))
	}
	r.ifqMemory = append(r.ifqMemory, mem)
	return &Ifq{
		ring: r, id: setup.id, token: area.token, area: mem[header:],
		head: word(mem, setup.offsets.head), tail: word(mem, setup.offsets.tail),
		refill: view[refillEntry](mem, setup.offsets.entries, setup.entries),
	}, nil
}

// RecvZC receives from a TCP socket into q, until a CQE lacks [CQE.More]: at the
// end of the stream, or after n bytes unless n is zero. Reap with [Ring.Reap32].
func (s *SQE) RecvZC(fd int, q *Ifq, n int) *SQE {
	s.ioprio |= recvMultishot
	s.spliceIn, s.len = int32(q.id), length(n)
	return s.prepare(OpRecvZC, fd, 0)
}

// Data returns the bytes of a result that has [CQE.More]. They are the caller's until recycled.
func (q *Ifq) Data(c CQE32) []byte {
	return q.area[ifqOffset(c):][:c.Res:c.Res]
}

// Recycle gives the bytes of [Ifq.Data] back. It reports false if the kernel has
// not taken enough earlier ones; then [Ifq.Flush], and try again.
func (q *Ifq) Recycle(c CQE32) bool {
	size := uint32(len(q.refill))
	if q.ring.fd < 0 || *q.tail-atomic.LoadUint32(q.head) >= size {
		return false
	}
	q.refill[*q.tail&(size-1)] = refillEntry{offset: ifqOffset(c) | q.token, len: uint32(c.Res)}
	atomic.StoreUint32(q.tail, *q.tail+1)
	return true
}

// Flush makes the kernel take the recycled memory now. Without a card it may not
// do so otherwise (Linux 6.19).
func (q *Ifq) Flush() error {
	_, err := q.ring.register("flush receive queue", registerIfqControl, unsafe.Pointer(&ifqControl{id: q.id, op: ifqFlush}), 0)
	return err
}

func ifqOffset(c CQE32) uint64 { return c.Extra[0] & (1<<ifqAreaShift - 1) }
