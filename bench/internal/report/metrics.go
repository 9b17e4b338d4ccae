package report

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/stats"
)

// A Metric is a key in results.json and a unit for benchstat.
type Metric string

// The metrics. The headings below and the manual say what each means.
const (
	Rate           Metric = "req/s"
	Throughput     Metric = "MiB/s"
	P50            Metric = "p50-ms"
	P90            Metric = "p90-ms"
	P99            Metric = "p99-ms"
	P999           Metric = "p99.9-ms"
	ProbeP50       Metric = "probe-p50-ms"
	ProbeP99       Metric = "probe-p99-ms"
	ProbeP999      Metric = "probe-p99.9-ms"
	SmallP50       Metric = "small-p50-ms"
	SmallP99       Metric = "small-p99-ms"
	Fairness       Metric = "jain"
	CPU            Metric = "server-us/req"
	MachineCPU     Metric = "machine-us/req"
	CPUPerGiB      Metric = "server-ms/GiB"
	MachinePerGiB  Metric = "machine-ms/GiB"
	Syscalls       Metric = "syscalls/req"
	SyscallsPerMiB Metric = "syscalls/MiB"
	Switches       Metric = "switches/req"
	SwitchesPerMiB Metric = "switches/MiB"
	Memory         Metric = "peak-rss-MiB"
	BudgetShare    Metric = "budget-%"
	DiskRate       Metric = "disk-MiB/s"
	DiskReads      Metric = "disk-reads/s"
	Amplification  Metric = "amplification"
	OnRate         Metric = "on-rate-%"
	Worst          Metric = "worst-client-%"
	ServerBusy     Metric = "server-busy-%"
	LoadBusy       Metric = "load-busy-%"
	OtherBusy      Metric = "other-busy-%"
)

// The columns of each kind of table. The first is its headline.
var (
	RequestColumns    = []Metric{Rate, P50, P90, P99, P999, Fairness, CPU, MachineCPU, Syscalls, Switches, Memory}
	BulkColumns       = []Metric{Throughput, ProbeP50, ProbeP99, ProbeP999, Fairness, CPUPerGiB, MachinePerGiB, SyscallsPerMiB, SwitchesPerMiB, Memory}
	CrowdColumns      = []Metric{Throughput, BudgetShare, DiskRate, DiskReads, Amplification, Fairness, ProbeP50, ProbeP99, CPUPerGiB, MachinePerGiB, SyscallsPerMiB, SwitchesPerMiB, Memory}
	DownloadColumns   = []Metric{Throughput, DiskRate, DiskReads, Amplification, Fairness, ProbeP50, ProbeP99, CPUPerGiB, MachinePerGiB, SyscallsPerMiB, SwitchesPerMiB, Memory}
	UploadColumns     = []Metric{Throughput, Fairness, ProbeP50, ProbeP99, CPUPerGiB, MachinePerGiB, SyscallsPerMiB, SwitchesPerMiB, Memory, LoadBusy}
	SlowColumns       = []Metric{OnRate, Worst, Throughput, BudgetShare, DiskRate, DiskReads, Amplification, Fairness, ProbeP50, ProbeP99, SyscallsPerMiB, SwitchesPerMiB, Memory}
	RangeColumns      = []Metric{Rate, P50, P99, DiskRate, DiskReads, Amplification, ProbeP50, ProbeP99, CPU, MachineCPU, Syscalls, Switches, Memory}
	MirrorColumns     = []Metric{Throughput, Rate, DiskRate, DiskReads, SmallP50, SmallP99, Fairness, ProbeP50, ProbeP99, SyscallsPerMiB, SwitchesPerMiB, Memory}
	OwnRequestColumns = []Metric{Rate, Throughput, P50, P99, Fairness, CPU, MachineCPU, Syscalls, Switches, Memory}
	OwnBulkColumns    = []Metric{Throughput, Rate, P50, P99, Fairness, CPUPerGiB, MachinePerGiB, SyscallsPerMiB, SwitchesPerMiB, Memory}
	LoadColumns       = []Metric{Rate, Throughput, P50, P90, P99, P999, Fairness, LoadBusy}
)

// headings are in two lines, to keep columns narrow.
var headings = map[Metric][2]string{
	Rate: {"requests", "a second"}, Throughput: {"delivered", "MiB/s"},
	P50: {"p50", "ms"}, P90: {"p90", "ms"}, P99: {"p99", "ms"}, P999: {"p99.9", "ms"},
	ProbeP50: {"probe", "p50 ms"}, ProbeP99: {"probe", "p99 ms"}, ProbeP999: {"probe", "p99.9 ms"},
	SmallP50: {"small files", "p50 ms"}, SmallP99: {"small files", "p99 ms"},
	Fairness: {"Jain's", "index"},
	CPU:      {"server", "µs/req"}, MachineCPU: {"machine", "µs/req"},
	CPUPerGiB: {"server", "ms/GiB"}, MachinePerGiB: {"machine", "ms/GiB"},
	Syscalls: {"syscalls", "a request"}, SyscallsPerMiB: {"syscalls", "a MiB"},
	Switches: {"switches", "a request"}, SwitchesPerMiB: {"switches", "a MiB"},
	Memory: {"peak", "MiB"}, BudgetShare: {"% of", "budget"},
	DiskRate: {"disk", "MiB/s"}, DiskReads: {"disk", "reads/s"}, Amplification: {"read per", "needed"},
	OnRate: {"% of clients", "on rate"}, Worst: {"worst %", "of rate"}, LoadBusy: {"generator", "CPU %"},
}

func (m Metric) label() string { return headings[m][0] + " " + headings[m][1] }

// Figures are the outcome of one round. What could not be measured is absent.
type Figures map[Metric]float64

// FiguresOf returns what the load generator alone can tell.
func FiguresOf(r *load.Result) Figures {
	f := Figures{
		Rate:       float64(r.Responses) / r.Elapsed.Seconds(),
		Throughput: float64(r.Bytes) / (1 << 20) / r.Elapsed.Seconds(),
		Fairness:   stats.Jain(r.Rates),
	}
	if r.Latency.Count() > 0 {
		for m, q := range map[Metric]float64{P50: 0.5, P90: 0.9, P99: 0.99, P999: 0.999} {
			f[m] = Millis(r.Latency.Quantile(q))
		}
	}
	if r.Small.Count() > 0 {
		f[SmallP50], f[SmallP99] = Millis(r.Small.Quantile(0.5)), Millis(r.Small.Quantile(0.99))
	}
	return f
}

// Millis converts a duration to the unit of latencies.
func Millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

// format gives three digits at least, or three decimals, or two digits of what is smaller still.
func format(v float64) string {
	switch {
	case v >= 99.95:
		return humanize.Comma(int64(math.Round(v)))
	case v >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case v >= 0.9995:
		return strconv.FormatFloat(v, 'f', 2, 64)
	case v > 0 && v < 0.00995:
		return strconv.FormatFloat(v, 'f', 1-int(math.Floor(math.Log10(v))), 64)
	}
	return strconv.FormatFloat(v, 'f', 3, 64)
}
