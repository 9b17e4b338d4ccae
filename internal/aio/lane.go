package aio

import (
	"sync"

	"github.com/ringserve/ringserve/internal/fifo"
)

// A Lane is a thread pool that runs blocking operations in order of arrival, on a bounded number of
// threads. Each file system has its own lanes, shared by all loops, so one that hangs delays only its
// own work. The queue needs no bound of its own: it is linked through the operations, and their owners
// are limited in number.
type Lane struct {
	work func() // It is l.drain, bound once so that starting a worker allocates nothing.

	mu      sync.Mutex
	idle    int // How many more workers may start.
	waiting fifo.Queue[*Op]
}

// A Runner performs an operation on a lane's thread and hands back its result.
type Runner interface{ Run(op *Op) }

// NewLane returns a lane of at most width threads. It has none while it is idle.
func NewLane(width int) *Lane {
	l := &Lane{idle: width}
	l.work = l.drain
	return l
}

// Add queues op for runner.
func (l *Lane) Add(op *Op, runner Runner) {
	l.mu.Lock()
	defer l.mu.Unlock()
	op.runner = runner
	l.waiting.Push(&op.Link, op)
	if l.idle > 0 {
		l.idle--
		go l.work()
	}
}

// Withdraw takes op out of the queue. It returns false if op has already started.
func (l *Lane) Withdraw(op *Op) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	queued := op.Link.Queued()
	op.Link.Leave()
	return queued
}

func (l *Lane) drain() {
	var yielder Yielder
	l.mu.Lock()
	for l.waiting.Len() > 0 {
		op := l.waiting.Pop()
		l.mu.Unlock()
		op.runner.Run(op)
		yielder.YieldIfDue()
		l.mu.Lock()
	}
	l.idle++
	l.mu.Unlock()
}
