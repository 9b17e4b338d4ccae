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

	handleQuery(p, h, wire.LiftBans, func(network netip.Prefix) int { return p.control.LiftBans(network) })
	handleQuery(p, h, wire.Disconnect, func(target control.Target) int { return p.control.Kick(target) })
	handleQuery(p, h, wire.StopAccepting, p.retire)
	handleQuery(p, h, wire.Reopen, p.reopen)
	handleQuery(p, h, wire.GetCounters, func(none) control.Counters { return p.control.Counters() })
	handleQuery(p, h, wire.GetLoad, p.load)
	handleQuery(p, h, wire.Describe, p.describe)
	handleQuery(p, h, wire.Drain, p.stop)

	handleCommand(p, h, wire.SetLimits, func(limits control.Limits) { p.control.SetLimits(p.completeLimits(limits)) })
	handleCommand(p, h, wire.SetBans, func(bans []control.Ban) { p.control.SetBans(bans) })
	handleCommand(p, h, wire.AddBan, func(ban control.Ban) { p.control.AddBan(ban) })
	handleCommand(p, h, wire.Adopt, func(usage []control.ClientUsage) { p.control.Adopt(usage) })
	handleCommand(p, h, wire.BeginAccepting, p.beginAccepting)
	return h
}

// handleQuery registers a call that waits for the server to start, and cannot fail.
func handleQuery[Q, A any](p *process, h link.Handlers, method link.Method[Q, A], f func(Q) A) {
	method.Handle(h, func(request Q) (A, error) {
		<-p.started
		return f(request), nil
	})
}

// handleCommand is handleQuery for a call that returns nothing.
func handleCommand[Q any](p *process, h link.Handlers, method link.Method[Q, none], f func(Q)) {
	handleQuery(p, h, method, func(request Q) none {
		f(request)
		return none{}
	})
}

func (p *process) beginAccepting(state wire.HandoverState) {
	p.control.SetBans(state.Bans)
	p.control.Adopt(state.Usage)
	p.control.Open()
	p.admin.Open()
	if p.service.ACME != nil {
		go p.runACME()
	}
}

// retire stops accepting, and returns the clients' usage for the next process.
func (p *process) retire(none) []control.ClientUsage {
	p.stopAccepting()
	p.admin.Retire()
	p.control.Retire()
	defer p.markReplaced()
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
	if p.acmeEnded.Load() {
		failures = append(failures, acmeEnded+"; restart the server")
	} else if p.service.ACME != nil && p.accepting.Err() == nil {
		p.retryACMEAfterReload()
	}
	for _, sink := range p.sinks {
		if err := sink.Reopen(); err != nil {
			p.log.Error("cannot reopen a log, so the old file stays in use", "error", err)
			failures = append(failures, err.Error())
		}
	}
	p.setCrashOutput()
	p.log.Debug("handled SIGHUP")
	return failures
}

func (p *process) load(none) (load wire.Load) {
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
	var certificates []status.Certificate
	if p.service.ACME != nil {
		certificates = p.service.ACME.Status()
	}
	text, _ := json.Marshal(status.Part{ // The value has no field that can fail to marshal.
		Version: cli.Version(), Engine: string(info.Engine), MaxConns: info.MaxConns, Snapshot: p.control.Snapshot(),
		Problems: p.places.Problems(), Certificates: certificates,
	})
	return text
}

func profile(request wire.ProfileRequest) ([]byte, error) {
	var out bytes.Buffer
	if request.Kind == "cpu" {
		if err := pprof.StartCPUProfile(&out); err != nil {
			return nil, err
		}
		time.Sleep(request.For)
		pprof.StopCPUProfile()
		return out.Bytes(), nil
	}
	named := pprof.Lookup(request.Kind)
	if named == nil {
		return nil, fmt.Errorf("there is no profile %q", request.Kind)
	}
	runtime.GC() // A heap profile shows the state at the last collection.
	err := named.WriteTo(&out, 0)
	return out.Bytes(), err
}
