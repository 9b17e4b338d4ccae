package files

import (
	"bytes"
	"time"

	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// maxAge is how long a look-up's result answers requests. It bounds the effect of the one change
	// that the kernel does not report: a write through a mapping or by AIO, while the writer keeps the file open.
	maxAge = 3 * time.Second

	// keepFor is how long a result is held. The time after maxAge lets the next look-up share its
	// descriptor and reuse its memory. A deleted file's space is freed, and a disk can be unmounted, after this.
	keepFor = 5 * time.Second

	// watchFor is how long a name stays watched after its last look-up.
	watchFor = 30 * time.Second

	// A name is watched once it is looked up twice within one admissionPeriod.
	admissionPeriod = 10 * time.Second
	seenSlots       = 1 << 16

	// A full cache replaces one entry in each replaceInterval. A name that is asked for often soon gets
	// in, and a tree that is far larger than the cache does not pay for constant replacement.
	replaceInterval = 10 * time.Millisecond

	// sweepInterval is the least time between two removals of what has expired.
	sweepInterval = 250 * time.Millisecond

	// The cache keeps no further descriptor once fewer than 1/descriptorReserve of them are free.
	descriptorReserve = 16

	// entryCost is roughly the memory of one entry with its watch, the kernel's part included.
	entryCost = 1 << 10
)

// A cache keeps the results of look-ups, and is never stale: it watches each file and every folder
// above it, and reads the notices before it answers. It holds only what was opened on the loop, which
// is a file on the root's own local file system, with no link in its name.
type cache struct {
	table   *Table
	watches watches
	stopped bool

	entries map[uint64]*entry // The key is the hash of the name.
	seen    []uint32          // A tag of each name that was recently looked up.

	// Each entry is in one of these, oldest first, or in watches.waiting or a batch.
	small, large, empty fifo.Queue[*entry]

	bytes, maxBytes int // The contents of small files.
	lastReplaced    time.Duration
	timer           loop.Timer
}

// An entry is a name that is watched, or about to be.
type entry struct {
	pathWatch
	hash    uint64
	id      disk.FileID   // If the name leads to another file, the watches are not that file's.
	file    *File         // It may be nil.
	touched time.Duration // When the name was last looked up.
	link    fifo.Link[*entry]
}

// SetCacheMemory starts the cache, and says how many bytes of small files it may hold.
func (t *Table) SetCacheMemory(bytes int) { t.cache.maxBytes = bytes }

// StopCaching empties the cache for good, so that a loop that is ending holds no file.
func (t *Table) StopCaching() {
	c := &t.cache
	c.stopped = true
	for _, queue := range []*fifo.Queue[*entry]{&c.small, &c.large, &c.empty, &c.watches.waiting} {
		for queue.Len() > 0 {
			c.remove(queue.First())
		}
	}
	t.loop.Timers.Stop(&c.timer)
}

// find returns the file that a look-up would find if it began in this intake, or nil.
func (c *cache) find(hash uint64, root *Root, name []byte) *File {
	e := c.entries[hash]
	if e == nil || e.file == nil || !e.is(root, name) || c.table.loop.Now-e.touched > maxAge {
		return nil
	}
	c.watches.drain()
	if !c.watches.unchanged(&e.pathWatch) {
		c.remove(e)
		return nil
	}
	return e.file
}

func (e *entry) is(root *Root, name []byte) bool { return e.root == root && bytes.Equal(e.name, name) }

// offer is given each file that a look-up has opened on the loop.
func (c *cache) offer(hash uint64, f *File) {
	switch e := c.entries[hash]; {
	case c.stopped || c.maxBytes == 0:
	case e == nil:
		c.admit(hash, f)
	case !e.is(f.root, f.name) || e.state != watched || f.began < e.watchedIn:
	case !c.watches.unchanged(&e.pathWatch), e.id != f.id():
		c.remove(e)
	default:
		c.dropFile(e)
		c.store(e, f)
	}
}

