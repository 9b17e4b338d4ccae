// Bench compares the rate of package ring with those of a C loop on liburing and of fio. It needs
// go, gcc, liburing's headers and fio, and runs inside the repository:
//
//	go run ./ring/bench
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"
)

//go:embed c/loop.c
var loopSource []byte

// A benchmark is the settings that all programs share.
type benchmark struct {
	dir           string // It holds the programs and the file.
	depth, rounds int
	mebibytes     int64
	duration      time.Duration
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var r benchmark
	parent := flag.String("dir", "/var/tmp", "a folder on the disk to read from, which may hold programs")
	flag.IntVar(&r.depth, "depth", 32, "requests in flight, at most 4096")
	flag.IntVar(&r.rounds, "rounds", 32, "runs of each program on each workload")
	flag.Int64Var(&r.mebibytes, "size", 256, "size of the file in MiB, at most 1048576")
	flag.DurationVar(&r.duration, "time", 80*time.Millisecond, "length of a run")
	flag.Parse()
	if r.depth < 1 || r.depth > 4096 || r.rounds < 1 || r.mebibytes < 1 || r.mebibytes > 1<<20 || r.duration < time.Millisecond || flag.NArg() > 0 {
		log.Fatal("give only flags: -depth from 1 to 4096, -size from 1 to 1048576, -rounds from 1 and -time from 1ms")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx, *parent, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (r benchmark) run(ctx context.Context, parent string, out io.Writer) (err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return err
	}
	if r.dir, err = os.MkdirTemp(parent, "ring-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.dir)) }()
	if err := r.build(ctx); err != nil {
		return err
	}
	if err := r.writeFile(); err != nil {
		return err
	}

	fmt.Fprintf(out, "Requests a second on one thread, %d in flight. Medians of %d rounds of %v; a ratio has its 95%% interval.\n\n", r.depth, r.rounds, r.duration)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "workload\tring\tliburing\tfio\tring/liburing\tring/fio\tring's allocations")
	for _, workload := range []string{"nop", "cached", "direct"} {
		row, err := r.compare(ctx, workload)
		if err != nil {
			return errors.Join(fmt.Errorf("workload %s: %w", workload, err), table.Flush())
		}
		fmt.Fprintln(table, row)
	}
	return table.Flush()
}

// writeFile leaves the file both on the disk and in the page cache.
func (r benchmark) writeFile() error {
	file, err := os.Create(filepath.Join(r.dir, "data"))
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, r.mebibytes<<20)
	return errors.Join(err, file.Sync(), file.Close())
}

// compare returns the row of one workload. A machine's speed drifts, so ring runs between the two
// others, which swap places in every round.
func (r benchmark) compare(ctx context.Context, workload string) (string, error) {
	programs := []func(context.Context, string) (result, error){r.ring, r.liburing, r.fio}
	if workload == "nop" {
		programs = programs[:2] // The io_uring engine of fio has no no-ops.
	}
	var rates [3][]float64
	allocations := 0
	for round := range r.rounds {
		for _, i := range [2][3]int{{1, 0, 2}, {2, 0, 1}}[round%2] {
			if i >= len(programs) {
				continue
			}
			got, err := programs[i](ctx, workload)
			if err != nil {
				return "", err
			}
			rates[i] = append(rates[i], got.rate)
			allocations += got.allocations
		}
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%d", workload, rate(rates[0]), rate(rates[1]), rate(rates[2]),
		ratio(rates[0], rates[1]), ratio(rates[0], rates[2]), allocations), nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func rate(rates []float64) string {
	if len(rates) == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f", median(rates))
}

// ratio returns the median of the rounds' ratios, and the sign test's 95% interval for it. With few
// rounds that is their whole range.
func ratio(ours, theirs []float64) string {
	if len(theirs) == 0 {
		return "-"
	}
	ratios := make([]float64, len(theirs))
	for i := range theirs {
		ratios[i] = ours[i] / theirs[i]
	}
	slices.Sort(ratios)
	n := float64(len(ratios))
	outside := max(int((n-1.96*math.Sqrt(n)-1)/2), 0)
	return fmt.Sprintf("%.2f (%.2f-%.2f)", median(ratios), ratios[outside], ratios[len(ratios)-1-outside])
}
