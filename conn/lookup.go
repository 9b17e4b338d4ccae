package conn

import (
	"bytes"
	"hash/maphash"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

// lookups opens a name once for all the requests that arrived before it began.
// That gives the speed of a cache of open files, with nothing in it to go stale.
type lookups struct {
	loop    *loop
	seed    maphash.Seed
	newest  map[uint64]*lookup // By the hash of the name.
	ready   fifo.Queue[*lookup]
	parked  fifo.Queue[*lookup]
	inline  int // Look-ups on the loop, each of which holds a descriptor.
	resumed int // Those that were parked, and have a place among the open files.
	spare   fifo.Spares[lookup]
}

type lookup struct {
	loop    *loop
	step    lookupStep
	hash    uint64
	file    *File
	waiters fifo.Queue[*Conn]
	link    fifo.Link[*lookup]
	next    *lookup // For the same name, to begin when this one ends.
	resumed bool

	op      aio.Op
	opening aio.Opening
	search  *search
}

type lookupStep uint8

const (
	behind     lookupStep = iota // Waiting for an earlier look-up of the name.
	ready                        // To begin at the end of the turn.
	parked                       // It found a large file, and the loop may open no more.
	openInline                   // From here on it has begun.
	readInline
	searching // In a lane.
)

func (ls *lookups) init(l *loop) {
	ls.loop, ls.seed, ls.newest = l, maphash.MakeSeed(), map[uint64]*lookup{}
}

// find returns a look-up of name that begins after the given turn's input.
func (ls *lookups) find(root *Root, name []byte, arrived uint64) *lookup {
	hash := maphash.Bytes(ls.seed, name) + uint64(root.dir.FD)
	earlier := ls.newest[hash]
	if earlier != nil && (earlier.file.root != root || !bytes.Equal(earlier.file.name, name)) {
		earlier = nil
	}
	if earlier != nil && (earlier.step < openInline || earlier.file.began >= arrived && earlier.waiters.Len() > 0) {
		return earlier
	}

	l := ls.loop
	f := l.files.spareFiles.Get()
	f.loop, f.users, f.root, f.name = l, 1, root, append(f.name, name...)
	k := ls.spare.Get()
	k.loop, k.hash, k.file, k.op.Owner = l, hash, f, k
	ls.newest[hash] = k
	if earlier != nil {
		k.step, earlier.next = behind, k
	} else {
		k.queue()
	}
	return k
}

func (k *lookup) queue() {
	k.step = ready
	k.loop.lookups.ready.Push(&k.link, k)
}

// begin starts the look-ups that this turn's requests asked for.
func (ls *lookups) begin() {
	l := ls.loop
	for ls.parked.Len() > 0 && ls.resumed < l.files.room() {
		k := ls.parked.Pop()
		k.resumed = true
		ls.resumed++
		k.queue()
		for c := range k.waiters.All {
			c.clock.progressed = l.now
		}
	}
	for ls.ready.Len() > 0 && ls.inline < l.server.budget.brief {
		k := ls.ready.Pop()
		k.file.began = l.turn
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
	k.loop.lookups.inline++
	k.loop.submit(&k.op)
}

func (k *lookup) Complete(op *aio.Op) {
	switch k.step {
	case openInline:
		k.loop.lookups.inline--
		k.openedInline(op)
	case readInline:
		k.loop.lookups.inline--
		k.loop.files.close(op.File, nil)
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
	default: // Not cached, a link, a mount: anything that needs a closer look.
		k.startSearch()
		return
	}

	l, f, fd, stat, dir := k.loop, k.file, op.N, &k.opening.Stat, k.file.root.dir
	f.realName = append(f.realName[:0], f.name...)
	f.describe(stat)
	switch err := checkType(stat); {
	case err != nil || f.size == 0:
		l.files.close(fd, nil)
		k.deliver(err)
	case f.size > smallFile:
		k.keepOpen(fd, dir.Class, dir.Device)
	default:
		f.content = l.buffers.get(int(f.size))[:f.size]
		k.op = aio.Op{Owner: k, Kind: aio.Read, File: fd, Buf: f.content}
		if dir.Class != beneath.Memory {
			k.op.Flags = aio.NoWait
		}
		k.step = readInline
		l.lookups.inline++
		l.submit(&k.op)
	}
}

// keepOpen delivers a large file, or parks the look-up until one more may be open.
func (k *lookup) keepOpen(fd int, class beneath.Class, device *beneath.Device) {
	l, ls := k.loop, &k.loop.lookups
	mayAdd := k.resumed || ls.parked.Len() == 0 && ls.resumed < l.files.room()
	k.file.descriptor = l.files.adopt(fd, k.file, class, device, mayAdd)
	if k.file.descriptor != nil || k.waiters.Len() == 0 {
		k.deliver(nil)
		return
	}
	k.step = parked
	ls.parked.Push(&k.link, k)
	k.releaseNext()
	for c := range k.waiters.All {
		c.forgetFiles() // Or those who wait could hold every descriptor between them.
	}
}

func (k *lookup) deliver(err error) {
	k.file.err = err
	k.unlist() // First, since a handler may ask for the name again.
	for k.waiters.Len() > 0 {
		k.waiters.Pop().opened(k.file)
	}
	k.end()
}

func (k *lookup) unlist() {
	if ls := &k.loop.lookups; ls.newest[k.hash] == k {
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
	ls := &k.loop.lookups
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

// lostWaiter stops work that nobody wants any more, so that the queue of a file
// system that hangs does not grow with every client that gives up.
func (k *lookup) lostWaiter() {
	switch {
	case k.waiters.Len() > 0:
	case k.step == parked:
		k.end()
	case k.step == searching:
		k.loop.engine.Cancel(&k.op)
	}
}
