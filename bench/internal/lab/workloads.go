package lab

import (
	"fmt"
	"slices"
	"time"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// A workload is one thing to measure every server on.
type workload struct {
	name, about string
	step        int // In a series of workloads with one name, this is the number that varies.
	axis        string
	kind        servers.Kind
	files       []dataset.File
	clients     load.Group     // Its Targets and Threads are filled in later.
	stalled     []dataset.File // There is one file for each client that never reads.
	tls         bool
	budget      *host.Budget
	cpus        int // How many CPUs the server gets. Zero means one.
	columns     []report.Metric

	// These are for the user's own tree or log.
	requests []load.Target
	meanSize int64
	notes    []string

	warmup, duration time.Duration
	toTheEnd         bool // Measured from the first request to the last byte; duration only bounds it.
}

// smallFile is also what the probe fetches.
var smallFile = dataset.File{Path: "/small/one.bin", Size: kib}

// DefaultWorkloads take a minute or two for each server; QuickWorkloads, less than 45 seconds.
var (
	DefaultWorkloads = []string{"hot-small", "pipelined", "churn", "many-connections", "packages", "hot-large", "https-large", "cold-ranges", "cold-crowd"}
	QuickWorkloads   = []string{"hot-small", "pipelined", "hot-large"}
)

// WorkloadNames lists every workload.
func WorkloadNames() (names []string) {
	for _, w := range catalog(1) {
		names = append(names, w.name)
	}
	return slices.Compact(names)
}

// catalog returns every workload for a machine that can give a server so many CPUs.
func catalog(cpus int) []workload {
	large := []dataset.File{{Path: "/large/one.bin", Size: gib}}
	manyFiles := hot("many-files", "10,000 different cached 1 KiB files, 64 connections", load.Group{Clients: 64})
	manyFiles.kind, manyFiles.files = servers.ManySmall, dataset.Series("/small/many", 10_000, kib)
	echo := hot("echo", "128 bytes there and back without HTTP, 64 connections", load.Group{Clients: 64, Echo: true})
	echo.kind, echo.files = servers.Echo, []dataset.File{{Path: "/small/message.bin", Size: 128}}
	hotLarge := hot("hot-large", "one cached 1 GiB file, 32 connections", load.Group{Clients: 32})
	hotLarge.kind, hotLarge.files, hotLarge.columns = servers.Large, large, report.BulkColumns
	httpsLarge := hotLarge
	httpsLarge.name, httpsLarge.about = "https-large", "one cached 1 GiB file over TLS, 16 connections"
	httpsLarge.tls, httpsLarge.clients.Clients = true, 16
	h2Small := hot("h2-small", "one cached 1 KiB file over HTTP/2, 16 connections of 32 streams", load.Group{Clients: 16, Streams: 32})
	h2Small.tls = true
	h2Large := httpsLarge
	h2Large.name, h2Large.about = "h2-large", "one cached 1 GiB file over HTTP/2, 8 connections of 2 streams"
	h2Large.clients = load.Group{Clients: 8, Streams: 2}

	all := []workload{
		hot("hot-small", "one cached 1 KiB file, 64 connections", load.Group{Clients: 64}),
		hot("pipelined", "one cached 1 KiB file, 64 connections, 16 requests deep", load.Group{Clients: 64, Depth: 16}),
		hot("churn", "one cached 1 KiB file, 64 clients, a connection for each request", load.Group{Clients: 64, Close: true}),
		hot("many-connections", "one cached 1 KiB file, 10,500 busy connections", load.Group{Clients: 10_500}),
		manyFiles, echo, hotLarge, httpsLarge, h2Small, h2Large,
	}
	for n := 1; n <= max(cpus, 2); n *= 2 {
		w := hot("scale-loops", "one cached 1 KiB file, 256 connections, a loop on each CPU", load.Group{Clients: 256})
		w.step, w.axis, w.cpus = n, "loops", n
		all = append(all, w)
	}
	for n := 1; n <= 4096; n *= 8 {
		w := hot("scale-connections", "one cached 1 KiB file", load.Group{Clients: n})
		w.step, w.axis = n, "connections"
		all = append(all, w)
	}
	return slices.Concat(all, treeWorkloads(), coldWorkloads(large), uploadWorkloads())
}

func hot(name, about string, clients load.Group) workload {
	return workload{
		name: name, about: about, kind: servers.OneSmall, files: []dataset.File{smallFile}, clients: clients,
		columns: report.RequestColumns, warmup: 300 * time.Millisecond, duration: time.Second,
	}
}

func coldWorkloads(large []dataset.File) []workload {
	crowd := dataset.Series("/crowd", 200, 32*mib)
	extra := dataset.Series("/extra", 300, 12*mib) // Enough for two minutes of slow reading.
	const aboutCrowd = "200 clients, each on its own uncached 32 MiB file"

	secure := cold("https-cold-crowd", aboutCrowd+", over TLS", crowd, 128*mib)
	secure.tls = true

	h2 := cold("h2-cold-crowd", "50 HTTP/2 connections of 4 streams, each stream on its own uncached 32 MiB file", crowd, 128*mib)
	h2.tls, h2.clients.Clients, h2.clients.Streams = true, 50, 4

	stalled := cold("stalled-crowd", aboutCrowd+", and 64 more that never read", crowd, 128*mib)
	stalled.stalled = extra[:64]

	slow := cold("slow-crowd", "500 clients, each reading its own uncached file at 100 KiB/s", slices.Concat(crowd, extra), gib)
	slow.clients.ReadRate, slow.columns = 100*kib, report.SlowColumns
	slow.warmup, slow.duration = 5*time.Second, 10*time.Second // 500 first reads alone take 2.5 s.

	release := cold("release-day", "100 clients on one uncached 64 MiB file", []dataset.File{{Path: "/large/release.bin", Size: 64 * mib}}, gib)
	release.clients.Clients = 100

	single := cold("cold-single", "one uncached 1 GiB download from the disk at full speed", large, 0)
	single.budget = nil
	for _, w := range []*workload{&release, &single} {
		w.toTheEnd, w.warmup, w.duration, w.columns = true, 0, 30*time.Second, report.DownloadColumns
	}
	return []workload{
		cold("cold-crowd", aboutCrowd, crowd, 128*mib),
		cold("cold-crowd-roomy", aboutCrowd, crowd, 4*gib),
		secure, h2, stalled, slow, release, single,
	}
}

func cold(name, about string, files []dataset.File, memory int64) workload {
	return workload{
		name: name, about: about, kind: servers.Cold, files: files,
		clients: load.Group{Clients: len(files), Once: true, OwnAddress: true},
		budget:  &host.Budget{Bytes: 200 * mib, Operations: 200, Memory: memory},
		columns: report.CrowdColumns, warmup: 1500 * time.Millisecond, duration: 6 * time.Second,
	}
}

func (w workload) title() string {
	if w.axis == "" {
		return w.name
	}
	return fmt.Sprintf("%s/%s=%d", w.name, w.axis, w.step)
}

// own reports whether the workload is the user's tree or log.
func (w workload) own() bool { return w.requests != nil }

// bulk reports whether the workload is one of the lab's with large files, which have a probe beside them.
func (w workload) bulk() bool {
	return !w.own() && (w.kind == servers.Large || w.kind == servers.Cold || w.uploading())
}

// first returns a request that shows whether a server works.
func (w workload) first() string {
	if w.own() {
		return w.requests[0].Path
	}
	return smallFile.Path
}

// countsBytes reports whether costs are given for a GiB, and not for a request.
func (w workload) countsBytes() bool { return w.bulk() && w.clients.Range == 0 || w.meanSize > mib }

func (w workload) http2() bool { return w.clients.Streams > 0 }

func (w workload) cached() bool { return w.kind != servers.Cold && !w.uploading() }

// buffer returns the buffer size that a peer can afford for each download from half its memory: 2 MiB,
// 1 MiB or none. A file that all clients share is better sent from the page cache.
func (w workload) buffer() int64 {
	if w.budget == nil || len(w.files) == 1 {
		return 0
	}
	if w.clients.Range > 0 {
		return 2 * w.clients.Range
	}
	downloads := w.clients.Clients*max(w.clients.Streams, 1) + len(w.stalled)
	return min(w.budget.Memory/2/int64(downloads)/mib, 2) * mib
}

// groups returns the load, then the probe if there is one, then the rest.
func (w workload) groups(threads int) []load.Group {
	clients := w.clients
	clients.Targets, clients.Threads = w.requests, threads
	if !w.own() {
		clients.Targets = targets(w.files...)
	}
	groups := []load.Group{clients}
	if w.bulk() {
		groups = append(groups, load.Group{
			Clients: 1, Targets: targets(smallFile), Interval: 10 * time.Millisecond, OwnAddress: true, Urgent: true,
		})
	}
	if len(w.stalled) > 0 {
		groups = append(groups, load.Group{Clients: len(w.stalled), Targets: targets(w.stalled...), Stalled: true, OwnAddress: true})
	}
	return groups
}

func targets(files ...dataset.File) []load.Target {
	all := make([]load.Target, len(files))
	for i, f := range files {
		all[i] = load.Target{Path: f.Path, Size: f.Size, Checked: true}
	}
	return all
}
