package accesslog

import "sync/atomic"

// queueSize holds 50 ms of 140-byte records at 150,000 a second, which is five times the writer's
// batchDelay. It is a power of two.
const queueSize = 1 << 20

// A Queue carries the entries of one loop to the writer. Only one goroutine at
// a time may call Add.
type Queue struct {
	log *Log
	// A record that starts near the end runs on into the spare room instead of
	// wrapping, so every record is in one piece.
	ring *[queueSize + maxRecord]byte

	head  atomic.Uint64 // The total bytes added.
	added atomic.Uint64 // The total records added.
	_     [64]byte      // Keeps the loop and the writer on different cache lines.
	tail  atomic.Uint64 // The total bytes taken.
}

// NewQueue returns a queue, of about 1 MiB, that lasts as long as the log.
func (l *Log) NewQueue() *Queue {
	q := &Queue{log: l, ring: new([queueSize + maxRecord]byte)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queues = append(l.queues, q)
	return q
}

// Add queues a line, or drops it if the queue is full. It neither blocks nor
// allocates, and keeps no reference to e or its request.
func (q *Queue) Add(e *Entry) {
	head := q.head.Load()
	if queueSize-(head-q.tail.Load()) < maxRecord {
		q.log.drop(1)
		return
	}
	start := head % queueSize
	size := len(appendRecord(q.ring[start:start], e))
	q.added.Add(1)
	q.head.Store(head + uint64(size))
	q.log.wakeWriter.signal()
}
