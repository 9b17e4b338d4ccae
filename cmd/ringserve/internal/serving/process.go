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

// patience bounds a call to the supervisor, which may itself be waiting for a process.
const patience = 20 * time.Second

const olderProcessesPoll = 250 * time.Millisecond

// A Parser reads the command line. If config is not nil, it stands for the file's text.
type Parser func(config []byte) (*cli.Invocation, error)

type process struct {
	parse      Parser
	link       atomic.Pointer[link.Link]
	invocation *cli.Invocation
	service    *Service
	kept       []wire.Secret
	restarted  bool

	// The rest is set before started is closed.
	started       chan struct{}
	log           *slog.Logger
	backgroundLog *slog.Logger // The same log, without ever blocking.
	sinks         []*logs.Sink
	substituted   []*logs.Sink // Those whose files would not open at a restart.
	places        *places.Watcher
	certs         *certs.Store // Nil without TLS.
	server        Server
	control       control.Server
	admin         *admin.Server

	// successor is closed, by replaced, once another process is to know what happens here.
	successor chan struct{}
	replaced  func()

	// accepting ends when the process is retired or begins to drain.
	accepting     context.Context
	stopAccepting context.CancelFunc

	stopping atomic.Bool // The whole server is stopping, and not just this process.
	draining sync.Once
	cutOff   atomic.Int64
}

// Run returns when the process should exit.
func Run(parse Parser) error {
	// A terminal and pkill send these to the supervisor too, and it decides. They are
	// caught, not ignored, or child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGPIPE)
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	nameThreads()

	_ = syscall.Close(wire.ProgramFD)
	socket, err := link.Socket(os.NewFile(wire.LinkFD, "link"))
	if err != nil {
		return errors.New("a serving process can be started only by its supervisor")
	}
	p := &process{parse: parse, started: make(chan struct{}), successor: make(chan struct{})}
	p.replaced = sync.OnceFunc(func() { close(p.successor) })
	p.accepting, p.stopAccepting = context.WithCancel(context.Background())
	handlers, linked := p.handlers(), make(chan struct{})
	wire.Prepare.Handle(handlers, func(given wire.Circumstances) (wire.Plan, error) {
		<-linked
		return p.prepare(given)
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

// nameThreads replaces the name that the kernel made from the descriptor that was run.
func nameThreads() {
	names, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, name := range names {
		_ = os.WriteFile(name, []byte("ringserve"), 0)
	}
}

func (p *process) serve(terminate <-chan os.Signal) {
	for serving, successor, amended := true, p.successor, (<-chan struct{})(nil); serving; {
		select {
		case <-terminate:
			p.drain(p.service.Limits.DrainTimeout)
			_, _ = call(p, wire.Resign, link.None{})
			p.bequeath()
			p.replaced()
		case <-successor:
			successor, amended = nil, p.control.Amended()
		case <-amended:
			p.bequeath()
		case <-p.control.Done():
			serving = false
		}
	}
	select {
	case <-p.control.Amended():
		p.bequeath()
	default:
	}
	_ = p.server.Shutdown(context.Background()) // It has only its logs left to close.
	p.awaitOlderProcesses()
	p.admin.Close()
	_, _ = call(p, wire.Leave, wire.Farewell{Counters: p.control.Counters(), CutOff: int(p.cutOff.Load())})
}

// awaitOlderProcesses keeps the status page up for the whole of a drain. Replaced
// processes have closed their admin listeners, and may have the longest downloads.
func (p *process) awaitOlderProcesses() {
	for p.stopping.Load() && p.admin.Listening() {
		all, err := call(p, wire.Gather, link.None{})
		if err != nil || len(all.Processes) == 0 || all.Processes[0].PID == os.Getpid() {
			return
		}
		time.Sleep(olderProcessesPoll)
	}
}

func (p *process) bequeath() {
	if standings := p.control.HandOver(); len(standings) > 0 {
		_, _ = call(p, wire.Bequeath, standings)
	}
}

// drain returns how many downloads it waits for.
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
		go p.server.Shutdown(ctx) //nolint:errcheck // It only repeats that ctx ended.
	})
	return busy
}

func call[Q, A any](p *process, method link.Method[Q, A], question Q) (A, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return method.Call(ctx, p.link.Load(), question)
}

// The supervisor opens these files, since it may, and they can change under their names.

func (p *process) Log(path string) (*os.File, error) {
	return open(p, wire.OpenLog, wire.Path(path), path)
}
func (p *process) Syslog() (*os.File, error) { return open(p, wire.OpenSyslog, link.None{}, "syslog") }
func (p *process) Secret(path string) (*os.File, error) {
	return open(p, wire.OpenSecret, wire.Path(path), path)
}

// Keep leaves secrets with the supervisor, so that a restart does not depend on the files being whole.
func (p *process) Keep(secrets map[string][]byte) {
	var kept []wire.Secret
	for path, text := range secrets {
		kept = append(kept, wire.Secret{Path: wire.Path(path), Text: text})
	}
	_, _ = call(p, wire.Keep, kept)
}

func (p *process) Kept(path string) []byte {
	for _, secret := range p.kept {
		if secret.Path == wire.Path(path) {
			return secret.Text
		}
	}
	return nil
}

func open[Q any](p *process, method link.Method[Q, wire.File], question Q, name string) (*os.File, error) {
	answer, err := call(p, method, question)
	if err == nil && len(answer.FDs) == 0 {
		err = syscall.EMFILE // The kernel drops a descriptor that there is no room for.
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(answer.FDs[0]), name), nil
}
