package files

import (
	"bytes"
	"hash/maphash"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// lookups opens a name once for all the requests that arrived before the open began.
type lookups struct {
	seed    maphash.Seed
	newest  map[uint64]*lookup // The key is the hash of the name.
	ready   fifo.Queue[*lookup]
	parked  fifo.Queue[*lookup]
	inline  int // How many run on the loop. Each holds a descriptor.
	resumed int // How many were parked, and now have a descriptor reserved.
	spare   fifo.Spares[lookup]
}

// A lookup is one open of a name, with the callers that wait for it.
type lookup struct {
	table   *Table
	step    lookupStep
	hash    uint64
	file    *File
	waiters fifo.Queue[*Opening]
	link    fifo.Link[*lookup]
	next    *lookup // The next look-up of the same name, which begins when this one ends.
	resumed bool

	op      aio.Op
	opening aio.Opening
	search  *search
}

type lookupStep uint8

const (
	afterEarlier lookupStep = iota // It waits for an earlier look-up of the name.
	ready                          // It begins at the end of the turn.
	parked                         // It found a large file, and the loop may open no more.
	openInline                     // In this step and the later ones, the look-up has begun.
	readInline
	searching // It runs in a lane.
)

func (t *Table) hashOf(root *Root, name []byte) uint64 {
	return maphash.Bytes(t.lookups.seed, name) + uint64(root.dir.FD)
}

// findLookup returns a look-up of name that begins after the given intake.
func (t *Table) findLookup(hash uint64, root *Root, name []byte, arrived uint64) *lookup {
	ls := &t.lookups
	earlier := ls.newest[hash]
	if earlier != nil && (earlier.file.root != root || !bytes.Equal(earlier.file.name, name)) {
		earlier = nil
	}
	if earlier != nil && (earlier.step < openInline || earlier.file.began >= arrived && earlier.waiters.Len() > 0) {
		return earlier
	}

	t.lookupCount++
	f := t.spareFiles.Get()
	f.table, f.users, f.root, f.name = t, 1, root, append(f.name, name...)
	k := ls.spare.Get()
	k.table, k.hash, k.file, k.op.Owner = t, hash, f, k
	ls.newest[hash] = k
	if earlier != nil {
		k.step, earlier.next = afterEarlier, k
	} else {
		k.queue()
	}
	return k
}

func (k *lookup) queue() {
	k.step = ready
	k.table.lookups.ready.Push(&k.link, k)
}

// StartLookups starts the look-ups that this turn's requests asked for. It is called at the end of
// each turn.
func (t *Table) StartLookups() {
	ls := &t.lookups
	t.cache.watches.startBatch()
	if ls.parked.Len() > 0 {
		t.cache.freeDescriptors(ls.resumed + ls.parked.Len())
	}
	for ls.parked.Len() > 0 && ls.resumed < t.room() {
		k := ls.parked.Pop()
		k.resumed = true
		ls.resumed++
		k.queue()
		for o := range k.waiters.All {
			o.waitedUntil = t.loop.Now
		}
	}
	for ls.ready.Len() > 0 && ls.inline < t.limits.Lookups {
		k := ls.ready.Pop()
		k.file.began = t.loop.Intake
		switch {
		case k.waiters.Len() == 0:
			k.end()
		case k.file.root.dir.Inline:
			k.openInline()
		default:
			k.startSearch()
		}
	}
}

func (k *lookup) openInline() {
	path := append(k.opening.Path[:0], k.file.name...)
	if len(path) == 0 {
		path = append(path, '.')
	}
	k.opening.Path = append(path, 0)
	k.opening.How = unix.OpenHow{Flags: beneath.OpenFlags, Resolve: beneath.ResolveInline}
	k.op = aio.Op{Owner: k, Kind: aio.Open, File: k.file.root.dir.FD, Opening: &k.opening}
	k.step = openInline
	k.table.lookups.inline++
	k.table.loop.Submit(&k.op)
}

func (k *lookup) Complete(op *aio.Op) {
	switch k.step {
	case openInline:
		k.table.lookups.inline--
		k.openedInline(op)
	case readInline:
		k.table.lookups.inline--
		k.table.close(op.File, nil)
		if op.N == len(op.Buf) {
			k.deliver(nil)
		} else {
			k.startSearch()
		}
	default:
		k.searched(op)
	}
}

func (k *lookup) openedInline(op *aio.Op) {
	switch op.Err {
	case 0:
	case unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ENAMETOOLONG:
		k.deliver(op.Err)
		return
	default: // The name is not cached, or passes through a link or a mount.
		k.startSearch()
		return
	}

	t, f, fd, stat, dir := k.table, k.file, op.N, &k.opening.Stat, k.file.root.dir
	f.realName = append(f.realName[:0], f.name...)
	f.describe(stat)
	switch err := checkType(stat); {
	case err != nil || f.size == 0:
		t.close(fd, nil)
		k.deliver(err)
	case f.size > smallFile:
		k.keepOpen(fd, dir.Class, dir.Device)
	default:
		f.content = t.loop.Buffers.GetFitted(int(f.size))[:f.size]
		k.op = aio.Op{Owner: k, Kind: aio.Read, File: fd, Buf: f.content}
		if dir.Class != beneath.Memory {
			k.op.Flags = aio.NoWait
		}
		k.step = readInline
		t.lookups.inline++
		t.loop.Submit(&k.op)
	}
}

// keepOpen delivers a large file, or parks the look-up until one more may be open.
func (k *lookup) keepOpen(fd int, class beneath.Class, device *beneath.Device) {
	t, ls := k.table, &k.table.lookups
	t.cache.freeDescriptors(ls.resumed + 1)
	mayAdd := k.resumed || ls.parked.Len() == 0 && ls.resumed < t.room()
	k.file.descriptor = t.adopt(fd, k.file, class, device, mayAdd)
	if k.file.descriptor != nil || k.waiters.Len() == 0 {
		k.deliver(nil)
		return
	}
	k.step = parked
	ls.parked.Push(&k.link, k)
	k.releaseNext()
	for o := range k.waiters.All {
		o.dropRecent() // Otherwise the waiters together could hold every descriptor, and deadlock.
	}
}

func (k *lookup) deliver(err error) {
	k.file.err = err
	if f := k.file; err == nil && k.search == nil && !f.folder && (f.size <= smallFile || f.descriptor != nil) {
		k.table.cache.offer(k.hash, f)
	}
	k.unlist() // This comes first, since a waiter may ask for the name again.
	for k.waiters.Len() > 0 {
		k.waiters.Pop().deliver(k.file)
	}
	k.end()
}

func (k *lookup) unlist() {
	if ls := &k.table.lookups; ls.newest[k.hash] == k {
		delete(ls.newest, k.hash)
	}
}

func (k *lookup) releaseNext() {
	if k.next != nil {
		k.next.queue()
		k.next = nil
	}
}

func (k *lookup) end() {
	ls := &k.table.lookups
	k.unlist()
	k.releaseNext()
	k.link.Leave()
	if k.resumed {
		ls.resumed--
	}
	k.file.Close()
	k.file, k.search, k.resumed = nil, nil, false
	ls.spare.Put(k)
}

// lostWaiter cancels a look-up that has no waiters left, so that the queue of a file system that hangs
// does not grow with every client that disconnects.
func (k *lookup) lostWaiter() {
	switch {
	case k.waiters.Len() > 0:
	case k.step == parked:
		k.end()
	case k.step == searching:
		k.table.loop.Engine.Cancel(&k.op)
	}
}
