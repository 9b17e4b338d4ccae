package proactor

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	hugePage      = 2 << 20
	maxRegistered = 1 << 14 // The kernel's limit on a table of buffers.

	// maxEagerPages is how many pages are registered at the start, where that cannot wait for their
	// first read. An unprivileged user can lock no more.
	maxEagerPages = 2
)

// pool is the part of the disk pool that this ring may register. Each huge page is one registered
// buffer.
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
	// Registering makes a page resident, so the table starts empty and each page is registered at its
	// first read. Before Linux 5.13 a table cannot have empty slots.
	if share > 0 && e.ring.RegisterBuffers(make([][]byte, share)) == nil {
		p.pages = make([]pageState, share)
	}
	for size := min(share, maxEagerPages); p.pages == nil && size > 0; size-- {
		table := make([][]byte, size)
		for i := range table {
			table[i] = p.page(i)
		}
		if e.ring.RegisterBuffers(table) == nil {
			p.pages = slices.Repeat([]pageState{registered}, size)
		}
	}
	return len(p.pages) * hugePage
}

// lockablePages returns how many huge pages this ring may lock. Each ring is charged again for the
// same pages, and the limit covers all of the user's processes, so the rings together take only half
// of it.
func (e *engine) lockablePages() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return 0
	}
	allowed := int(min(limit.Cur, math.MaxInt64/2))
	// This mapping succeeds only if the process is exempt from the limit. It touches no memory.
	if beyond, err := unix.Mmap(-1, 0, allowed+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_LOCKED); err == nil {
		_ = unix.Munmap(beyond)
		return maxRegistered
	}
	return (allowed/2/hugePage + e.config.Loops - 1 - e.config.Loop) / e.config.Loops
}

// fixedIndex returns the registered buffer that holds buf, if one can.
func (e *engine) fixedIndex(buf []byte) (index uint16, ok bool) {
	p := &e.pool
	// Only addresses can tell whether one slice lies within another.
	offset := uintptr(unsafe.Pointer(unsafe.SliceData(buf))) - uintptr(unsafe.Pointer(unsafe.SliceData(p.memory)))
	if offset/hugePage >= uintptr(len(p.pages)) || int(offset%hugePage)+len(buf) > hugePage {
		return 0, false
	}
	i := int(offset / hugePage)
	if p.pages[i] == untried {
		p.pages[i] = registered
		if e.ring.UpdateBuffer(i, p.page(i)) != nil {
			p.pages[i] = refused
		}
	}
	return uint16(i), p.pages[i] == registered
}
