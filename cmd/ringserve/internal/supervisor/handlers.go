package supervisor

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// handlersFor returns the calls that the supervisor answers for a serving process.
func (s *supervisor) handlersFor(p *process) link.Handlers {
	planned := func(list func(*wire.Plan) []wire.Path, open func(string) (*os.File, error)) func(wire.Path) (wire.File, error) {
		return func(path wire.Path) (wire.File, error) {
			s.mu.Lock()
			allowed := slices.Contains(list(&p.plan), path)
			s.mu.Unlock()
			if !allowed {
				return wire.File{}, errors.New("the configuration does not name it")
			}
			return attach(open(string(path)))
		}
	}
	handlers := link.Handlers{}
	wire.OpenLog.Handle(handlers, planned(func(plan *wire.Plan) []wire.Path { return plan.Logs }, ownFiles{}.Log))
	wire.OpenSecret.Handle(handlers, planned(func(plan *wire.Plan) []wire.Path { return plan.Secrets }, openSecret))
	wire.OpenSyslog.Handle(handlers, func(link.None) (wire.File, error) { return attach(ownFiles{}.Syslog()) })
	wire.GetState.Handle(handlers, s.state)
	wire.ForwardUsage.Handle(handlers, s.forwardUsage)
	wire.Inspect.Handle(handlers, func(indexes []int) ([]wire.Finding, error) { return s.inspect(p, indexes) })
	wire.Renew.Handle(handlers, func(reason string) (link.None, error) { return link.None{}, s.renew(p, reason) })
	wire.StoreSecrets.Handle(handlers, func(secrets []wire.Secret) (link.None, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.storedSecrets = secrets
		if p == s.current {
			s.storedSecrets = secrets
		}
		return link.None{}, nil
	})
	wire.ReportStopping.Handle(handlers, func(link.None) (link.None, error) {
		s.restartIfCurrent(p)
		return link.None{}, nil
	})
	wire.ReportExit.Handle(handlers, func(report wire.ExitReport) (link.None, error) {
		s.broadcastMu.Lock() // The process must not exit before its reply to StopAccepting has arrived.
		defer s.broadcastMu.Unlock()
		s.mu.Lock()
		defer s.mu.Unlock()
		if !p.reportedExit {
			time.AfterFunc(callTimeout, func() { close(p.exitOverdue) })
		}
		p.reportedExit = true
		maps.Copy(p.counters, report.Counters)
		s.cutOff += report.CutOff
		return link.None{}, nil
	})
	return handlers
}
