package conn

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/private"
)

const (
	// maxBurst is the most accepts that a loop has in flight on one listener. While clients arrive
	// slowly it has one, which spreads them evenly over the loops. It has more only while clients
	// queue up because its turns are long.
	maxBurst = 16

	acceptPause     = 100 * time.Millisecond
	warningInterval = 10 * time.Second
)

// An acceptorSet accepts clients for a loop, on every listener, for as long as the loop has room for them.
type acceptorSet struct {
	loop        *socketLoop
	acceptors   []acceptor
	armed       int
	state       acceptState
	postponed   bool // No accept is submitted yet: see connapi.Listening.
	pause       loop.Timer
	nextWarning time.Duration // No failure is logged before this time.
}

type acceptState uint8

const (
	accepting         acceptState = iota
	cancellingAccepts             // The loop waits for its cancelled accepts to complete.
	acceptsStopped
)

// An acceptor is one loop's accepts on one listener.
type acceptor struct {
	listener     *Listener
	accepts      [maxBurst]accept
	armed, burst int
}

type accept struct {
	set      *acceptorSet
	acceptor *acceptor
	op       aio.Op
	peer     aio.Peer
	armed    bool
	turn     uint64 // The turn in which the accept was submitted.
}

// An acceptedSocket is a new connection that has no slot yet.
type acceptedSocket struct {
	fd       int32
	peer     netip.AddrPort
	listener *Listener
}

func (s *acceptorSet) init(l *socketLoop) error {
	s.loop = l
	s.acceptors = make([]acceptor, len(l.server.listeners))
	for i, listener := range l.server.listeners {
		fd := listener.fd
		if l.Index > 0 && l.server.config.Tuning.ReusePort {
			var err error
			fd, err = listener.addSibling()
			if err != nil {
				return err
			}
		}
		from := &s.acceptors[i]
		from.listener, from.burst = listener, 1
		s.postponed = s.postponed || private.Get(listener).Postponed
		for j := range from.accepts {
			a := &from.accepts[j]
			a.set, a.acceptor = s, from
			a.op = aio.Op{Owner: a, Kind: aio.Accept, Socket: aio.Socket{FD: int32(fd), Slot: int32(i)}, Peer: &a.peer}
		}
	}
	return nil
}

// acceptMore fills the loop's free slots with clients that are already accepted, and then submits accepts.
func (s *acceptorSet) acceptMore() {
	l := s.loop
	for l.slots.room() > 0 {
		client, ok := l.server.overflow.pop()
		if !ok {
			break
		}
		l.slots.take().begin(client)
	}
	if s.state == cancellingAccepts && s.armed == 0 {
		s.state = acceptsStopped
		if l.server.accepting.Add(-1) == 0 {
			l.server.closeListeners()
			close(l.server.acceptStopped)
		}
	}
	room := l.slots.room()
	if _, paused := s.pause.When(); paused || s.postponed || s.state != accepting || room == 0 {
		return
	}
	for i := range s.acceptors {
		from := &s.acceptors[i]
		for j := 0; from.armed == 0 || from.armed < from.burst && s.armed < room; j++ {
			if a := &from.accepts[j]; !a.armed {
				a.setArmed(true)
				l.Submit(&a.op)
			}
		}
	}
}

func (a *accept) setArmed(armed bool) {
	change := -1
	a.armed = armed
	if armed {
		change, a.turn = +1, a.set.loop.Turn
	}
	a.acceptor.armed += change
	a.set.armed += change
}

func (a *accept) Complete(op *aio.Op) {
	l, from := a.set.loop, a.acceptor
	a.setArmed(false)
	if op.Err == 0 && l.Crowded && l.Turn == a.turn+1 {
		from.burst = min(from.burst+1, maxBurst)
	} else {
		from.burst = 1
	}

	switch op.Err {
	case 0:
		client := acceptedSocket{fd: int32(op.N), peer: a.peer.AddrPort(), listener: from.listener}
		if l.slots.room() > 0 {
			l.slots.take().begin(client)
		} else {
			l.server.overflow.push(client)
			l.server.wakeLoops()
		}
	case unix.ECANCELED, unix.ECONNABORTED, unix.EINTR, unix.EAGAIN, unix.EPROTO:
	default: // The process is out of descriptors or memory. The client stays in the backlog.
		l.Timers.Set(&a.set.pause, l.Now+acceptPause)
		if l.Now >= a.set.nextWarning {
			a.set.nextWarning = l.Now + warningInterval
			l.server.log.Warn("cannot accept; will keep trying", "address", from.listener.addr, "error", op.Err)
		}
	}
}

// stop cancels the accepts in flight. No more are submitted afterwards.
func (s *acceptorSet) stop() {
	if s.state != accepting {
		return
	}
	s.state = cancellingAccepts
	for i := range s.acceptors {
		for j := range s.acceptors[i].accepts {
			if a := &s.acceptors[i].accepts[j]; a.armed {
				s.loop.Engine.Cancel(&a.op)
			}
		}
	}
}

// overflow holds clients that a loop accepted just after it filled up, which can
// happen once for each listener. The first loop with room takes them.
type overflow struct {
	length  atomic.Int32
	mu      sync.Mutex
	clients []acceptedSocket
}

func (o *overflow) push(client acceptedSocket) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.clients = append(o.clients, client)
	o.length.Add(1)
}

func (o *overflow) pop() (client acceptedSocket, ok bool) {
	if o.length.Load() == 0 {
		return client, false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	ok = len(o.clients) > 0
	if ok {
		client, o.clients = o.clients[0], o.clients[1:]
		o.length.Add(-1)
	}
	return client, ok
}
