// Package lifecycle fits the process around a server: its threads, its signals and its end.
package lifecycle

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/console"
	"github.com/ringserve/ringserve/conn"
)

// Server is a started server.
type Server interface {
	Stats() conn.Stats
	Shutdown(context.Context) error
}

// Process receives the signals.
type Process struct {
	stop, hangUp chan os.Signal
}

// Prepare readies the process for a server with so many loops. Call it before
// clients can connect, so that no signal from then on has its default effect.
func Prepare(loops int) *Process {
	// A loop that comes back from the kernel must never wait for a P.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), loops+2))

	p := &Process{stop: make(chan os.Signal, 2), hangUp: make(chan os.Signal, 1)}
	signal.Notify(p.stop, syscall.SIGTERM, syscall.SIGINT)
	signal.Notify(p.hangUp, syscall.SIGHUP)
	// Go dies of a closed standard output unless SIGPIPE is asked for. Ignoring
	// it would also do, but child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return p
}

// OnHangUp calls reload for SIGHUP, on a goroutine of its own because it may block.
func (p *Process) OnHangUp(reload func()) {
	go func() {
		for range p.hangUp {
			reload()
		}
	}()
}

// Wait returns when the process should exit: after a signal and the drain that
// follows it, or at a second signal.
func (p *Process) Wait(server Server, drainTimeout time.Duration, out *console.Console) {
	<-p.stop
	if busy := server.Stats().Busy; busy > 0 {
		out.Say("Stopping: waiting up to %v for %s. A second signal quits at once.", drainTimeout, downloads(busy))
	} else {
		out.Say("Stopping: no downloads remain. A second signal quits at once.")
	}

	ctx, cut := context.WithCancel(context.Background())
	defer cut()
	done := make(chan error, 1)
	go func() { done <- server.Shutdown(ctx) }()
	deadline := time.After(drainTimeout)
	for {
		select {
		case <-deadline:
			if busy := server.Stats().Busy; busy > 0 {
				out.Say("Reached --drain-timeout: %s cut off.", downloads(busy))
			}
			cut()
		case <-done:
			return
		case <-p.stop:
			out.Say("Quitting.")
			return
		}
	}
}

func downloads(n int) string {
	if n == 1 {
		return "1 download"
	}
	return strconv.Itoa(n) + " downloads"
}
