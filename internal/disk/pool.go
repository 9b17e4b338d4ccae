package disk

import (
	"fmt"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// Unit is what buffers are multiples of. It suits direct I/O on any device.
	Unit = 64 << 10

	// MaxRead is the size of a huge page. No buffer spans two, so each is one
	// piece of physical memory and a read into it is one request to the device.
	MaxRead = 2 << 20

	unitsPerPage = MaxRead / Unit
)

// pool allocates runs of units. It prefers low addresses, since those are the ones registered when
// locked memory is short, and since unused high pages then never become resident.
type pool struct {
	mapping []byte
	memory  []byte   // The part of mapping that is aligned to huge pages.
	used    []uint32 // Each huge page has one word, with a bit for each unit in use.
}

func newPool(size int64) (pool, error) {
	pages := int(size / MaxRead)
	mapping, err := unix.Mmap(-1, 0, (pages+1)*MaxRead, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return pool{}, fmt.Errorf("map %d bytes of buffer memory: %w", size, err)
	}
	// Only the address can tell where the first huge page begins.
	skip := int(-uintptr(unsafe.Pointer(&mapping[0])) % MaxRead)
	memory := mapping[skip:][:pages*MaxRead]
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // If this fails, ordinary pages work too.
	return pool{mapping: mapping, memory: memory, used: make([]uint32, pages)}, nil
}

// take returns the first unit of a free run that holds size bytes. The pool's last units are reserved
// for small requests, so that those never wait for a bulk read's buffer.
func (p *pool) take(size int, bulk bool) (unit int, ok bool) {
	run := runOf(size)
	for page, used := range p.used {
		if bulk && page == len(p.used)-1 {
			used |= runOf(2*expressSpan) << (unitsPerPage - 2*expressSpan/Unit)
		}
		for at := bits.TrailingZeros32(^used); at+bits.Len32(run) <= unitsPerPage; at++ {
			if used&(run<<at) == 0 {
				p.used[page] |= run << at
				return page*unitsPerPage + at, true
			}
		}
	}
	return 0, false
}

func (p *pool) give(unit, size int) {
	p.used[unit/unitsPerPage] &^= runOf(size) << (unit % unitsPerPage)
}

func runOf(size int) uint32 { return 1<<((size+Unit-1)/Unit) - 1 }
