package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/report"
)

const (
	// loadThreads is enough to saturate a server on one CPU.
	loadThreads = 4
	// countingDuration bounds the measured part of a cached round that counts system calls.
	countingDuration = 200 * time.Millisecond
)

// runComparison runs every round of a comparison.
func (l *lab) runComparison(ctx context.Context, c comparison) *report.Section {
	c = c.withoutUnable(ctx)
	s := &report.Section{
		Name: c.title(), Workload: c.name, About: c.about, Axis: c.axis, Step: c.step, Varied: c.varied,
		Budget: c.budget, Columns: c.columns, Warmup: c.warmup.Seconds(), Duration: c.duration.Seconds(), Notes: c.notes,
	}
	s.ServerCPUs, s.LoadCPUs = l.assignCPUs(c.workload)
	if len(c.servers) == 0 {
		s.Skipped = c.notes[len(c.notes)-1]
		return s
	}
	if err := errors.Join(host.PinSelf(s.LoadCPUs), l.prepare(ctx, c.workload)); err != nil {
		s.Skipped = err.Error()
		return s
	}
	if l.agent != nil {
		s.LoadCPUs = nil
		if c.clients.OwnAddress {
			s.Notes = append(s.Notes, "All clients share the other machine's address, so a server cannot tell them apart.")
		}
	}
	for _, server := range c.servers {
		s.Entries = append(s.Entries, &report.Entry{Server: server.Name})
	}
	leftOut := map[*report.Entry]bool{}
	pass := func(round int, label string, w workload, counting bool) {
		for _, i := range order(round, len(c.servers)) {
			entry := s.Entries[i]
			if entry.Failed != "" || leftOut[entry] || ctx.Err() != nil {
				continue
			}
			l.Progress(label + ", " + entry.Server)
			t := trial{lab: l, workload: w, server: c.servers[i], entry: entry, counting: counting}
			if err := t.run(ctx); errors.Is(err, errNoHTTP2) {
				leftOut[entry] = true
				s.Notes = append(s.Notes, entry.Server+" is left out, since it does not offer HTTP/2")
			} else if err != nil {
				entry.Failed = err.Error()
			}
		}
	}
	if c.own() && c.cached() {
		// Whichever server came first would otherwise fill the cache for the others. If this fails, the
		// first round reports it.
		l.Progress("an unmeasured round")
		_ = (&trial{lab: l, workload: c.workload, server: c.servers[0], entry: &report.Entry{}}).run(ctx)
	}
	for round := range l.Rounds {
		pass(round, fmt.Sprintf("round %d of %d", round+1, l.Rounds), c.workload, false)
	}
	if l.noSyscalls == nil {
		short := c.workload
		if c.cached() { // A disk's reads come in bursts, so they need the whole round.
			short.duration = min(c.duration, countingDuration)
		}
		pass(0, "counting system calls", short, true)
	}
	s.Entries = slices.DeleteFunc(s.Entries, func(e *report.Entry) bool { return leftOut[e] })
	if len(s.Entries) == 0 {
		s.Skipped = "none of the servers offers HTTP/2"
	}
	s.Conclude()
	return s
}

// order returns the servers' turns in a round. Every second round is the one before in reverse, so
// that a steady drift favours none, and each such pair starts with a different server.
func order(round, servers int) []int {
	turns := make([]int, servers)
	for turn := range turns {
		turns[turn] = (turn + round/2) % servers
	}
	if round%2 == 1 {
		slices.Reverse(turns)
	}
	return turns
}

// assignCPUs returns the CPUs of the server and of the load. They overlap only on a machine too small
// for the workload.
func (l *lab) assignCPUs(w workload) (server, load []int) {
	all := slices.Compact(slices.Concat(l.serverCPUs, l.loadCPUs))
	server, load = all[:min(max(w.cpus, 1), len(all))], l.loadCPUs
	if w.cpus == 0 {
		load = load[:min(len(load), loadThreads, w.clients.Clients)]
	}
	return server, load
}

// prepare makes a workload's files, or says why it cannot run here.
func (l *lab) prepare(ctx context.Context, w workload) error {
	need := w.clients.Clients + len(w.stalled) + 256
	if need > host.Descriptors() {
		return fmt.Errorf("needs %d descriptors, and the hard limit (ulimit -Hn) is %d", need, host.Descriptors())
	}
	if l.agent != nil && need > l.agent.Machine.Descriptors {
		return fmt.Errorf("needs %d descriptors on the load's machine, whose hard limit is %d", need, l.agent.Machine.Descriptors)
	}
	if w.cpus > len(slices.Compact(slices.Concat(l.serverCPUs, l.loadCPUs))) {
		return fmt.Errorf("needs %d CPUs", w.cpus)
	}
	if w.budget != nil {
		cgroup, err := l.cgroup(w)
		if err != nil {
			return err
		}
		if err := cgroup.Remove(); err != nil {
			return err
		}
	}
	if !w.cached() {
		if err := l.data.CanEvict(); err != nil {
			return err
		}
	}
	if l.Tree != "" {
		return nil // The user's files are never written.
	}
	files := slices.Concat([]dataset.File{smallFile}, w.files, w.stalled)
	if w.uploading() {
		if err := l.checkUploads(w); err != nil {
			return err
		}
		files = files[:1] // The others are for the servers to write.
	}
	shown := int64(-1)
	err := l.data.Make(ctx, files, func(done, total int64) {
		if tenth := done * 10 / total; tenth != shown {
			shown = tenth
			l.Progress(fmt.Sprintf("writing %s of files, %d%%", humanize.IBytes(uint64(total)), tenth*10))
		}
	})
	if err == nil && w.cached() {
		err = l.data.Warm(w.files)
	}
	return err
}

func (l *lab) cgroup(w workload) (*host.Cgroup, error) {
	disk, err := host.DiskOf(l.Data)
	if err != nil {
		return nil, err
	}
	return host.NewCgroup(disk, *w.budget)
}
