package serving

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/admin"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/certs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// callTimeout bounds a call to the supervisor, which may itself be waiting for a process.
const callTimeout = 20 * time.Second

const olderProcessesPoll = 250 * time.Millisecond

// A Parser reads the command line. If config is not nil, it is used instead of the configuration
// file's contents.
type Parser func(config []byte) (*cli.Invocation, error)

type process struct {
	parse      Parser
	link       atomic.Pointer[link.Link]
	invocation *cli.Invocation
	service    *Service
	kept       []wire.Secret
	restarted  bool

	// ownLimits is set if the supervisor is too old to pass on the limits on requests and repeats.
	ownLimits *control.Limits

	// The rest is set before started is closed.
	started       chan struct{}
	log           *slog.Logger
	backgroundLog *slog.Logger // It writes to the same log, and never blocks.
	sinks         []*logs.Sink
	substituted   []*logs.Sink // The sinks whose files could not be opened at a restart.
	places        *places.Watcher
	certs         *certs.Store // Nil without --tls-cert.
	server        Server
	control       control.Server
	admin         *admin.Server

	// markReplaced closes replaced. From then on, changes in client usage are forwarded to the
	// supervisor.
	replaced     chan struct{}
	markReplaced func()

	// accepting ends when the process is retired or begins to drain.
	accepting     context.Context
	stopAccepting context.CancelFunc

	acmeEnded atomic.Bool // The ACME process has ended while this process still accepts clients.

	stopping atomic.Bool // The whole server is stopping, and not just this process.
	draining sync.Once
	cutOff   atomic.Int64
}

// Run runs a serving process, and returns when the process should exit.
func Run(parse Parser) error {
	// A terminal and pkill send these signals to the supervisor too, which acts on them. They are
	// caught rather than ignored, because child processes would inherit ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGPIPE)
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	nameThreads()

	_ = syscall.Close(wire.ProgramFD)
	socket, err := link.Socket(os.NewFile(wire.LinkFD, "link"))
	if err != nil {
		return errors.New("a serving process can be started only by its supervisor")
	}
	p := &process{parse: parse, started: make(chan struct{}), replaced: make(chan struct{})}
	p.markReplaced = sync.OnceFunc(func() { close(p.replaced) })
	p.accepting, p.stopAccepting = context.WithCancel(context.Background())
	handlers, linked := p.handlers(), make(chan struct{})
	wire.Prepare.Handle(handlers, func(request wire.PrepareRequest) (wire.Plan, error) {
		<-linked
		return p.prepare(request)
	})
	supervisor := link.New(socket, handlers)
	p.link.Store(supervisor)
	close(linked)

	finished := make(chan struct{})
	go func() {
		<-p.started
		p.serve(terminate)
		close(finished)
	}()
	select {
	case <-finished:
		supervisor.AwaitAnswers(time.Second) // A call, such as a kick, may be what ended the last connection.
	case <-supervisor.Closed():
	}
	select {
	case <-p.started:
		for _, finish := range p.service.AtExit {
			finish()
		}
	default:
	}
	return nil
}

// nameThreads sets the name that ps shows. The kernel derived it from /proc/self/fd/N, so it is a
// number.
func nameThreads() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		_ = os.WriteFile(filepath.Join("/proc/self/task", thread.Name(), "comm"), []byte("ringserve"), 0)
	}
}

func (p *process) serve(terminate <-chan os.Signal) {
	replaced := p.replaced
	var usageChanged <-chan struct{} // It stays nil until the process is replaced.
	for serving := true; serving; {
		select {
		case <-terminate:
			p.drain(p.service.Limits.DrainTimeout)
			_, _ = call(p, wire.ReportStopping, link.None{})
			p.forwardUsage()
			p.markReplaced()
		case <-replaced:
			replaced, usageChanged = nil, p.control.UsageChanged()
		case <-usageChanged:
			p.forwardUsage()
		case <-p.control.Done():
			serving = false
		}
	}
	select {
	case <-p.control.UsageChanged():
		p.forwardUsage()
	default:
	}
	_ = p.server.Shutdown(context.Background()) // It has only its logs left to close.
	p.awaitOlderProcesses()
	p.admin.Close()
	_, _ = call(p, wire.ReportExit, wire.ExitReport{Counters: p.control.Counters(), CutOff: int(p.cutOff.Load())})
}

// awaitOlderProcesses keeps the status page up for the whole of a drain. Replaced
// processes have closed their admin listeners, and may have the longest downloads.
func (p *process) awaitOlderProcesses() {
	for p.stopping.Load() && p.admin.Listening() {
		all, err := call(p, wire.GetState, link.None{})
		if err != nil || len(all.Processes) == 0 || all.Processes[0].PID == os.Getpid() {
			return
		}
		time.Sleep(olderProcessesPoll)
	}
}

func (p *process) forwardUsage() {
	if usage := p.control.HandOver(); len(usage) > 0 {
		_, _ = call(p, wire.ForwardUsage, usage)
	}
}

// drain begins to shut the server down, and returns how many downloads it waits for.
func (p *process) drain(timeout time.Duration) int {
	busy := p.server.Stats().Busy
	p.draining.Do(func() {
		p.stopAccepting()
		p.admin.Draining()
		ctx, cut := context.WithCancel(context.Background())
		time.AfterFunc(timeout, func() {
			p.cutOff.Store(int64(p.server.Stats().Busy))
			cut()
		})
		go p.server.Shutdown(ctx) //nolint:errcheck // Its only error is that ctx ended.
	})
	return busy
}

func call[Q, A any](p *process, method link.Method[Q, A], request Q) (A, error) {
	return method.CallWithin(callTimeout, p.link.Load(), request)
}
