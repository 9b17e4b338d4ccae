package lab

import (
	"os"
	"slices"
	"time"

	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// usage holds every cumulative counter, at the start or the end of the measured window.
type usage struct {
	at                         time.Time
	server, load, idle, stolen time.Duration
	remoteLoad                 time.Duration
	cpus                       int
	syscalls                   int64
	switches                   host.Switches
	diskKnown                  bool
	diskBytes, diskReads       int64
}

func (t *trial) usage() (u usage) {
	if t.cgroup != nil {
		u.diskBytes, u.diskReads = t.cgroup.Reads()
		u.diskKnown = true
	} else if t.kind == servers.Cold {
		if disk, err := host.DiskOf(t.Data); err == nil {
			u.diskBytes, u.diskReads = disk.Reads()
			u.diskKnown = true
		}
	}
	u.switches = t.process.Switches()
	u.idle, u.stolen, u.cpus = host.IdleTime()
	u.server, u.load, u.syscalls = t.process.CPU()+t.toolCPU, host.ProcessTime(os.Getpid()), t.syscalls.Count()
	if t.agent != nil {
		u.remoteLoad = t.agent.CPU
	}
	u.at = time.Now()
	return u
}

func (t *trial) figures(results []*load.Result, before, after usage) report.Figures {
	f := report.FiguresOf(results[0])
	if t.clients.Replay {
		delete(f, report.Fairness) // The log, more than the server, decides how much each connection gets.
	}
	if t.bulk() {
		probe := &results[1].Latency
		f[report.ProbeP50] = report.Millis(probe.Quantile(0.5))
		f[report.ProbeP99] = report.Millis(probe.Quantile(0.99))
		f[report.ProbeP999] = report.Millis(probe.Quantile(0.999))
	}
	t.cpuFigures(f, before, after)
	if t.uploading() {
		delete(f, report.OtherBusy) // The kernel's writeback threads cannot be told from other work.
	}
	if after.diskKnown {
		t.diskFigures(f, results[0], before, after)
	}
	if rates, want := results[0].Rates, float64(t.clients.ReadRate); want > 0 && len(rates) > 0 {
		onRate := 0
		for _, rate := range rates {
			if rate >= 0.9*want { // A client above the rate is only catching up.
				onRate++
			}
		}
		f[report.OnRate] = 100 * float64(onRate) / float64(len(rates))
		f[report.Worst] = 100 * slices.Min(rates) / want
	}
	return f
}

func (t *trial) cpuFigures(f report.Figures, before, after usage) {
	// The unit of these figures is CPUs kept busy.
	elapsed := after.at.Sub(before.at).Seconds()
	server := (after.server - before.server).Seconds() / elapsed
	generator := (after.load - before.load).Seconds() / elapsed
	loadBusy := generator
	if t.agent != nil {
		loadBusy = (after.remoteLoad - before.remoteLoad).Seconds() / elapsed
	}
	stolen := (after.stolen - before.stolen).Seconds() / elapsed
	// Idle time has a resolution of 10 ms, so the machine's busy time could come out below the sum of
	// its parts.
	machine := max(float64(after.cpus)-(after.idle-before.idle).Seconds()/elapsed-stolen, server+generator)

	serverCPUs, _ := t.assignCPUs(t.workload)
	f[report.ServerBusy] = 100 * server / float64(len(serverCPUs))
	f[report.LoadBusy] = 100 * loadBusy / float64(min(t.loadCPUCount(), t.clients.Clients))
	f[report.OtherBusy] = 100 * (machine + stolen - server - generator)
	switches := float64(after.switches.Since(before.switches)) / elapsed
	if gibs := f[report.Throughput] / 1024; t.countsBytes() && gibs > 0 {
		f[report.CPUPerGiB], f[report.MachinePerGiB] = 1e3*server/gibs, 1e3*machine/gibs
		f[report.SwitchesPerMiB] = switches / f[report.Throughput]
	} else if rate := f[report.Rate]; rate > 0 {
		f[report.CPU], f[report.MachineCPU] = 1e6*server/rate, 1e6*machine/rate
		f[report.Switches] = switches / rate
	}
}

func (t *trial) diskFigures(f report.Figures, r *load.Result, before, after usage) {
	read, elapsed := float64(after.diskBytes-before.diskBytes), r.Elapsed.Seconds()
	f[report.DiskRate] = read / mib / elapsed
	f[report.DiskReads] = float64(after.diskReads-before.diskReads) / elapsed
	needed := r.Bytes
	if len(t.files) == 1 {
		needed = r.Most // All clients fetch the same file, so it needs to be read only once.
	}
	if needed > 0 {
		f[report.Amplification] = read / float64(needed)
	}
	if t.budget != nil && t.budget.Bytes > 0 {
		f[report.BudgetShare] = 100 * float64(r.Bytes) / elapsed / float64(t.budget.Bytes)
	}
}

func (t *trial) syscallFigures(r *load.Result, calls int64) report.Figures {
	switch {
	case t.countsBytes() && r.Bytes > 0:
		return report.Figures{report.SyscallsPerMiB: float64(calls) * mib / float64(r.Bytes)}
	case r.Responses > 0:
		return report.Figures{report.Syscalls: float64(calls) / float64(r.Responses)}
	}
	return nil
}
