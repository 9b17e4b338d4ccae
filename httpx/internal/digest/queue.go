package digest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"

	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
)

const (
	// maxWaiting limits each queue. A file that does not fit is queued again at its next request.
	maxWaiting = 10_000

	// Files up to this size have their own queue, so that they do not wait behind a disk image.
	smallFile = 64 << 20
)

// ErrChanged says that the name no longer leads to the version that was wanted.
var ErrChanged = errors.New("the file is changing")

// Digests computes and stores the digests of files. Any goroutine may use it.
type Digests struct {
	store
	busy    func(device uint64) bool
	stopped context.Context
	stop    context.CancelFunc

	queueing sync.Mutex
	jobs     map[Version]*job
	queues   map[queueID]*queue
}

type queueID struct {
	device uint64
	small  bool
}

// A queue has a goroutine for as long as it exists.
type queue struct{ awaited, rest fifo.Queue[*job] }

type job struct {
	Version
	root *files.Root
	name string
	link fifo.Link[*job]
	done chan struct{}
	sum  Sum
	err  error
}

// New loads the digests in file, which may be nil. busy reports whether downloads are using a device.
func New(file *os.File, busy func(device uint64) bool, log *slog.Logger) (*Digests, error) {
	d := &Digests{
		store: store{log: log, generation: generation, newer: map[Version]Sum{}, file: file},
		busy:  busy, jobs: map[Version]*job{}, queues: map[queueID]*queue{},
	}
	d.stopped, d.stop = context.WithCancel(context.Background())
	if file == nil {
		return d, nil
	}
	return d, d.load()
}

// Close stops the computation of digests. It does not wait for a read in progress, which may never
// end.
func (d *Digests) Close() { d.stop() }

// Want returns a digest if it is known, and otherwise queues the file so that a later call finds it.
func (d *Digests) Want(v Version, root *files.Root, name []byte) (sum Sum, known bool) {
	sum, known = d.Find(v)
	if !known {
		d.enqueue(v, root, name, false)
	}
	return sum, known
}

// Await waits for a file's digest. It queues the file ahead of those that nobody waits for. The
// computation continues if ctx ends.
func (d *Digests) Await(ctx context.Context, v Version, root *files.Root, name []byte) (Sum, error) {
	if sum, known := d.Find(v); known {
		return sum, nil
	}
	j := d.enqueue(v, root, name, true)
	if j == nil {
		return Sum{}, context.DeadlineExceeded
	}
	select {
	case <-j.done:
		return j.sum, j.err
	case <-ctx.Done():
		return Sum{}, ctx.Err()
	}
}

func (d *Digests) enqueue(v Version, root *files.Root, name []byte, awaited bool) *job {
	d.queueing.Lock()
	defer d.queueing.Unlock()
	id := queueID{v.Device, v.Size <= smallFile}
	q := d.queues[id]
	if q == nil {
		q = new(queue)
		d.queues[id] = q
		go d.work(id, q)
	}
	list, j := &q.rest, d.jobs[v]
	if awaited {
		list = &q.awaited
	}
	switch {
	case list.Len() >= maxWaiting:
	case j == nil:
		j = &job{Version: v, root: root, name: string(name), done: make(chan struct{})}
		d.jobs[v] = j
		list.Push(&j.link, j)
	case awaited && j.link.Queued() && !list.Holds(&j.link):
		list.Push(&j.link, j)
	}
	return j
}

func (d *Digests) work(id queueID, q *queue) {
	for j := d.next(id, q, nil); j != nil; j = d.next(id, q, j) {
		var known bool
		j.sum, known = d.Find(j.Version)
		if known {
			continue
		}
		j.sum, j.err = d.compute(j)
		if j.err == nil {
			d.add(j.Version, j.sum)
		} else {
			d.log.Debug("cannot compute a digest", "file", j.name, "error", j.err)
		}
	}
}

func (d *Digests) next(id queueID, q *queue, finished *job) *job {
	d.queueing.Lock()
	defer d.queueing.Unlock()
	if finished != nil {
		delete(d.jobs, finished.Version)
		close(finished.done)
	}
	switch {
	case q.awaited.Len() > 0:
		return q.awaited.Pop()
	case q.rest.Len() > 0:
		return q.rest.Pop()
	}
	delete(d.queues, id)
	return nil
}
