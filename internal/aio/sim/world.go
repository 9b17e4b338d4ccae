package sim

import (
	"container/heap"
	"fmt"
	"hash"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
)

// A run that exceeds these limits is taken to be endless.
const (
	maxSteps = 20_000_000
	maxTime  = 100 * time.Hour
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// Faults holds the chance of each kind of fault, from 0 to 1, and the longest random delay.
type Faults struct {
	Short      float64 // A read or write moves less than it could.
	LostCancel float64 // A cancel arrives after the operation has run.
	Reset      float64 // The network breaks a connection.
	NoFiles    float64 // An accept or open gives EMFILE.
	DiskError  float64
	Shrink     float64 // A file is cut short while it is being sent.
	Evict      float64 // A file leaves the page cache, or enters it.
	Jitter     time.Duration
}

// DrawFaults leaves out each kind of fault half the time: a run with all of them
// seldom gets far enough to be interesting.
func DrawFaults(r *rand.Rand) Faults {
	upTo := func(most float64) float64 { return float64(r.IntN(2)) * r.Float64() * most }
	return Faults{
		Short: upTo(0.8), LostCancel: upTo(1), Reset: upTo(0.01), NoFiles: upTo(0.1),
		DiskError: upTo(0.02), Shrink: upTo(0.02), Evict: upTo(0.3),
		Jitter: time.Duration(upTo(float64(3 * time.Millisecond))),
	}
}

// A World is one run. Set its fields before a server starts. After that, use it
// only in functions given to After or to a Client, which run while no loop does.
type World struct {
	Rand   *rand.Rand
	Faults Faults
	Disk   Disk

	// Idle is called when nothing is left to happen. It may use After or Outside.
	Idle func()

	seed uint64

	mu         sync.Mutex
	changed    sync.Cond
	wakes      chan struct{} // It holds a value after any engine's Wake.
	engines    []*engine
	now        time.Duration
	events     events
	steps      int
	trace      hash.Hash64
	violations []string

	network
	storage
}

func New(seed uint64) *World {
	w := &World{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, trace: fnv.New64a(), wakes: make(chan struct{}, 1)}
	w.changed.L = &w.mu
	w.sockets, w.files = map[int32]*Client{}, map[uint64]*file{}
	return w
}

// Now returns the time since the run began.
func (w *World) Now() time.Duration { return w.now }

// After runs do when d has passed.
func (w *World) After(d time.Duration, do func()) {
	w.steps++
	heap.Push(&w.events, event{w.now + d, w.steps, do})
}

// Outside runs do on a new goroutine, and pauses the simulation until every loop
// has been woken. It is for a call that wakes them all, such as a shutdown.
func (w *World) Outside(do func()) {
	for _, e := range w.engines {
		e.woken.Store(false)
	}
	go do()
	for _, e := range w.engines {
		for !e.closed && !e.woken.Load() {
			<-w.wakes
		}
	}
}

// Violations returns the violations so far, with any socket that is still open.
// Call it when the server has stopped.
func (w *World) Violations() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.sockets) > 0 {
		w.Fail("%d sockets were never closed", len(w.sockets))
	}
	return w.violations
}

// Fingerprint is a hash of every result and its time. A run that replays has the same one.
func (w *World) Fingerprint() uint64 { return w.trace.Sum64() }

// Fail records a violation. It also prints the first, since a panic often follows.
func (w *World) Fail(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf("at %v: ", w.now)+fmt.Sprintf(format, args...))
	if len(w.violations) == 1 {
		fmt.Fprintf(os.Stderr, "simulation with seed %d failed %s\n", w.seed, w.violations[0])
	}
}

func (w *World) chance(p float64) bool { return p > 0 && w.Rand.Float64() < p }

// shorten returns n, or sometimes less but at least 1.
func (w *World) shorten(n int) int {
	if n > 1 && w.chance(w.Faults.Short) {
		return 1 + w.Rand.IntN(n)
	}
	return n
}

func (w *World) jitter() time.Duration {
	if !w.chance(0.3) {
		return 0
	}
	return time.Duration(w.Rand.Int64N(int64(w.Faults.Jitter) + 1))
}

// NewEngine is an [aio.Factory].
func (w *World) NewEngine(config aio.Config) (aio.Engine, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.engines == nil {
		w.engines = make([]*engine, config.Loops)
	}
	e := &engine{world: w, writes: config.Writes, slots: make([]*Client, config.Slots), pending: map[*aio.Op]*pendingOp{}}
	w.engines[config.Loop] = e
	return e, nil
}

// schedule runs events until one loop has results, a wake-up or a timeout, and resumes
// that loop. It does nothing unless every loop is in Wait.
func (w *World) schedule() {
	var waiting []*engine
	for _, e := range w.engines {
		if e == nil || !e.closed && !e.waiting {
			return
		}
		if !e.closed {
			waiting = append(waiting, e)
		}
	}
	for _, e := range waiting {
		e.scheduleCommands()
	}
	for len(waiting) > 0 {
		for len(w.events) > 0 && w.events[0].at <= w.now {
			heap.Pop(&w.events).(event).do()
		}
		w.steps++
		if w.steps > maxSteps || w.now > maxTime {
			panic(fmt.Sprintf("simulation with seed %d does not end", w.seed))
		}
		next := never
		if len(w.events) > 0 {
			next = w.events[0].at
		}
		for i, first := 0, w.Rand.IntN(len(waiting)); i < len(waiting); i++ {
			e := waiting[(first+i)%len(waiting)]
			if len(e.finished) > 0 || e.until <= w.now || e.woken.Load() {
				e.waiting = false
				w.changed.Broadcast()
				return
			}
			next = min(next, e.until)
		}
		if next == never {
			w.Idle()
		} else {
			w.now = next
		}
	}
}

const never time.Duration = 1<<63 - 1

type event struct {
	at    time.Duration
	order int
	do    func()
}

type events []event

func (q events) Len() int      { return len(q) }
func (q events) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q events) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}
func (q *events) Push(e any) { *q = append(*q, e.(event)) }
func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
