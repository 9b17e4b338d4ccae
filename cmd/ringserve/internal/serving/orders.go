package serving

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

type none = link.None

func (p *process) handlers() link.Handlers {
	h := link.Handlers{}
	wire.Start.Handle(h, p.start)
	wire.Profile.Handle(h, profile)
	wire.Ping.Handle(h, func(none) (none, error) { return none{}, nil })

	answer(p, h, wire.Pardon, func(network netip.Prefix) int { return p.control.Pardon(network) })
	answer(p, h, wire.Cut, func(target control.Target) int { return p.control.Kick(target) })
	answer(p, h, wire.Retire, p.retire)
	answer(p, h, wire.Reopen, p.reopen)
	answer(p, h, wire.Count, func(none) control.Counters { return p.control.Counters() })
	answer(p, h, wire.Weigh, p.weigh)
	answer(p, h, wire.Describe, p.describe)
	answer(p, h, wire.Drain, p.stop)

	obey(p, h, wire.SetLimits, func(limits control.Limits) { p.control.SetLimits(limits) })
	obey(p, h, wire.SetBans, func(bans []control.Ban) { p.control.SetBans(bans) })
	obey(p, h, wire.AddBan, func(ban control.Ban) { p.control.AddBan(ban) })
	obey(p, h, wire.Adopt, func(standings []control.Standing) { p.control.Adopt(standings) })
	obey(p, h, wire.Succeed, p.succeed)
	return h
}

// answer adds a call that needs the server, and cannot fail.
func answer[Q, A any](p *process, h link.Handlers, method link.Method[Q, A], f func(Q) A) {
	method.Handle(h, func(question Q) (A, error) {
		<-p.started
		return f(question), nil
	})
}

func obey[Q any](p *process, h link.Handlers, method link.Method[Q, none], f func(Q)) {
	answer(p, h, method, func(order Q) none {
		f(order)
		return none{}
	})
}

func (p *process) succeed(estate wire.Estate) {
	p.control.SetBans(estate.Bans)
	p.control.Adopt(estate.Standings)
	p.control.Open()
	p.admin.Open()
}

func (p *process) retire(none) []control.Standing {
	p.stopAccepting()
	p.admin.Retire()
	p.control.Retire()
	defer p.replaced()
	return p.control.HandOver()
}

func (p *process) stop(timeout time.Duration) int {
	p.stopping.Store(true)
	return p.drain(timeout)
}

func (p *process) reopen(none) (failures []string) {
	if p.certs != nil {
		failures = p.certs.Reload()
	}
	for _, sink := range p.sinks {
		if err := sink.Reopen(); err != nil {
			p.log.Error("cannot reopen a log, so the old file stays in use", "error", err)
			failures = append(failures, err.Error())
		}
	}
	p.directCrashes()
	p.log.Debug("handled SIGHUP")
	return failures
}

func (p *process) weigh(none) (load wire.Load) {
	clients := map[netip.Prefix]bool{}
	for _, t := range p.control.Snapshot().Transfers {
		if t.Client.IsValid() {
			clients[t.Client] = true
		} else {
			load.Clients++ // A connection on a Unix socket is a client of its own.
		}
		if t.NeedsSlot {
			load.Large++
		}
	}
	load.Clients += len(clients)
	return load
}

func (p *process) describe(none) json.RawMessage {
	info := p.service.Info
	text, _ := json.Marshal(status.Part{ // It holds nothing that can fail.
		Version: cli.Version(), Engine: string(info.Engine), MaxConns: info.MaxConns, Snapshot: p.control.Snapshot(),
		Problems: p.places.Problems(),
	})
	return text
}

func profile(request wire.Profiling) ([]byte, error) {
	var out bytes.Buffer
	if request.Kind == "cpu" {
		if err := pprof.StartCPUProfile(&out); err != nil {
			return nil, err
		}
		time.Sleep(request.For)
		pprof.StopCPUProfile()
		return out.Bytes(), nil
	}
	kept := pprof.Lookup(request.Kind)
	if kept == nil {
		return nil, fmt.Errorf("there is no profile %q", request.Kind)
	}
	runtime.GC() // A heap profile is as of the last collection.
	err := kept.WriteTo(&out, 0)
	return out.Bytes(), err
}
