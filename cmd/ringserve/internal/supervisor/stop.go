package supervisor

import (
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/plural"
)

// killTimeout is how long to wait for a killed process. One that is stuck in a file system may never
// exit.
const killTimeout = time.Second

// stop drains every process, including replaced ones. A second signal kills them.
func (s *supervisor) stop(signals <-chan os.Signal) {
	locked := make(chan struct{})
	go func() {
		s.changeMu.Lock() // It is never unlocked. Any change under way has been cancelled.
		close(locked)
	}()
	select {
	case <-locked:
	case <-signals: // The change is stuck in a file system.
		os.Exit(0)
	}
	notify(daemon.SdNotifyStopping)
	s.listeners.keep(s.listeners.withRole(wire.Admin)) // The status page stays up during the drain.
	processes, timeout := s.all(), s.plan.DrainTimeout

	announced := make(chan struct{})
	go func() {
		defer close(announced)
		if busy := sum(askEach(processes, wire.Drain, timeout)); busy > 0 {
			s.out.Printf("Stopping: waiting up to %v for %s. A second signal quits at once.", timeout, plural.Count(busy, "download"))
		} else {
			s.out.Printf("Stopping: no downloads remain. A second signal quits at once.")
		}
	}()
	gone := make(chan struct{})
	go func() {
		for _, p := range processes {
			select {
			case <-p.exitHandled:
			case <-p.exitOverdue:
			}
		}
		<-announced
		close(gone)
	}()

	select {
	case <-gone:
		s.mu.Lock()
		cutOff := s.cutOff
		s.mu.Unlock()
		if cutOff > 0 {
			s.out.Printf("Reached --drain-timeout: %s cut off.", plural.Count(cutOff, "download"))
		}
		return
	case <-signals:
		s.out.Printf("Quitting.")
	case <-time.After(timeout + callTimeout):
		s.out.Printf("Reached --drain-timeout: killing what has not stopped.")
	}
	for _, p := range processes {
		_ = p.command.Process.Kill()
	}
	select {
	case <-gone:
	case <-time.After(killTimeout):
	}
}
