package conn

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/private"
)

// A Server is a running set of loops. Any goroutine may call its methods.
type Server struct {
	controlAccess

	config        Config
	budget        budget
	info          Info
	io            aio.Features // The features of aio.IO in use.
	log           *slog.Logger
	flushLog      func()
	listeners     []*Listener
	loops         []*socketLoop
	disk          *disk.Scheduler
	clients       *fair.Table
	policy        fair.Policy
	handshakeLane *aio.Lane
	tlsServers    map[*tls.Config]*tlswire.Server // The key is the listener's config.
	epoch         time.Time

	stage         atomic.Int32  // It holds a value of type stage.
	admitted      atomic.Int64  // Connections over all loops, not counting surplus ones.
	accepting     atomic.Int32  // How many loops still use the listeners.
	acceptStopped chan struct{} // It is closed when no loop uses them.
	overflow      overflow
	done          chan struct{}
}

type controlAccess = private.Value[control.Server]

// A stage is how far a server is in shutting down.
type stage int32

const (
	serving  stage = iota
	retiring       // Another server accepts the new connections.
	draining       // Handlers finish the work in progress, and close.
	aborting       // The remaining connections are being reset.
)

// Stats counts the resources that a server holds. Every field is zero once all clients have gone.
type Stats struct {
	Conns   int
	Busy    int // Connections that have output to send, or wait for a file. HTTP/2 counts each stream instead.
	Files   int
	Buffers int
}