// admit asks for a name to be watched, if it has been looked up before. The look-up after that is stored.
func (c *cache) admit(hash uint64, f *File) {
	if c.seen == nil {
		c.seen = make([]uint32, seenSlots)
	}
	slot, tag := &c.seen[hash%seenSlots], uint32(hash>>32)+uint32(c.table.loop.Now/admissionPeriod)
	if *slot != tag {
		*slot = tag
		return
	}
	limit := min(c.watches.limit(), c.maxBytes/entryCost)
	if max(len(c.entries), len(c.watches.byID)) >= limit {
		if victim := c.victim(&c.empty, &c.small, &c.large); victim != nil {
			c.remove(victim)
		}
		return
	}
	if _, fits := c.makeRoom(f); fits {
		e := &entry{pathWatch: pathWatch{root: f.root, name: bytes.Clone(f.name)}, hash: hash, id: f.id()}
		c.entries[hash] = e
		c.watches.waiting.Push(&e.link, e)
	}
}

// makeRoom returns the queue for f, and whether f fits. If it does not, an old file may be dropped for the next.
func (c *cache) makeRoom(f *File) (queue *fifo.Queue[*entry], fits bool) {
	t := c.table
	queue, fits = &c.small, c.bytes+cap(f.content) <= c.maxBytes
	if f.descriptor != nil {
		queue, fits = &c.large, t.room() > t.limits.Large/descriptorReserve && t.lookups.parked.Len() == 0
	}
	if !fits {
		if victim := c.victim(queue); victim != nil {
			c.dropFile(victim)
		}
	}
	return queue, fits
}

// registered is told that an entry's watches have been added, or could not be.
func (c *cache) registered(e *entry) {
	if c.stopped {
		c.remove(e)
	} else {
		c.touch(e, &c.empty) // One that failed stays too, so that it is not tried again at once.
	}
}

func (c *cache) store(e *entry, f *File) {
	queue, fits := c.makeRoom(f)
	if !fits {
		c.touch(e, &c.empty)
		return
	}
	e.file = f.Retain()
	c.bytes += cap(f.content)
	c.table.loop.Buffers.Detach(f.content)
	if f.descriptor != nil {
		f.descriptor.count(0, +1)
	}
	c.touch(e, queue)
}

// victim returns the oldest entry of the first queue that has any, or nil if it is too soon to replace one.
func (c *cache) victim(queues ...*fifo.Queue[*entry]) *entry {
	now := c.table.loop.Now
	for _, queue := range queues {
		if queue.Len() > 0 && now-c.lastReplaced >= replaceInterval {
			c.lastReplaced = now
			return queue.First()
		}
	}
	return nil
}

func (c *cache) touch(e *entry, queue *fifo.Queue[*entry]) {
	l := c.table.loop
	e.touched = l.Now
	queue.Push(&e.link, e)
	if when, set := c.timer.When(); !set || when > l.Now+keepFor+sweepInterval {
		l.Timers.Set(&c.timer, l.Now+keepFor)
	}
}

// dropFile leaves the name watched.
func (c *cache) dropFile(e *entry) {
	f := e.file
	if f == nil {
		return
	}
	e.file = nil
	c.touch(e, &c.empty)
	c.bytes -= cap(f.content)
	c.table.loop.Buffers.Attach(f.content)
	if f.descriptor != nil {
		f.descriptor.count(0, -1)
	}
	f.Close()
}

func (c *cache) remove(e *entry) {
	c.dropFile(e)
	e.link.Leave()
	c.watches.release(&e.pathWatch)
	delete(c.entries, e.hash)
}

// freeDescriptors drops cached files until so many descriptors are free, or no cached file has one.
func (c *cache) freeDescriptors(wanted int) {
	for c.table.room() < wanted && c.large.Len() > 0 {
		c.dropFile(c.large.First())
	}
}

// Expire removes what has been held for long enough.
func (c *cache) Expire() {
	l, next := c.table.loop, loop.LongestWait
	sweep := func(queue *fifo.Queue[*entry], lifetime time.Duration, expire func(*entry)) {
		for queue.Len() > 0 && l.Now-queue.First().touched >= lifetime {
			expire(queue.First())
		}
		if queue.Len() > 0 {
			next = min(next, queue.First().touched+lifetime)
		}
	}
	sweep(&c.small, keepFor, c.dropFile)
	sweep(&c.large, keepFor, c.dropFile)
	sweep(&c.empty, watchFor, c.remove)
	if next == loop.LongestWait {
		l.Timers.Stop(&c.timer)
	} else {
		l.Timers.Set(&c.timer, max(next, l.Now+sweepInterval))
	}
}
