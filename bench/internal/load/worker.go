package load

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/bench/internal/stats"
)

const (
	// dialsPerTurn keeps a crowd from overflowing the server's backlog.
	dialsPerTurn = 64
	// idleWait is how soon, in milliseconds, an idle thread notices the end.
	idleWait   = 10
	timerEvent = -1
)

// A worker is one thread with its share of a group's clients.
type worker struct {
	Group
	run     *run
	index   int // The index of its group.
	targets []target
	clients []client
	pattern *os.File // The source of the bodies of an Upload.

	epoll, timer int
	alarms       alarms
	armed        time.Duration // When the timer expires, or zero.
	buf          []byte
	last         head // The previous head, which the next most often repeats.
	random       *rand.Rand
	samples      uint // How many pieces could have been checked so far.

	responses int64
	latency   stats.Histogram
	small     stats.Histogram
	errors    map[string]int64
	err       error
}

func newWorker(r *run, index int, targets []target, thread, threads int) (*worker, error) {
	w := &worker{
		Group: r.plan.Groups[index], run: r, index: index, targets: targets,
		buf: make([]byte, discardSize), errors: map[string]int64{},
		random: rand.New(rand.NewPCG(uint64(index), uint64(thread))), // Every server gets the same requests.
	}
	w.Depth = max(w.Depth, 1)
	for id := thread; id < w.Clients; id += threads {
		w.clients = append(w.clients, client{
			id: id, address: id, slot: int32(len(w.clients)), fd: -1, target: id * len(targets) / w.Clients,
		})
	}
	var err error
	if w.Upload {
		w.pattern, err = patternFile()
		if err != nil {
			return nil, err
		}
	}
	w.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll_create1: %w", err)
	}
	// A timerfd is used because epoll_wait's own timeout is in milliseconds.
	w.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err == nil {
		err = unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, w.timer, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: timerEvent})
	}
	if err != nil {
		w.close()
		return nil, fmt.Errorf("timerfd: %w", err)
	}
	return w, nil
}

func (w *worker) close() {
	for i := range w.clients {
		w.clients[i].abort()
	}
	unix.Close(w.timer)
	unix.Close(w.epoll)
}

func (w *worker) measuring() bool { return w.run.phase.Load() == measuring }

func (w *worker) loop() {
	runtime.LockOSThread()
	if w.Urgent {
		// Since Linux 6.12, a thread with a short time slice preempts others when it wakes. The thread
		// stays locked, so it ends with this goroutine.
		_ = unix.SchedSetAttr(0, &unix.SchedAttr{Runtime: 100_000, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	} else {
		defer runtime.UnlockOSThread()
	}
	for i := 0; i < len(w.clients) && w.run.plan.TLS != nil; i++ {
		if c := &w.clients[i]; w.dial(c) != nil {
			c.abort() // Its request dials again, and counts the error.
		}
	}
	events := make([]unix.EpollEvent, 256)
	for waiting := w.clients; w.run.phase.Load() != released; {
		for i := 0; i < dialsPerTurn && len(waiting) > 0; i++ {
			w.begin(&waiting[0])
			waiting = waiting[1:]
		}
		w.fireAlarms()
		timeout := idleWait
		if len(waiting) > 0 {
			timeout = 0
		}
		n, err := unix.EpollWait(w.epoll, events, timeout)
		if err != nil && err != unix.EINTR {
			w.err = fmt.Errorf("epoll_wait: %w", err)
			return
		}
		for _, e := range events[:max(n, 0)] {
			if e.Fd != timerEvent {
				w.ready(&w.clients[e.Fd], e.Events)
			}
		}
	}
}

// fireAlarms wakes the clients that are due, and sets the timer for the next.
func (w *worker) fireAlarms() {
	for len(w.alarms) > 0 {
		first, now := w.alarms[0], w.run.now()
		if first.alarm > now {
			if first.alarm != w.armed {
				w.armed = first.alarm
				w.err = unix.TimerfdSettime(w.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(first.alarm - now))}, nil)
			}
			return
		}
		heap.Pop(&w.alarms)
		first.alarm = 0
		w.wake(first)
	}
}

// setAlarm schedules a wake-up. It keeps an alarm that is already set, since waking a client is
// harmless at any time.
func (w *worker) setAlarm(c *client, at time.Duration) {
	if c.alarm == 0 {
		c.alarm = at
		heap.Push(&w.alarms, c)
	}
}

// alarms is a heap of the clients that wait for a time.
type alarms []*client

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].alarm < a[j].alarm }
func (a alarms) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *alarms) Push(c any)        { *a = append(*a, c.(*client)) }

func (a *alarms) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
