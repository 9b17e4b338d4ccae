package aio

import (
	"time"

	"golang.org/x/sys/unix"
)

// Forever, as the timeout of Wait, means no timeout.
const Forever time.Duration = -1

// MaxUnsent is how much untransmitted data a TCP socket may hold (TCP_NOTSENT_LOWAT). Without it, each
// stalled client pins megabytes of memory or of the page cache.
const MaxUnsent = 256 << 10

// An Engine performs the operations of one loop. Every method except Wake must be called on the locked
// thread that made the engine.
type Engine interface {
	// Submit starts op, by the next Wait at the latest.
	Submit(op *Op)

	// Cancel asks that op end early, with ECANCELED. An operation that waits for a peer or is queued
	// in a lane must end early; one that has reached a disk need not. Cancel does nothing to an
	// operation that has already ended.
	Cancel(op *Op)

	// Wait returns finished operations. If there are none it first sleeps until there are, until Wake,
	// or for timeout; it may also return early. The slice, and the bytes of each Recv in it, are valid
	// until the next Wait.
	Wait(timeout time.Duration) []*Op

	// Wake ends the current or next Wait. Any goroutine may call it, even after Close.
	Wake()

	// Register tells the engine of the pool that large reads and writes use, and returns
	// how much of it the engine will pin. Both work with any buffer. It is
	// called once, after every loop has made its engine.
	Register(pool []byte) int

	// RecvNow moves bytes that have arrived on s into buf, without waiting, and returns how many. It may
	// return zero at any time, and leaves the end of the stream for a Recv. s must have no Recv in flight.
	RecvNow(s Socket, buf []byte) int

	// LimitRecv sets the most that a Recv returns from now on, for those in flight too.
	// The rest stays for the socket's next Recv. Zero lifts the limit.
	LimitRecv(limit int)

	// Tally adds to counts how many requests of each kind the engine has made of the kernel.
	Tally(counts map[string]uint64)

	// Close releases the engine. Operations still in flight never return, and
	// their memory must not be reused.
	Close()

	Immediate
}

// Immediate holds the calls that never wait. It is part of the engine so that a simulator can
// implement them.
type Immediate interface {
	// Now returns the time, with a monotonic reading.
	Now() time.Time

	// Connect makes a socket that does not block, and starts to connect it. The socket becomes
	// writable when that has succeeded or failed, and ConnectError then says which.
	Connect(to unix.Sockaddr) (fd int32, err error)
	ConnectError(s Socket) error

	// CloseWrite ends the outgoing stream after the bytes already sent.
	CloseWrite(s Socket)

	// ResetOnClose makes closing s send a reset, and discard what the peer has not received.
	ResetOnClose(s Socket)

	// Cork makes a TCP socket send only full packets, until it is called with false.
	Cork(s Socket, on bool)

	// Push makes a corked socket send what it holds, and leaves it corked.
	Push(s Socket)

	// LimitUnsent replaces MaxUnsent for one TCP socket.
	LimitUnsent(s Socket, limit int)

	// Unacknowledged returns how many bytes that s accepted the peer has not acknowledged. For a Unix
	// socket it counts memory, so only changes and zero have meaning.
	Unacknowledged(s Socket) int

	// Broken reports whether s has been reset or has failed. A Recv does not report that once the
	// stream has ended.
	Broken(s Socket) bool

	// Unsent returns how many bytes that s accepted have not left the machine.
	Unsent(s Socket) int

	// Room estimates how many bytes s would accept now.
	Room(s Socket) int

	// Window estimates how many more bytes s would transmit without waiting for its peer. It is zero if that is not known.
	Window(s Socket) int

	// Memory returns how much memory the process may use, the page cache included.
	Memory() int64

	// Residency says whether a span of a local file is in the page cache.
	Residency(file int, offset int64, length int) Residency

	// Watcher returns the engine's watcher, which the first call makes. It is nil if the system refuses one.
	Watcher() Watcher
}

// Residency says whether a span of a file is in the page cache.
type Residency uint8

const (
	Unknown  Residency = iota // The kernel is too old to report it, or denies it to this user.
	Resident                  // Every page is cached.
	Absent                    // Some page is not.
)

// Config describes the loop that an engine is made for.
type Config struct {
	Loop, Loops int // This loop's index, and how many there are.
	Slots       int // Socket.Slot of a connection is below this.
	Listeners   int // Socket.Slot of a listener is below this.

	Writes bool // The engine may write to files.
}

// A Factory makes an engine, on the thread that will use it.
type Factory func(Config) (Engine, error)
