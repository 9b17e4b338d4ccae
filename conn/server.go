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

	"github.com/ringserve/ringserve/conn/internal/disk"
	"github.com/ringserve/ringserve/conn/internal/fair"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/asynclog"
	"github.com/ringserve/ringserve/internal/engines"
)

// A Server is a running set of loops. Any goroutine may call its methods.
type Server struct {
	config        Config
	budget        budget
	info          Info
	log           *slog.Logger
	flushLog      func()
	listeners     []*Listener
	loops         []*loop
	disk          *disk.Scheduler
	clients       *fair.Table
	handshakeLane *aio.Lane
	handshakeCPUs handshakeCPUs
	tlsConfigs    map[*tls.Config]*tls.Config // What is used in place of each listener's config.
	epoch         time.Time

	stage     atomic.Int32  // A stage.
	admitted  atomic.Int64  // Connections over all loops, less the surplus ones.
	accepting atomic.Int32  // Loops that still use the listeners.
	deaf      chan struct{} // Closed when none does.
	overflow  overflow
	done      chan struct{}
}

// A stage is how far a server is in shutting down.
type stage int32

const (
	serving  stage = iota
	retiring       // No new connections: another server takes them.
	draining       // Handlers finish what is under way, and close.
	cutting        // The rest are being closed.
)

// Stats is what a server holds. All is zero once every client has gone.
type Stats struct {
	Conns   int
	Busy    int // Connections that have output to send, or wait for a file.
	Files   int
	Buffers int
}

// Start serves the listeners until Shutdown. It calls newHandler once for each
// loop, one call at a time. If it fails, it closes the listeners.
func Start(config Config, newHandler func() Handler, listeners ...*Listener) (*Server, error) {
	s := &Server{listeners: listeners, deaf: make(chan struct{}), done: make(chan struct{})}
	if err := s.start(config, newHandler); err != nil {
		s.closeListeners()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(config Config, newHandler func() Handler) (err error) {
	if len(s.listeners) == 0 {
		return errors.New("conn: no listener to serve")
	}
	if s.config, err = config.withDefaults(); err != nil {
		return err
	}
	if s.budget, err = newBudget(s.config, len(s.listeners)); err != nil {
		return err
	}
	choice, err := engines.Choose(s.config.Tuning.request(s.config.Engine))
	if err != nil {
		return err
	}
	for index := range s.config.Loops {
		l, err := newLoop(s, index, newHandler())
		if err != nil {
			return err
		}
		s.loops = append(s.loops, l)
	}
	if s.disk, err = disk.New(disk.Config{Pool: s.config.BufferMemory, Depth: s.config.Tuning.DiskDepth}); err != nil {
		return err
	}
	s.tlsConfigs = map[*tls.Config]*tls.Config{}
	for _, listener := range s.listeners {
		if listener.tls != nil {
			s.tlsConfigs[listener.tls] = withBlockingCallbacks(listener.tls)
		}
	}
	s.clients = fair.NewTable(s.config.Sharing.limits())
	s.handshakeLane = aio.NewLane(math.MaxInt) // A connection has one step at a time, and a step holds no thread.
	s.handshakeCPUs = make(handshakeCPUs, (len(s.loops)+1)/2)
	s.accepting.Store(int32(len(s.loops)))
	s.log, s.flushLog = asynclog.New(s.config.Log)

	if err = s.launch(choice); err != nil && choice.StepDown != nil {
		err = s.launch(choice.StepDown(err))
	}
	if err != nil {
		s.release()
	}
	return err
}

// launch takes the loops through their start together. All rings exist before
// any registers memory, since on some kernels both count against one limit.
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
					s.epoch = l.engine.Now()
					s.shareMemory(l.engine.Memory())
				}
				pinned[i] = l.engine.Register(s.disk.Memory())
				registered.Done()
				registered.Wait()
				l.run()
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

func (s *Server) shareMemory(limit int64) {
	s.disk.SetMemory(limit)
	for i, l := range s.loops {
		l.deepLeft = share(int(limit/deepMemoryCut/deepQueue), i, len(s.loops))
	}
}

func (s *Server) describe(choice engines.Choice, pinned int) {
	s.info = Info{
		Engine: Engine(choice.Name), Fallback: choice.Fallback, RingFeatures: choice.Features.Names(),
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
		if l.inFlight > 0 {
			s.log.Warn("stopped without waiting for a file system that does not answer")
			return // It may yet write to the pool.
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

// Shutdown closes the listeners, tells every handler (see [Conn.Draining]), and
// waits for the connections to end. If ctx ends first, it cuts those that are left
// and returns ctx's error within about a second, even if a file system hangs.
func (s *Server) Shutdown(ctx context.Context) error {
	s.enter(draining)
	select {
	case <-s.done:
		return nil
	case <-ctx.Done():
		s.enter(cutting)
		<-s.done
		return ctx.Err()
	}
}

// enter never goes back to an earlier stage.
func (s *Server) enter(next stage) {
	for from := range next {
		s.stage.CompareAndSwap(int32(from), int32(next))
	}
	s.wakeLoops()
}

func (s *Server) wakeLoops() {
	for _, l := range s.loops {
		l.engine.Wake()
	}
}
