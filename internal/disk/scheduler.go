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

// A Request is a place in a device's queue, then leave to read into a buffer, and
// last the loan of that buffer.
type Request struct {
	Reader *Reader
	Offset int64
	Length int // The most that is wanted.
	Pace   Pace

	// Plan is set once Buffer is not nil.
	Plan

	link    fifo.Link[*Request]
	queue   *queue
	turn    *turn // While it waits.
	unit    int
	started time.Duration
	reading bool
	granted atomic.Bool
}

// Config sizes a scheduler.
type Config struct {
	Pool  int64 // A multiple of MaxRead.
	Depth int   // Reads in flight on a device. Zero adapts to it.
}

type Scheduler struct {
	config  Config
	starved atomic.Bool

	mu     sync.Mutex
	pool   pool
	queues map[queueID]*queue
	ready  [2]fifo.Queue[*queue] // Those with a request and room for it: express, then bulk.
	turns  fifo.Spares[turn]
	files  files
	cache  int64 // What all windows together may take of the page cache.
}

func New(config Config) (*Scheduler, error) {
	pool, err := newPool(config.Pool)
	return &Scheduler{config: config, pool: pool, queues: map[queueID]*queue{}, files: files{byID: map[FileID]*file{}}}, err
}

// Memory returns the whole pool.
func (s *Scheduler) Memory() []byte { return s.pool.memory }

// Close unmaps the pool. No read into it may be in flight.
func (s *Scheduler) Close() { _ = unix.Munmap(s.pool.mapping) }

// Ask queues r. Whatever happens next, Release must follow.
func (s *Scheduler) Ask(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := queueID{r.Reader.File.Device, r.Reader.express()}
	if r.queue = s.queues[id]; r.queue == nil {
		r.queue = &queue{queueID: id, byClient: map[client]*turn{}, depth: s.newDepth(id)}
		s.queues[id] = r.queue
	}
	r.queue.add(r, &s.turns)
	s.grant(r.queue, now)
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
	q.lastDone = now
	r.stopReading()
	s.grant(q, now)
}

// Release withdraws r, or takes back what it was given.
func (s *Scheduler) Release(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue.remove(r, &s.turns)
	r.stopReading()
	if r.granted.Swap(false) {
		s.pool.give(r.unit, r.Size)
	}
	s.grant(r.queue, now)
}

// Starved reports whether a device stands idle for want of a buffer.
func (s *Scheduler) Starved() bool { return s.starved.Load() }

// Moving reports whether r only awaits its turn: on a device that has finished a
// read since the given time, or has room for one.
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

// grant starts every read that can start, after a change to one queue.
func (s *Scheduler) grant(changed *queue, now time.Duration) {
	s.enlist(changed)
	for i := range s.ready {
		for s.ready[i].Len() > 0 && s.grantNext(s.ready[i].First(), now) {
		}
	}
	s.starved.Store(s.ready[0].Len()+s.ready[1].Len() > 0)
}

func (s *Scheduler) grantNext(q *queue, now time.Duration) bool {
	t := q.rotation.First()
	r := t.waiting.First()
	r.Plan = s.plan(r)
	unit, ok := s.pool.take(r.Size, !q.express)
	if !ok {
		return false
	}
	q.rotation.Push(&t.link, t)
	q.remove(r, &s.turns)
	q.reading++
	q.link.Leave()
	s.enlist(q)

	if r.Reader.note(r.Offset, r.Size); r.Reader.file.popular {
		r.Direct, r.Keep = false, true
	}
	r.unit, r.reading, r.started = unit, true, now
	r.granted.Store(true)
	r.Reader.Waker.Wake()
	return true
}

func (s *Scheduler) enlist(q *queue) {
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
