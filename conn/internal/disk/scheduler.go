// Package disk decides who reads from which device next, and lends the memory
// to read into. One scheduler serves all loops, which touch it once a chunk. It
// does no I/O itself.
package disk

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/fifo"
)

// depth is how many reads a device has in flight.
const depth = 4

// A Waker is told that its request has been granted. It must not block.
type Waker interface{ Wake() }

// A Request is a place in a device's queue, then leave to read into a buffer, and
// last the loan of that buffer.
type Request struct {
	Device uint64
	Size   int // At most MaxRead.
	Waker  Waker

	link    fifo.Link[*Request]
	device  *device
	unit    int
	reading bool
	granted atomic.Bool
}

type device struct {
	link    fifo.Link[*device]
	waiting fifo.Queue[*Request]
	reading int
}

type Scheduler struct {
	starved atomic.Bool

	mu      sync.Mutex
	pool    pool
	devices map[uint64]*device
	ready   fifo.Queue[*device] // Those with a request waiting, and room for it.
}

// New makes a scheduler with a pool of size bytes, a multiple of MaxRead.
func New(size int64) (*Scheduler, error) {
	pool, err := newPool(size)
	return &Scheduler{pool: pool, devices: map[uint64]*device{}}, err
}

// Memory returns the whole pool.
func (s *Scheduler) Memory() []byte { return s.pool.memory }

// Close unmaps the pool. No read into it may be in flight.
func (s *Scheduler) Close() { _ = unix.Munmap(s.pool.mapping) }

// Ask queues r. Whatever happens next, Release must follow.
func (s *Scheduler) Ask(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.device = s.devices[r.Device]; r.device == nil {
		r.device = new(device)
		s.devices[r.Device] = r.device
	}
	r.device.waiting.Push(&r.link, r)
	s.grant(r.device)
}

// Buffer returns the memory lent to r, or nil while r waits.
func (s *Scheduler) Buffer(r *Request) []byte {
	if !r.granted.Load() {
		return nil
	}
	return s.pool.memory[r.unit*Unit:][:r.Size]
}

// ReadDone lets the device's next read start. The buffer stays with r.
func (s *Scheduler) ReadDone(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.stopReading()
	s.grant(r.device)
}

// Release withdraws r, or takes back what it was given.
func (s *Scheduler) Release(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.device == nil {
		return // It was never asked.
	}
	r.link.Leave()
	r.stopReading()
	if r.granted.Swap(false) {
		s.pool.give(r.unit, r.Size)
	}
	s.grant(r.device)
}

// Starved reports whether a device stands idle for want of a buffer.
func (s *Scheduler) Starved() bool { return s.starved.Load() }

func (r *Request) stopReading() {
	if r.reading {
		r.reading = false
		r.device.reading--
	}
}

// grant starts every read that can start, after a change to one device.
func (s *Scheduler) grant(changed *device) {
	s.enlist(changed)
	for s.ready.Len() > 0 {
		d := s.ready.First()
		r := d.waiting.First()
		unit, ok := s.pool.take(r.Size)
		if !ok {
			break
		}
		r.link.Leave()
		r.unit, r.reading = unit, true
		r.granted.Store(true)
		r.Waker.Wake()
		d.reading++
		d.link.Leave()
		s.enlist(d)
	}
	s.starved.Store(s.ready.Len() > 0)
}

func (s *Scheduler) enlist(d *device) {
	if d.waiting.Len() == 0 || d.reading >= depth {
		d.link.Leave()
	} else if !d.link.Queued() {
		s.ready.Push(&d.link, d)
	}
}
