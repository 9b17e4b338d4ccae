package epoll

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// maxEvents bounds the length of a turn, and so how long a small request waits for the next.
	maxEvents = 256

	// arenaSize is the most bytes that one turn receives.
	arenaSize = 1 << 20
)

// An event's Fd field holds the slot. Its Pad field holds one of these tags, or else the socket's
// generation.
const (
	tagInbox    = -1
	tagListener = -2
)

type engine struct {
	host.Immediate
	host.RecvLimit
	aio.Yielder
	config   aio.Config
	level    bool
	busyPoll bool
	fd       int
	results  host.Results

	sockets   []socket
	listeners []listener
	readable  fifo.Queue[*socket] // These sockets are readable and have a Recv waiting.
	arena     []byte
	events    [maxEvents]unix.EpollEvent

	performed       [aio.Kinds]uint64
	waits, controls uint64
	messages        uint64 // Calls of sendmsg.
	message         host.Message
}

// New makes an engine.
func New(config aio.Config, tuning aio.Tuning) (aio.Engine, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll_create1: %w", err)
	}
	inbox, err := host.NewInbox()
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	e := &engine{
		config: config, level: tuning.LevelTriggered, busyPoll: tuning.IO.Has(aio.NAPI), fd: fd,
		results:   host.Results{Inbox: inbox},
		sockets:   make([]socket, config.Slots),
		listeners: make([]listener, config.Listeners),
		arena:     make([]byte, arenaSize),
	}
	// Each write to an eventfd triggers an edge, so the eventfd never needs to be read.
	if errno := e.control(unix.EPOLL_CTL_ADD, int32(inbox.FD), unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Pad: tagInbox}); errno != 0 {
		e.Close()
		return nil, fmt.Errorf("epoll_ctl: %w", errno)
	}
	if e.busyPoll {
		if err := host.SetBusyPoll(fd); err != nil {
			e.Close()
			return nil, fmt.Errorf("cannot use %v: %w", aio.NAPI, err)
		}
	}
	return e, nil
}

func (e *engine) Submit(op *aio.Op) {
	if op.Kind == aio.Write && !e.config.Writes {
		e.results.Finish(op, -int(unix.EACCES))
		return
	}
	if op.Lane != nil {
		e.results.Offload(op)
		return
	}
	switch op.Kind {
	case aio.Accept:
		e.accept(op)
	case aio.Recv:
		e.receive(op)
	case aio.Send:
		e.send(op)
	case aio.Writable:
		e.awaitRoom(op)
	case aio.Close:
		e.closeSocket(op)
	default:
		e.performed[op.Kind]++
		e.results.Perform(op)
	}
}

func (e *engine) Cancel(op *aio.Op) {
	switch {
	case op.Lane != nil:
		e.results.Recall(op)
	case op.Kind == aio.Accept:
		e.cancelAccept(op)
	case op.Kind == aio.Recv, op.Kind == aio.Send, op.Kind == aio.Writable:
		e.cancelOnSocket(op)
	}
}

func (e *engine) Wait(timeout time.Duration) []*aio.Op {
	e.YieldIfDue()
	e.watchListeners()
	milliseconds := -1
	if e.results.Any() || e.readable.Len() > 0 {
		milliseconds = 0
	} else if timeout >= 0 {
		milliseconds = int(min((timeout+time.Millisecond-1)/time.Millisecond, math.MaxInt32))
	}

	e.waits++
	events := e.events[:wait(e.fd, e.events[:], milliseconds)]
	if len(events) == maxEvents {
		e.acceptBacklog()
	}
	for _, event := range events {
		switch event.Pad {
		case tagInbox:
			e.results.Collect()
		case tagListener:
			e.acceptClients(&e.listeners[event.Fd], milliseconds != 0)
		default:
			// An event may be stale, since a forked child keeps a closed socket in the set until it
			// execs.
			if s := &e.sockets[event.Fd]; s.generation == event.Pad {
				e.ready(s, event.Events)
			}
		}
	}
	e.receiveAll()
	return e.results.Take()
}

func (e *engine) control(action int, fd int32, event unix.EpollEvent) unix.Errno {
	e.controls++
	return control(e.fd, action, fd, &event)
}

func (e *engine) Wake() { e.results.Inbox.Wake() }

func (e *engine) Register([]byte) int { return 0 }

func (e *engine) Tally(counts map[string]uint64) {
	for kind, n := range e.performed {
		counts[aio.Kind(kind).String()] += n
	}
	counts["epoll_wait"] += e.waits
	counts["epoll_ctl"] += e.controls
	counts["sendmsg"] += e.messages
	if e.busyPoll {
		counts["ioctl napi"]++
	}
	e.results.Tally(counts)
}

func (e *engine) Close() {
	e.results.Inbox.Close()
	e.CloseWatcher()
	_ = unix.Close(e.fd)
}
