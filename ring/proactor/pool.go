package proactor

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	hugePage      = 2 << 20
	maxRegistered = 1 << 14 // The kernel's limit on a table of buffers.

	// firstPages are registered at the start, which is all that an ordinary user gets.
	// Registering makes a page resident, so each of the rest waits for its first read.
	firstPages = 2
)

// pool is the part of the disk pool that this ring may register, a huge page to a buffer.
type pool struct {
	memory []byte
	pages  []pageState
}

type pageState uint8

const (
	untried pageState = iota
	registered
	refused
)

func (p *pool) page(i int) []byte { return p.memory[i*hugePage:][:hugePage] }

// Register takes as much of the pool as this ring's share of locked memory allows.
func (e *engine) Register(memory []byte) int {
	if !e.features.Has(aio.FixedBuffers) {
		return 0
	}
	p := &e.pool
	p.memory = memory
	share := min(e.lockablePages(), len(memory)/hugePage, maxRegistered)
	// Before Linux 5.13 a table cannot have empty slots, and others may hold the locked memory.
	for _, size := range []int{share, min(share, firstPages), min(share, 1)} {
		table, pages := make([][]byte, size), make([]pageState, size)
		for i := range min(size, firstPages) {
			table[i], pages[i] = p.page(i), registered
		}
		if size > 0 && e.ring.RegisterBuffers(table) == nil {
			p.pages = pages
			break
		}
	}
	return len(p.pages) * hugePage
}

// lockablePages is this ring's share. Each ring is charged again for the same pages,
// and the limit covers all of the user's processes: so the rings share half of it.
func (e *engine) lockablePages() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return 0
	}
	allowed := int(min(limit.Cur, math.MaxInt64/2))
	// Only a process that is exempt from the limit can lock more. This touches no memory.
	if beyond, err := unix.Mmap(-1, 0, allowed+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_LOCKED); err == nil {
		_ = unix.Munmap(beyond)
		return maxRegistered
	}
	return (allowed/2/hugePage + e.config.Loops - 1 - e.config.Loop) / e.config.Loops
}

// fixedIndex returns the registered buffer that holds buf, if one can.
func (e *engine) fixedIndex(buf []byte) (index uint16, ok bool) {
	p := &e.pool
	// Go cannot ask if one slice is within another.
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(buf))) - uintptr(unsafe.Pointer(unsafe.SliceData(p.memory)))
	if offset/hugePage >= uintptr(len(p.pages)) || int(offset%hugePage)+len(buf) > hugePage {
		return 0, false
	}
	i := int(offset / hugePage)
	if p.pages[i] == untried {
		if p.pages[i] = registered; e.ring.UpdateBuffer(i, p.page(i)) != nil {
			p.pages[i] = refused
		}
	}
	return uint16(i), p.pages[i] == registered
}