// Start serves the listeners until Shutdown. It calls newHandler once for each
// loop, one call at a time. If it fails, it closes the listeners.
func Start(config Config, newHandler func() Handler, listeners ...*Listener) (*Server, error) {
	s := &Server{listeners: listeners, acceptStopped: make(chan struct{}), done: make(chan struct{})}
	private.Set[control.Server](s, controller{s})
	if err := s.start(config, newHandler); err != nil {
		s.closeListeners()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(config Config, newHandler func() Handler) (err error) {
	if config.KernelTLS {
		if err := refuseKernelTLS(s.listeners); err != nil {
			return err
		}
	}
	s.config, err = config.withDefaults()
	if err != nil {
		return err
	}
	choice, err := engines.Choose(s.config.Tuning.request(s.config.Engine))
	if err != nil {
		return err
	}
	s.io = choice.IO
	if choice.Required.Has(aio.MPTCP) {
		if err := requireMultipath(s.listeners); err != nil {
			return err
		}
	}
	s.disk, err = disk.New(disk.Config{Pool: s.config.BufferMemory, Depth: s.config.Tuning.DiskDepth})
	if err != nil {
		return err
	}
	s.clients, s.policy = fair.NewTable(s.config.Sharing.limits()), s.config.Sharing.policy()
	s.log, s.flushLog = asynclog.New(s.config.Log)
	s.prepareTLS()

	err = s.makeLoops(newHandler)
	if err == nil {
		err = s.launch(choice)
		if err != nil && choice.StepDown != nil {
			err = s.launch(choice.StepDown(err))
		}
	}
	if err != nil {
		s.release()
	}
	return err
}

func (s *Server) prepareTLS() {
	s.handshakeLane = aio.NewLane(math.MaxInt) // A connection runs one step at a time, and a step holds no thread.
	s.tlsServers = map[*tls.Config]*tlswire.Server{}
	cpus := make(tlswire.CPUs, (s.config.Loops+1)/2)
	for _, listener := range s.listeners {
		if listener.tls != nil {
			s.tlsServers[listener.tls] = tlswire.NewServer(listener.tls, cpus, s.log, s.config.KernelTLS)
		}
	}
}

func (s *Server) makeLoops(newHandler func() Handler) (err error) {
	for index := range s.config.Loops {
		handler := newHandler()
		if index == 0 {
			s.budget, err = newBudget(s.config, len(s.listeners), handler)
			if err != nil {
				return err
			}
		}
		l, err := newSocketLoop(s, index, handler)
		if err != nil {
			return err
		}
		if len(s.listeners) == 0 && l.loopUser == nil {
			return errors.New("conn: no listener to serve")
		}
		s.loops = append(s.loops, l)
	}
	s.accepting.Store(int32(len(s.loops)))
	return nil
}

// launch starts the loops in lockstep. All rings exist before any registers memory, since on some
// kernels both count against one limit.
func (s *Server) launch(choice engines.Choice) error {
	var made, registered, running sync.WaitGroup
	failures := make([]error, len(s.loops))
	pinned := make([]int, len(s.loops))
	made.Add(len(s.loops))
	registered.Add(len(s.loops))
	for i, l := range s.loops {
		running.Go(func() {
			failures[i] = l.open(choice.New)
			if failures[i] == nil {
				defer l.close()
			}
			made.Done()
			made.Wait()
			if cmp.Or(failures...) == nil {
				if i == 0 {
					s.epoch = l.Engine.Now()
					s.shareMemory(l.Engine.Memory())
				}
				pinned[i] = l.Engine.Register(s.disk.Memory())
				registered.Done()
				registered.Wait()
				l.Run(s.epoch, l)
			}
		})
	}
	made.Wait()
	if err := cmp.Or(failures...); err != nil {
		running.Wait()
		return err
	}
	registered.Wait()
	s.describe(choice, slices.Max(pinned))
	go func() {
		running.Wait()
		s.report()
		s.release()
	}()
	return nil
}

// The caches of small files take 1/fileCacheShare of memory together, and each at most maxFileCache.
const (
	fileCacheShare = 64
	maxFileCache   = 64 << 20
)

func (s *Server) shareMemory(limit int64) {
	s.disk.SetMemory(limit)
	for _, l := range s.loops {
		l.deepQueuesLeft = l.Share(int(limit / deepMemoryShare / deepQueue))
		l.files.SetCacheMemory(min(l.Share(int(limit/fileCacheShare)), maxFileCache))
	}
}

func (s *Server) describe(choice engines.Choice, pinned int) {
	s.info = Info{
		Engine: Engine(choice.Name), Fallback: choice.Fallback, RingFeatures: choice.Features.Names(), IOFeatures: choice.IO.Names(),
		Loops: s.config.Loops, MaxConns: s.budget.conns, MaxFiles: s.budget.files,
		BufferMemory: s.config.BufferMemory, RegisteredMemory: int64(pinned),
	}
	if pinned == 0 && choice.Features.Has(aio.FixedBuffers) {
		const why = "without registered buffers, for want of locked memory, which ulimit -l raises"
		s.info.Fallback = strings.TrimPrefix(s.info.Fallback+"; "+why, "; ")
	}
}

func (s *Server) release() {
	defer close(s.done)
	defer s.flushLog()
	for _, l := range s.loops {
		if l.InFlight() > 0 {
			s.log.Warn("stopped without waiting for a file system that does not answer")
			return // The kernel may still write to the pool, so the pool stays mapped.
		}
	}
	s.disk.Close()
}

func (s *Server) closeListeners() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}

// Info returns the settings in force.
func (s *Server) Info() Info { return s.info }

// Stats returns what the loops held at the end of their latest turns.
func (s *Server) Stats() (total Stats) {
	for _, l := range s.loops {
		total.Conns += int(l.published.conns.Load())
		total.Busy += int(l.published.busy.Load())
		total.Files += int(l.published.files.Load())
		total.Buffers += int(l.published.buffers.Load())
	}
	return total
}

// Shutdown closes the listeners, tells every handler (see [Conn.Draining]), and waits for the
// connections to end. If ctx ends first, it resets those that are left and returns ctx's error within
// about a second, even if a file system hangs.
func (s *Server) Shutdown(ctx context.Context) error {
	s.enter(draining)
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
		s.enter(aborting)
		<-s.done
		return ctx.Err()
	}
}

// enter moves the server to the given stage, unless it is already in a later one.
func (s *Server) enter(next stage) {
	for from := range next {
		s.stage.CompareAndSwap(int32(from), int32(next))
	}
	s.wakeLoops()
}

func (s *Server) wakeLoops() {
	for _, l := range s.loops {
		l.Engine.Wake()
	}
}
