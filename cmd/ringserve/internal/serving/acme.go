package serving

import (
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

const (
	acmeEnded = "the process that renews certificates has ended"

	// acmeRestartWait keeps an ACME process that always crashes from causing a stream of restarts and orders.
	acmeRestartWait = 15 * time.Minute

	reloadPoll = 100 * time.Millisecond
)

// runACME runs the ACME process for as long as this process accepts clients. The sandbox forbids
// starting another, so if it ends, this asks the supervisor for a new serving process.
func (p *process) runACME() {
	manager := p.service.ACME
	manager.Run(p.accepting, !p.restarted)
	wait := time.Second // The signal that ended it may be stopping the whole server.
	if p.restarted {
		wait = acmeRestartWait
	}
	for p.accepting.Err() == nil {
		manager.SetProblem(acmeEnded)
		p.acmeEnded.Store(true)
		select {
		case <-p.accepting.Done():
			return
		case <-time.After(wait):
		}
		_, err := wire.Renew.Call(p.accepting, p.link.Load(), acmeEnded)
		if err == nil || p.accepting.Err() != nil {
			return
		}
		p.backgroundLog.Error(acmeEnded+", and no new serving process has started; restart the server", "reason", cli.OneLine(err))
		wait = time.Minute
	}
}

// retryACMEAfterReload is called at the beginning of a reload, which may yet replace this process and
// cut an order short. The supervisor announces no end of a reload, but counts it.
func (p *process) retryACMEAfterReload() {
	finishedReloads := func() (uint64, error) {
		all, err := call(p, wire.GetState, link.None{})
		return all.Counters[wire.Reloads] + all.Counters[wire.Refusals], err
	}
	before, err := finishedReloads()
	go func() {
		for now := before; now == before && err == nil && p.accepting.Err() == nil; now, err = finishedReloads() {
			time.Sleep(reloadPoll)
		}
		if p.accepting.Err() == nil {
			p.service.ACME.Retry()
		}
	}()
}
