package conn

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/timers"
)

// abandonAfter is how long a loop that is cutting waits for its operations.
const abandonAfter = time.Second

// An expirer owns a timer.
type expirer interface{ expire() }

type timer = timers.Timer[expirer]

// A loop serves its share of the connections on one thread. Only mailbox and
// published are shared with other threads.
type loop struct {
	server  *Server
	index   int
	handler Handler
	engine  aio.Engine

	// Times on a loop are durations since the server's epoch. The clock is read once a turn.
	wall     time.Time
	now      time.Duration
	turn     uint64
	crowded  bool // This turn has many results.
	timers   timers.Wheel[expirer]
	inFlight int
	stage    stage
	abandon  timer

	slots      slots
	door       door
	unadmitted unadmitted
	lookups    lookups
	files      files
	buffers    buffers
	keptInput  int               // The memory that holds unconsumed input.
	bulk       fifo.Queue[*Conn] // Those with a span to send and room for it.
	streams    fifo.Spares[stream]
	chunks     fifo.Spares[chunk]
	members    fifo.Spares[membership]
	meters     fifo.Spares[meter]
	limits     control.Limits
	bans       banList
	pacer      pacer
	deepLeft   int // How many more connections may have a deep queue.
	busy       int // Connections, for Stats.
	chunksHeld int // Likewise.
	handshakes handshakes
	plaintext  [recordSize]byte
	work       work
	mailbox    mailbox
	published  struct{ conns, busy, files, buffers atomic.Int32 }
}

func newLoop(s *Server, index int, handler Handler) (*loop, error) {
	l := &loop{server: s, index: index, handler: handler, limits: s.config.Sharing.limits()}
	l.pacer.loop, l.handshakes.loop = l, l
	l.unadmitted.loop, l.unadmitted.timer.Value = l, &l.unadmitted
	l.slots.init(l)
	l.lookups.init(l)
	l.files.init(l)
	return l, l.door.init(l)
}

// open ties the loop to its thread for good: the thread ends with the goroutine,
// and takes the ring's workers with it.
func (l *loop) open(newEngine aio.Factory) error {
	runtime.LockOSThread()
	engine, err := newEngine(aio.Config{
		Loop: l.index, Loops: len(l.server.loops),
		Slots: len(l.slots.all), Listeners: len(l.server.listeners),
	})
	if err != nil {
		return err
	}
	l.engine = engine
	return nil
}

func (l *loop) close() {
	l.work.operations = map[string]uint64{}
	l.engine.Tally(l.work.operations)
	l.engine.Close()
}

// run is the whole life of a loop. A turn first takes in what has happened, and
// only then starts look-ups: so each one begins after every request that it serves.
func (l *loop) run() {
	l.wall = l.server.epoch
	for l.startWork(); !l.finished(); l.startWork() {
		results := l.engine.Wait(l.patience())
		l.wall = l.engine.Now()
		l.now = l.wall.Sub(l.server.epoch)
		l.turn++
		l.work.completions += uint64(len(results))
		l.crowded = len(results) >= 8

		for _, op := range results {
			l.inFlight--
			op.Owner.Complete(op)
		}
		l.deliverMail()
		for t := l.timers.Expired(l.now); t != nil; t = l.timers.Expired(l.now) {
			t.Value.expire()
		}
		l.followStage()
	}
	l.closeMail()
}

func (l *loop) startWork() {
	l.door.admit()
	l.unadmitted.evict()
	l.handshakes.admit()
	l.lookups.begin()
	l.sendBulk()
	l.limitReceives()
	l.publish()
}

// patience returns how long the loop may sleep.
func (l *loop) patience() time.Duration {
	if l.bulk.Len() > 0 {
		return 0
	}
	if next, ok := l.timers.Next(); ok {
		return max(next-l.now, 0)
	}
	return aio.Forever
}

func (l *loop) submit(op *aio.Op) {
	l.inFlight++
	l.engine.Submit(op)
}

func (l *loop) followStage() {
	next := stage(l.server.stage.Load())
	if next == l.stage {
		return
	}
	l.stage = next
	l.door.shut()
	for c := range l.slots.inUse {
		if next == cutting {
			c.reset()
		}
		c.notify()
	}
	if next == cutting {
		l.abandon.Value = l
		l.timers.Set(&l.abandon, l.now+abandonAfter)
	}
}

// expire need only end the turn, after which finished sees that time is up.
func (l *loop) expire() {}

func (l *loop) finished() bool {
	_, patient := l.abandon.When()
	return l.stage != serving && l.slots.open() == 0 && l.inFlight == 0 || l.stage == cutting && !patient
}

func (l *loop) publish() {
	update(&l.published.conns, l.slots.open())
	update(&l.published.busy, l.busy)
	update(&l.published.files, l.files.held)
	update(&l.published.buffers, l.buffers.lent+l.chunksHeld)
}

// update spares the bus a store, which is far dearer than a load.
func update(gauge *atomic.Int32, value int) {
	if gauge.Load() != int32(value) {
		gauge.Store(int32(value))
	}
}
