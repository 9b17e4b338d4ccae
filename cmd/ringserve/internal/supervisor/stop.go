package supervisor

import (
	"os"
	"strconv"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// killPatience is for a killed process to go. One that is stuck in a file system never will.
const killPatience = time.Second

// stop drains every process, replaced ones too, unless another signal comes.
func (s *supervisor) stop(signals <-chan os.Signal) {
	settled := make(chan struct{})
	go func() {
		s.changing.Lock() // For good. A change under way has been cancelled.
		close(settled)
	}()
	select {
	case <-settled:
	case <-signals: // The change is stuck in a file system.
		os.Exit(0)
	}
	notify(daemon.SdNotifyStopping)
	s.listeners.keep(s.listeners.withRole(wire.Admin)) // The status page lasts as long as the drain.
	processes, timeout := s.all(), s.plan.DrainTimeout

	announced := make(chan struct{})
	go func() {
		defer close(announced)
		if busy := sum(askEach(processes, wire.Drain, timeout)); busy > 0 {
			s.out.Say("Stopping: waiting up to %v for %s. A second signal quits at once.", timeout, downloads(busy))
		} else {
			s.out.Say("Stopping: no downloads remain. A second signal quits at once.")
		}
	}()
	gone := make(chan struct{})
	go func() {
		for _, p := range processes {
			select {
			case <-p.mourned:
			case <-p.finished:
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
			s.out.Say("Reached --drain-timeout: %s cut off.", downloads(cutOff))
		}
		return
	case <-signals:
		s.out.Say("Quitting.")
	case <-time.After(timeout + patience):
		s.out.Say("Reached --drain-timeout: killing what has not stopped.")
	}
	for _, p := range processes {
		_ = p.command.Process.Kill()
	}
	select {
	case <-gone:
	case <-time.After(killPatience):
	}
}

func downloads(n int) string {
	if n == 1 {
		return "1 download"
	}
	return strconv.Itoa(n) + " downloads"
}
