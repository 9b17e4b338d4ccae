package lab

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// popularity is the exponent of Zipf's law, for the trees whose files are not equally popular.
const popularity = 0.9

// treeWorkloads returns the workloads in which visitors fetch one random file after another.
func treeWorkloads() []workload {
	site := workload{
		name: "site", about: "20,000 cached files of 0.5 to 16 KiB, by Zipf's law, 64 visitors",
		kind: servers.ManySmall, files: dataset.Tree("/small/site", 20_000, between(kib/2, 16*kib)), clients: visitors(64, popularity),
		columns: report.RequestColumns, warmup: 2 * time.Second, duration: 2 * time.Second,
	}
	packages := site
	packages.name, packages.about = "packages", "2,000 cached files of 32 to 512 KiB, 64 visitors"
	packages.kind, packages.files, packages.clients = servers.Medium, dataset.Tree("/packages", 2000, between(32*kib, 512*kib)), visitors(64, 0)

	ranges := workload{
		name: "cold-ranges", about: "random 64 KiB ranges of 264 uncached 32 MiB files, 128 visitors, the disk at full speed",
		kind: servers.Cold, files: dataset.Tree("/ranges", 264, between(32*mib, 32*mib)), clients: visitors(128, 0),
		budget:  &host.Budget{Memory: 256 * mib},
		columns: report.RangeColumns, warmup: time.Second, duration: 3 * time.Second,
	}
	ranges.clients.Range = 64 * kib

	logNormal := func(r *rand.Rand) int64 { return int64(min(math.Ceil(120e3*math.Exp(2*r.NormFloat64())), 32*mib)) }
	mirror := workload{
		name: "mirror-day", about: "6,000 uncached files of mixed sizes, by Zipf's law, 200 visitors",
		kind: servers.Cold, files: dataset.Tree("/mirror", 6000, logNormal), clients: visitors(200, popularity),
		budget:  &host.Budget{Bytes: 200 * mib, Operations: 400, Memory: 512 * mib},
		columns: report.MirrorColumns, warmup: 6 * time.Second, duration: 6 * time.Second,
	}
	return []workload{site, packages, ranges, mirror}
}

func visitors(count int, zipf float64) load.Group {
	return load.Group{Clients: count, OwnAddress: true, Random: true, Zipf: zipf}
}

// between returns a generator of evenly spread sizes.
func between(least, most int64) func(*rand.Rand) int64 {
	return func(r *rand.Rand) int64 { return least + r.Int64N(most-least+1) }
}
