package lab

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/remote"
	"github.com/ringserve/ringserve/internal/ports"
)

// startAgent starts the load generator on the other machine. The caller must close l.agent.
func (l *lab) startAgent(ctx context.Context) (err error) {
	if err := l.checkOnlyGenerated(); err != nil {
		return err
	}
	_, portHolder, err := ports.Reserve(l.Address)
	if err != nil {
		return fmt.Errorf("--address must be one of this machine's: %w", err)
	}
	portHolder.Close()
	l.agent, err = remote.Start(ctx, l.LoadOn)
	if err != nil {
		return fmt.Errorf("--load-on: %w", err)
	}
	return nil
}

// checkOnlyGenerated refuses a data folder with anything else in it, since the servers offer the whole
// folder to the network.
func (l *lab) checkOnlyGenerated() error {
	known := []string{"lost+found", replayFolder[1:]}
	for _, w := range catalog(1) {
		for _, f := range slices.Concat(w.files[:1], w.files[len(w.files)-1:], w.stalled) {
			known = append(known, strings.Split(f.Path, "/")[1])
		}
	}
	entries, err := os.ReadDir(l.Data)
	for _, e := range entries {
		if !slices.Contains(known, e.Name()) {
			return fmt.Errorf("%s holds %q, which the servers would offer to the network; give --data a folder of its own", l.Data, e.Name())
		}
	}
	return err
}

// loadCPUCount is how many CPUs, and so threads, the load has.
func (t *trial) loadCPUCount() int {
	if t.agent != nil {
		return min(t.agent.Machine.CPUs, t.clients.Clients)
	}
	_, cpus := t.assignCPUs(t.workload)
	return len(cpus)
}
