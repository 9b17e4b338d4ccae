package conn

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// maxBurst is the most accepts that a loop has in flight on one listener. It
	// has one while clients trickle in, which spreads them evenly over the loops,
	// and more only while they queue up behind long turns.
	maxBurst = 16

	acceptPause     = 100 * time.Millisecond
	complaintPeriod = 10 * time.Second
)

// door is where a loop takes in clients, for as long as it has room for them.
type door struct {
	loop      *loop
	acceptors []acceptor
	armed     int
	state     doorState
	held      bool
	pause     timer
	complain  time.Duration // When a failure may next be logged.
}

type doorState uint8

const (
	doorOpen     doorState = iota
	doorShutting           // Its accepts are being cancelled.
	doorShut
)

type acceptor struct {
	listener     *Listener
	accepts      [maxBurst]accept
	armed, burst int
}

type accept struct {
	door     *door
	acceptor *acceptor
	op       aio.Op
	peer     aio.Peer
	armed    bool
	turn     uint64 // When it was armed.
}

// An arrival is an accepted socket that has no slot yet.
type arrival struct {
	fd       int32
	peer     netip.AddrPort
	listener *Listener
}

func (d *door) init(l *loop) error {
	d.loop, d.pause.Value = l, d
	d.acceptors = make([]acceptor, len(l.server.listeners))
	for i, listener := range l.server.listeners {
		fd := listener.fd
		if l.index > 0 && l.server.config.Tuning.ReusePort {
			var err error
			if fd, err = listener.addSibling(); err != nil {
				return err
			}
		}
		from := &d.acceptors[i]
		from.listener, from.burst, d.held = listener, 1, d.held || listener.held
		for j := range from.accepts {
			a := &from.accepts[j]
			a.door, a.acceptor = d, from
			a.op = aio.Op{Owner: a, Kind: aio.Accept, Socket: aio.Socket{FD: int32(fd), Slot: int32(i)}, Peer: &a.peer}
		}
	}
	return nil
}

// admit fills the loop's room: with clients already accepted, then with accepts.
func (d *door) admit() {
	l := d.loop
	for l.slots.room() > 0 {
		client, ok := l.server.overflow.pop()
		if !ok {
			break
		}
		l.slots.take().begin(client)
	}
	if d.state == doorShutting && d.armed == 0 {
		if d.state = doorShut; l.server.accepting.Add(-1) == 0 {
			l.server.closeListeners()
			close(l.server.deaf)
		}
	}
	room := l.slots.room()
	if _, paused := d.pause.When(); paused || d.held || d.state != doorOpen || room == 0 {
		return
	}
	for i := range d.acceptors {
		from := &d.acceptors[i]
		for j := 0; from.armed == 0 || from.armed < from.burst && d.armed < room; j++ {
			if a := &from.accepts[j]; !a.armed {
				a.setArmed(true)
				l.submit(&a.op)
			}
		}
	}
}

func (a *accept) setArmed(armed bool) {
	change := -1
	if a.armed = armed; armed {
		change, a.turn = +1, a.door.loop.turn
	}
	a.acceptor.armed += change
	a.door.armed += change
}

func (a *accept) Complete(op *aio.Op) {
	l, from := a.door.loop, a.acceptor
	a.setArmed(false)
	if op.Err == 0 && l.crowded && l.turn == a.turn+1 {
		from.burst = min(from.burst+1, maxBurst)
	} else {
		from.burst = 1
	}

	switch op.Err {
	case 0:
		client := arrival{fd: int32(op.N), peer: a.peer.AddrPort(), listener: from.listener}
		if l.slots.room() > 0 {
			l.slots.take().begin(client)
		} else {
			l.server.overflow.push(client)
			l.server.wakeLoops()
		}
	case unix.ECANCELED, unix.ECONNABORTED, unix.EINTR, unix.EAGAIN, unix.EPROTO:
	default: // Out of descriptors or memory. The client stays in the kernel's queue.
		l.timers.Set(&a.door.pause, l.now+acceptPause)
		if l.now >= a.door.complain {
			a.door.complain = l.now + complaintPeriod
			l.server.log.Warn("cannot accept; will keep trying", "address", from.listener.addr, "error", op.Err)
		}
	}
}

// expire ends the pause, which admit will notice.
func (d *door) expire() {}

func (d *door) shut() {
	if d.state != doorOpen {
		return
	}
	d.state = doorShutting
	for i := range d.acceptors {
		for j := range d.acceptors[i].accepts {
			if a := &d.acceptors[i].accepts[j]; a.armed {
				d.loop.engine.Cancel(&a.op)
			}
		}
	}
}

// overflow holds clients that a loop accepted just after it filled up, which can
// happen once for each listener. The first loop with room takes them.
type overflow struct {
	length  atomic.Int32
	mu      sync.Mutex
	clients []arrival
}

func (o *overflow) push(client arrival) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.clients = append(o.clients, client)
	o.length.Add(1)
}

func (o *overflow) pop() (client arrival, ok bool) {
	if o.length.Load() == 0 {
		return client, false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if ok = len(o.clients) > 0; ok {
		client, o.clients = o.clients[0], o.clients[1:]
		o.length.Add(-1)
	}
	return client, ok
}
