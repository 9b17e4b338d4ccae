package files

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// inlineCloseWindow is how long after a look-up has found a file the loop may close it on its own
// thread. Later the file may have been deleted, and the last close then frees its blocks, which takes
// I/O.
const inlineCloseWindow = 10 * time.Millisecond

// A Descriptor is an open large file, shared by a loop's transfers of it. Its exported
// fields are for reading only.
type Descriptor struct {
	FD     int
	ID     disk.FileID
	Size   int64 // The size that the latest look-up found.
	Name   []byte
	Class  beneath.Class
	Device *beneath.Device

	table       *Table
	users       int
	cachedUsers int           // How many of the users are files in the cache.
	key         disk.FileID   // Its key in Table.open.
	seen        time.Duration // When a look-up last found it.
	blocking    bool          // ForReading has cleared O_NONBLOCK.

	root     *beneath.Root
	direct   directState
	directFD int

	residencyHidden bool // The kernel does not tell this user what is cached.
	known           residency
}

// Retain adds a reference, which Release must drop.
func (d *Descriptor) Retain() *Descriptor {
	d.count(+1, 0)
	return d
}

// count changes the numbers of users, and keeps the table's count of idle descriptors.
func (d *Descriptor) count(users, cachedUsers int) {
	d.table.idle -= d.idleDescriptors()
	d.users += users
	d.cachedUsers += cachedUsers
	d.table.idle += d.idleDescriptors()
}

func (d *Descriptor) idleDescriptors() int {
	switch {
	case d.users == 0 || d.users > d.cachedUsers:
		return 0
	case d.hasDirectFD():
		return 2
	}
	return 1
}

// Release drops a reference. Dropping the last one closes the file.
func (d *Descriptor) Release() {
	d.count(-1, 0)
	if d.users > 0 {
		return
	}
	t, lane := d.table, closingLane(d.Class, d.Device)
	if t.loop.Now-d.seen > inlineCloseWindow {
		lane = d.Device.Lookups
	}
	delete(t.open, d.key)
	t.used--
	t.close(d.FD, lane)
	if d.hasDirectFD() {
		t.used--
		t.close(d.directFD, lane)
	}
	t.spareDescriptors.Put(d)
}

// ForReading returns the descriptor for a read that may block. It clears O_NONBLOCK, since on some
// kernels that flag makes a ring's read fail instead of waiting. It also turns the kernel's read-ahead
// off, which would read outside the scheduler's order.
func (d *Descriptor) ForReading() int {
	if !d.blocking {
		d.blocking = true
		_, _ = unix.FcntlInt(uintptr(d.FD), unix.F_SETFL, 0) // This does not reach the file system.
		if d.Class.CachesReads() {
			_ = unix.Fadvise(d.FD, 0, 0, unix.FADV_RANDOM)
		}
	}
	return d.FD
}

// Evict drops part of the file from the page cache.
func (d *Descriptor) Evict(from, to int64) {
	d.ForgetCached()
	d.table.startCleanup(aio.Op{Kind: aio.Evict, File: d.FD, Offset: from, Length: int(to - from), Lane: d.Device.Reads}, d.Retain())
}
