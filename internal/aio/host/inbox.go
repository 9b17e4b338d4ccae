package host

import (
	"encoding/binary"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// An Inbox carries results and wake-ups from other threads to a loop. The engine
// watches FD, and calls [Results.Collect] each time that it is signalled.
type Inbox struct {
	FD    int // An eventfd.
	pipes pipes

	mu        sync.Mutex
	finished  []*aio.Op
	signalled bool // FD has been written to since the last collect, or is closed.
}

func NewInbox() (*Inbox, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("eventfd: %w", err)
	}
	return &Inbox{FD: fd}, nil
}

// Run performs op and hands it to the loop. It makes an Inbox an [aio.Runner].
func (b *Inbox) Run(op *aio.Op) {
	b.performTimed(op)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.finished = append(b.finished, op)
	b.signal()
}

func (b *Inbox) Wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.signal()
}

func (b *Inbox) signal() {
	if !b.signalled {
		b.signalled = true
		var one [8]byte
		binary.NativeEndian.PutUint64(one[:], 1)
		_, _ = unix.Write(b.FD, one[:]) // This fails only when 2^64 signals are unread.
	}
}

// collect appends the delivered operations to ops.
func (b *Inbox) collect(ops []*aio.Op) []*aio.Op {
	b.mu.Lock()
	defer b.mu.Unlock()
	ops = append(ops, b.finished...)
	b.finished, b.signalled = b.finished[:0], false
	return ops
}

// Close closes the eventfd. Run and Wake stay safe to call, since a worker may outlive the loop.
func (b *Inbox) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.signalled = true
	_ = unix.Close(b.FD)
	b.pipes.close()
}
