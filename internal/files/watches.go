package files

import (
	"bytes"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// maxBatch is how many names one batch adds, and how many watches it removes.
	maxBatch = 256

	// batchInterval lets names gather, since each batch costs a trip to the lane.
	batchInterval = 5 * time.Millisecond
)

// watches tells whether anything on a name's path has changed. Watches are added and removed in
// a lane, one batch at a time, since adding one can block.
type watches struct {
	cache       *cache
	watcher     aio.Watcher // Nil until it is first needed.
	unavailable bool
	onChange    func(aio.WatchID) // It is w.changed, bound once so that draining allocates nothing.

	byID    map[aio.WatchID]*watch
	unused  fifo.Queue[*watch]
	waiting fifo.Queue[*entry]

	// byFolder has a watched name for each folder. The other names there share its folders' watches.
	byFolder map[uint64]*pathWatch

	changes    uint64 // It numbers the notices.
	allChanged uint64 // The number of the last notice that concerned everything.
	drainedIn  uint64 // The intake after which the notices were last read.

	lane      *aio.Lane
	op        aio.Op
	batch     *batch // Nil unless one is in flight.
	nextBatch time.Duration
}

// A watch is one watched inode.
type watch struct {
	id      aio.WatchID
	users   int
	changed uint64 // The number of its last notice.
	link    fifo.Link[*watch]
}

// A pathWatch is the watches of one name: the root's, each folder's and the file's own.
type pathWatch struct {
	root  *Root
	name  []byte
	state watchState

	path      []*watch
	watchedIn uint64 // The intake in which the watches were known to be in place.
	checked   uint64 // No notice up to this number concerns the path.
}

func (p *pathWatch) folder() []byte { return p.name[:bytes.LastIndexByte(p.name, '/')+1] }

type watchState uint8

const (
	awaitingWatches watchState = iota
	watched
	unwatchable
)

// A batch is the work of one operation in the lane.
type batch struct {
	remove  []aio.WatchID
	entries []*entry

	// These have an element for each entry.
	hasFolders []bool
	added      [][]aio.WatchID
	failed     []bool

	began            uint64 // The number of the last notice before it.
	hasUnknownNotice bool   // A notice has come for a watch that the loop did not know, which may be one of the batch's.
}

// limit returns how many watches the loop may have. It is zero if changes cannot be seen.
func (w *watches) limit() int {
	l := w.cache.table.loop
	if w.watcher == nil && !w.unavailable {
		w.watcher, w.onChange, w.lane = l.Engine.Watcher(), w.changed, aio.NewLane(1)
		w.unavailable = w.watcher == nil
	}
	if w.unavailable {
		return 0
	}
	return l.Share(w.watcher.Limit())
}

// drain reads the notices once in each intake. Reading them once after a request has arrived is not
// enough, since a handler that runs before the look-up may change the file.
func (w *watches) drain() {
	intake := w.cache.table.loop.Intake
	if w.drainedIn == intake {
		return
	}
	w.drainedIn = intake
	if w.watcher.Drain(w.onChange) {
		w.changes++
		w.allChanged = w.changes
	}
}

func (w *watches) changed(id aio.WatchID) {
	w.changes++
	if known := w.byID[id]; known != nil {
		known.changed = w.changes
	} else if w.batch != nil {
		w.batch.hasUnknownNotice = true
	}
}

// unchanged reports whether none of the notices that have been read concerns p.
func (w *watches) unchanged(p *pathWatch) bool {
	if p.checked == w.changes {
		return true
	}
	if w.allChanged > p.checked {
		return false
	}
	for _, part := range p.path {
		if part.changed > p.checked {
			return false
		}
	}
	p.checked = w.changes
	return true
}

func (w *watches) folderKey(p *pathWatch) uint64 { return w.cache.table.hashOf(p.root, p.folder()) }

// shareFolders gives p the folders' watches of another name in its folder, and reports whether there is one.
func (w *watches) shareFolders(p *pathWatch) bool {
	other := w.byFolder[w.folderKey(p)]
	if other == nil || other.root != p.root || !bytes.Equal(other.folder(), p.folder()) || !w.unchanged(other) {
		return false
	}
	p.path = slices.Clone(other.path)[:len(other.path)-1]
	for _, part := range p.path {
		part.users++
	}
	return true
}

func (w *watches) release(p *pathWatch) {
	if key := w.folderKey(p); w.byFolder[key] == p {
		delete(w.byFolder, key)
	}
	for _, part := range p.path {
		w.drop(part)
	}
	p.path = nil
}

func (w *watches) drop(part *watch) {
	part.users--
	if part.users == 0 {
		w.unused.Push(&part.link, part)
	}
}

// startBatch is called at the end of each turn.
func (w *watches) startBatch() {
	now := w.cache.table.loop.Now
	if w.batch != nil || w.waiting.Len()+w.unused.Len() == 0 || w.cache.stopped || w.unused.Len() == 0 && now < w.nextBatch {
		return
	}
	w.nextBatch = now + batchInterval
	// Old notices must not count against the new watches.
	w.drain()
	b := &batch{began: w.changes}
	for w.unused.Len() > 0 && len(b.remove) < maxBatch {
		id := w.unused.Pop().id
		delete(w.byID, id)
		b.remove = append(b.remove, id)
	}
	for w.waiting.Len() > 0 && len(b.entries) < maxBatch {
		e := w.waiting.Pop()
		b.entries, b.hasFolders = append(b.entries, e), append(b.hasFolders, w.shareFolders(&e.pathWatch))
	}
	b.added, b.failed = make([][]aio.WatchID, len(b.entries)), make([]bool, len(b.entries))
	watcher := w.watcher
	w.batch, w.op = b, aio.Op{Owner: w, Kind: aio.Call, Func: func() { b.run(watcher) }, Lane: w.lane}
	w.cache.table.loop.Submit(&w.op)
}

// run is the only part that is not on the loop's thread.
func (b *batch) run(watcher aio.Watcher) {
	for _, id := range b.remove {
		watcher.Remove(id)
	}
	for i, e := range b.entries {
		var err error
		b.added[i], err = e.root.dir.Watch(watcher, string(e.name), b.hasFolders[i])
		b.failed[i] = err != nil
	}
}

func (w *watches) Complete(op *aio.Op) {
	b := w.batch
	w.batch = nil
	if op.Err != 0 {
		for _, id := range b.remove {
			w.drop(w.retain(id))
		}
	}
	for i, e := range b.entries {
		for _, id := range b.added[i] {
			e.path = append(e.path, w.retain(id))
		}
		e.state, e.checked, e.watchedIn = watched, b.began, w.cache.table.loop.Intake
		switch {
		case b.hasUnknownNotice || op.Err != 0:
			w.cache.remove(e)
			continue
		case b.failed[i]:
			e.state = unwatchable
			w.release(&e.pathWatch)
		default:
			w.byFolder[w.folderKey(&e.pathWatch)] = &e.pathWatch
		}
		w.cache.registered(e)
	}
}

func (w *watches) retain(id aio.WatchID) *watch {
	known := w.byID[id]
	if known == nil {
		known = &watch{id: id}
		w.byID[id] = known
	}
	known.users++
	known.link.Leave()
	return known
}
