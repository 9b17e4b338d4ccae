package conn

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

// abandonAfter is how long a loop in the aborting stage waits for its operations to complete.
const abandonAfter = time.Second

// A socketLoop is a loop with its share of the connections. Other threads read only published.
type socketLoop struct {
	loop.Loop
	server   *Server
	handler  Handler
	loopUser connapi.LoopUser // The handler, if it implements LoopUser.

	files     *files.Table
	limiter   *fair.Limiter
	transfers *transfer.Manager

	vectored bool // The VectoredSend feature is on.

	stage   stage
	abandon loop.Timer

	slots          slots
	acceptors      acceptorSet
	unadmitted     unadmitted
	handshakes     handshakes
	keptInput      int // The size of all buffers that hold unconsumed input.
	deepQueuesLeft int // How many more connections may have a deep queue.
	plaintext      [tlswire.RecordSize]byte

	busy       int // The number of busy connections, for Stats.
	accepted   uint64
	multipath  uint64            // How many of the accepted clients spoke MPTCP.
	operations map[string]uint64 // The engine's counts, which are collected when it closes.
	published  struct{ conns, busy, files, buffers atomic.Int32 }
}

func newSocketLoop(s *Server, index int, handler Handler) (*socketLoop, error) {
	l := &socketLoop{server: s, handler: handler, vectored: s.io.Has(aio.VectoredSend)}
	l.Index, l.Count, l.Log = index, s.config.Loops, s.log
	l.files = files.NewTable(&l.Loop, files.Limits{Large: l.Share(s.budget.files), Lookups: s.budget.transient})
	l.limiter = fair.NewLimiter(&l.Loop, s.clients, &s.policy, s.config.Sharing.limits())
	l.transfers = transfer.NewManager(&l.Loop, l.files, l.limiter, transfer.Config{
		Way: bodyWays[s.config.Tuning.Body], ChunkSize: s.config.Tuning.ChunkSize, DontCache: s.io.Has(aio.DontCache), Disk: s.disk,
	})
	if user, ok := handler.(connapi.LoopUser); ok {
		l.loopUser = user
		user.Attach(l.transfers)
	}
	l.slots.init(l)
	return l, l.acceptors.init(l)
}

// open locks the loop to its thread and never unlocks it. The thread then exits with the goroutine,
// and the ring's kernel workers exit with the thread.
func (l *socketLoop) open(newEngine aio.Factory) error {
	runtime.LockOSThread()
	engine, err := newEngine(aio.Config{
		Loop: l.Index, Loops: l.Count, Slots: l.slots.capacity(), Listeners: len(l.server.listeners),
		Writes: l.loopUser != nil && l.loopUser.WritesFiles(),
	})
	if err != nil {
		return err
	}
	l.Engine = engine
	return nil
}

func (l *socketLoop) close() {
	l.operations = map[string]uint64{"accept mptcp": l.multipath}
	l.Engine.Tally(l.operations)
	l.Engine.Close()
}

// StartWork implements loop.Work.
func (l *socketLoop) StartWork() (more bool) {
	l.applyStage()
	l.acceptors.acceptMore()
	l.unadmitted.evict(l)
	l.handshakes.startWaiting(l)
	l.transfers.GiveTurns()
	l.files.StartLookups() // GiveTurns may have requested a look-up.
	l.limitReceives()
	l.publish()
	return l.transfers.AwaitsTurn()
}

func (l *socketLoop) applyStage() {
	next := stage(l.server.stage.Load())
	if next == l.stage {
		return
	}
	l.stage = next
	l.acceptors.stop()
	l.files.StopCaching()
	for c := range l.slots.inUse {
		if next == aborting {
			c.reset()
		}
		c.notify()
	}
	if next != aborting {
		return
	}
	if l.loopUser != nil {
		l.loopUser.Cut()
	}
	l.Timers.Set(&l.abandon, l.Now+abandonAfter)
}

// Finished implements loop.Work.
func (l *socketLoop) Finished() bool {
	if l.stage == serving {
		return false
	}
	_, waiting := l.abandon.When()
	idle := l.slots.open() == 0 && l.InFlight() == 0 && l.requestsWithoutSockets() == 0 && l.transfers.Receivers() == 0
	return idle || l.stage == aborting && !waiting
}

func (l *socketLoop) requestsWithoutSockets() int {
	if l.loopUser == nil {
		return 0
	}
	return l.loopUser.Requests()
}

func (l *socketLoop) openStreams() int {
	if handler, ok := l.handler.(streamCounter); ok {
		return handler.Streams()
	}
	return 0
}

func (l *socketLoop) publish() {
	requests := l.requestsWithoutSockets()
	update(&l.published.conns, l.slots.open()+requests)
	update(&l.published.busy, l.busy+l.openStreams()+requests)
	update(&l.published.files, l.files.Held())
	update(&l.published.buffers, l.Buffers.Lent()+l.transfers.Chunks())
}

// update stores only a change, since an atomic store costs far more than a load.
func update(gauge *atomic.Int32, value int) {
	if gauge.Load() != int32(value) {
		gauge.Store(int32(value))
	}
}
