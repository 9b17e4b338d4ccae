package disk

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/fifo"
)

// A Waker is told that its request has been granted. It must not block.
type Waker interface{ Wake() }

// A Request is one scheduled read. It waits in a device's queue, is then granted a buffer to read
// into, and holds that buffer until Release. Borrow and AskToWrite use it for the two steps of a write.
type Request struct {
	Reader *Reader
	Offset int64
	Length int // The most bytes that the caller wants.
	Pace   Pace

	// Plan is set once Buffer is not nil.
	Plan

	link        fifo.Link[*Request]
	writeLink   fifo.Link[*Request]
	queue       *queue
	clientQueue *clientQueue // It is set while the request waits.
	unit        int
	started     time.Duration
	reading     bool
	granted     atomic.Bool
}

// Config sizes a scheduler.
type Config struct {
	Pool  int64 // A multiple of MaxRead.
	Depth int   // How many reads a device has in flight. With zero it adapts to the device.
}

// A Scheduler serves all loops, and any goroutine may call it.
type Scheduler struct {
	config  Config
	starved atomic.Bool

	mu     sync.Mutex
	pool   pool
	queues map[queueID]*queue
	ready  [2]fifo.Queue[*queue] // Queues that could start a read: express first, then bulk.
	loans  *queue                // The writes that wait for a buffer.
	lent   int64                 // How much of the pool writes hold.
	spare  spareQueues
	files  files
	cache  int64 // How much of the page cache all windows together may use.
}

// New maps the pool, which Close unmaps.
func New(config Config) (*Scheduler, error) {
	pool, err := newPool(config.Pool)
	if err != nil {
		return nil, err
	}
	return &Scheduler{
		config: config, pool: pool, loans: newQueue(queueID{}),
		queues: map[queueID]*queue{}, files: files{byID: map[FileID]*file{}},
	}, nil
}

// Memory returns the whole pool.
func (s *Scheduler) Memory() []byte { return s.pool.memory }

// Close unmaps the pool. No read or write that uses it may be in flight.
func (s *Scheduler) Close() { _ = unix.Munmap(s.pool.mapping) }

// Ask queues r. The caller must call Release, whether or not r is granted.
func (s *Scheduler) Ask(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue = s.queue(queueID{r.Reader.File.Device, r.Reader.express()})
	r.queue.add(r, &s.spare)
	s.grant(r.queue, now)
}

func (s *Scheduler) queue(id queueID) *queue {
	q := s.queues[id]
	if q == nil {
		q = newQueue(id)
		q.depth = s.newDepth(id)
		s.queues[id] = q
	}
	return q
}

// Granted reports whether r's wait is over.
func (r *Request) Granted() bool { return r.granted.Load() }

func (r *Request) announce() {
	r.granted.Store(true)
	r.Reader.Waker.Wake()
}

// Buffer returns the memory lent to r, or nil while r waits.
func (s *Scheduler) Buffer(r *Request) []byte {
	if !r.granted.Load() {
		return nil
	}
	return s.pool.memory[r.unit*Unit:][:r.Size]
}

// ReadDone lets the device's next read start. The buffer stays with r.
func (s *Scheduler) ReadDone(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := r.queue
	q.depth.observe(now-r.started, q.rotation.Len() > 0)
	q.lastDone, q.lastTook = now, now-r.started
	q.probes.repay(1)
	r.stopReading()
	s.grant(q, now)
}

// Release removes r from its queue, or frees its buffer.
func (s *Scheduler) Release(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue.remove(r, &s.spare)
	r.stopReading()
	if r.granted.Swap(false) {
		s.pool.give(r.unit, r.Size)
	}
	s.grant(r.queue, now)
}

// Starved reports whether a device could start a read, or a write could borrow a buffer, but none is free.
func (s *Scheduler) Starved() bool { return s.starved.Load() }

// Moving reports whether r's device is making progress: it has finished a read since the given time,
// or has room for another.
func (s *Scheduler) Moving(r *Request, since time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.queue.lastDone > since || r.queue.link.Queued()
}

func (r *Request) stopReading() {
	if r.reading {
		r.reading = false
		r.queue.reading--
	}
}

// grant starts all that can start, after a change to one queue.
func (s *Scheduler) grant(changed *queue, now time.Duration) {
	s.updateReady(changed)
	s.grantAll(now)
}

func (s *Scheduler) grantAll(now time.Duration) {
	starved := s.grantLoans()
	for i := range s.ready {
		for s.ready[i].Len() > 0 && s.grantNext(s.ready[i].First(), now) {
		}
	}
	s.grantBlockedWrites()
	s.starved.Store(starved || s.ready[0].Len()+s.ready[1].Len() > 0)
}

func (s *Scheduler) grantNext(q *queue, now time.Duration) bool {
	r := q.first()
	if r.writeLink.Queued() {
		q.link.Leave()
		s.grantWrite(q, r)
		return true
	}
	r.Plan = s.plan(r, now)
	unit, ok := s.pool.take(r.Size, !q.express)
	if !ok {
		return false
	}
	r.clientQueue.endTurn()
	q.remove(r, &s.spare)
	q.reading++
	q.link.Leave()
	s.updateReady(q)

	r.Reader.recordRead(r.Offset, r.Size)
	if r.Reader.file.popular && !q.express {
		r.Direct, r.Keep = false, true
	}
	r.unit, r.reading, r.started = unit, true, now
	r.announce()
	return true
}

func (s *Scheduler) updateReady(q *queue) {
	ready := &s.ready[1]
	if q.express {
		ready = &s.ready[0]
	}
	if q.rotation.Len() == 0 || q.reading >= q.depth.limit() {
		q.link.Leave()
	} else if !q.link.Queued() {
		ready.Push(&q.link, q)
	}
}
