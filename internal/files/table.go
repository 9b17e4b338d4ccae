package files

import (
	"hash/maphash"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files/beneath"
	"github.com/ringserve/ringserve/internal/loop"
)

// Limits is one loop's part of the limit on open files.
type Limits struct {
	Large   int // How many large files may be open. A look-up that finds one more waits.
	Lookups int // How many look-ups may run on the loop at once. Each holds a descriptor briefly.
}

// A Table is one loop's look-ups and open files.
type Table struct {
	loop    *loop.Loop
	limits  Limits
	lookups lookups
	cache   cache

	open     map[disk.FileID]*Descriptor
	used     int // Descriptors of large files.
	idle     int // Those of them that only the cache holds.
	cleanups int // Closes and evictions in flight.

	lookupCount, hitCount uint64

	spareFiles       fifo.Spares[File]
	spareDescriptors fifo.Spares[Descriptor]
	spareCleanups    fifo.Spares[cleanupOp]
}

func NewTable(l *loop.Loop, limits Limits) *Table {
	t := &Table{
		loop: l, limits: limits, open: map[disk.FileID]*Descriptor{},
		lookups: lookups{seed: maphash.MakeSeed(), newest: map[uint64]*lookup{}},
	}
	c := &t.cache
	c.table, c.entries, c.timer.Value = t, map[uint64]*entry{}, c
	c.watches.cache, c.watches.byID, c.watches.byFolder = c, map[aio.WatchID]*watch{}, map[uint64]*pathWatch{}
	return t
}

// Held returns how many descriptors of large files are in use or being closed.
func (t *Table) Held() int { return t.used - t.idle + t.cleanups }

// Count adds the look-ups and the cache's hits so far to counters.
func (t *Table) Count(counters control.Counters) {
	counters[control.Lookups] += t.lookupCount
	counters[control.CacheHits] += t.hitCount
}

func (t *Table) room() int { return t.limits.Large - t.used }

// adopt takes over fd, and returns the descriptor that serves its file. It returns
// nil if that would be a new one and mayAdd is false.
func (t *Table) adopt(fd int, found *File, class beneath.Class, device *beneath.Device, mayAdd bool) *Descriptor {
	id := found.id()
	key := id
	if class.MayWait() {
		// Such a file system may give a new file the inode number of one that is still open, so the
		// descriptor is not shared.
		key = disk.FileID{Device: ^uint64(0), Inode: uint64(fd)}
	}
	d := t.open[key]
	if d == nil && mayAdd {
		d = t.spareDescriptors.Get()
		*d = Descriptor{table: t, FD: fd, ID: id, key: key, Name: append(d.Name[:0], found.name...), Class: class, Device: device, root: found.root.dir, known: d.known}
		t.open[key] = d
		t.used++
	} else {
		t.close(fd, closingLane(class, device))
	}
	if d != nil {
		d.Retain()
		if d.Size != found.size {
			d.known.reset(found.size)
		}
		d.seen, d.Size = t.loop.Now, found.size
	}
	return d
}

func closingLane(class beneath.Class, device *beneath.Device) *aio.Lane {
	if class.MayWait() {
		return device.Lookups
	}
	return nil
}

// A cleanupOp is an operation on a file that nothing waits for.
type cleanupOp struct {
	table *Table
	op    aio.Op
	uses  *Descriptor // It is released when the operation ends, and may be nil.
}

func (t *Table) close(fd int, lane *aio.Lane) {
	t.startCleanup(aio.Op{Kind: aio.CloseFile, File: fd, Lane: lane}, nil)
}

func (t *Table) startCleanup(op aio.Op, uses *Descriptor) {
	c := t.spareCleanups.Get()
	c.table, c.op, c.uses = t, op, uses
	c.op.Owner = c
	t.cleanups++
	t.loop.Submit(&c.op)
}

func (c *cleanupOp) Complete(*aio.Op) {
	if c.uses != nil {
		c.uses.Release()
	}
	c.table.cleanups--
	c.table.spareCleanups.Put(c)
}
