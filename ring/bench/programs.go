package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

type result struct {
	rate        float64
	allocations int
}

// output runs a program in dir, and puts its error output in the error.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = dir, &stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, &stderr)
	}
	return string(text), nil
}

func (r benchmark) build(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(r.dir, "loop.c"), loopSource, 0o600); err != nil {
		return err
	}
	const hint = "on Debian, install gcc, liburing-dev and fio: %w"
	if _, err := exec.LookPath("fio"); err != nil {
		return fmt.Errorf(hint, err)
	}
	if _, err := output(ctx, r.dir, "gcc", "-O2", "-Wall", "-o", "loop", "loop.c", "-luring"); err != nil {
		return fmt.Errorf(hint, err)
	}
	_, err := output(ctx, "", "go", "build", "-o", r.dir, "github.com/ringserve/ringserve/ring/examples/randread")
	return err
}

func (r benchmark) ring(ctx context.Context, workload string) (got result, err error) {
	args := map[string][]string{"nop": {"-nop"}, "cached": {"data"}, "direct": {"-direct", "data"}}[workload]
	text, err := output(ctx, r.dir, "./randread", append([]string{"-depth", strconv.Itoa(r.depth), "-time", r.duration.String()}, args...)...)
	if err == nil {
		_, err = fmt.Sscanf(text, "%f requests/s, %d allocations", &got.rate, &got.allocations)
	}
	return got, err
}

func (r benchmark) liburing(ctx context.Context, workload string) (got result, err error) {
	text, err := output(ctx, r.dir, "./loop", strconv.Itoa(r.depth), fmt.Sprint(r.duration.Seconds()), workload, "data")
	if err == nil {
		_, err = fmt.Sscanf(text, "%f requests/s", &got.rate)
	}
	return got, err
}

// fio batches as the two loops do, and keeps neither latencies nor a map of the blocks it has read.
func (r benchmark) fio(ctx context.Context, workload string) (result, error) {
	direct := 0
	if workload == "direct" {
		direct = 1
	}
	text, err := output(ctx, r.dir, "fio", strings.Fields(fmt.Sprintf(`--name=randread --filename=data --readonly --thread
		--ioengine=io_uring --rw=randread --bs=4k --direct=%[1]d --invalidate=0 --fadvise_hint=0
		--iodepth=%[2]d --iodepth_batch_submit=%[2]d --iodepth_batch_complete_min=1 --iodepth_batch_complete_max=%[2]d
		--norandommap --randrepeat=0 --gtod_reduce=1 --time_based --runtime=%[3]dms --output-format=json`,
		direct, r.depth, r.duration.Milliseconds()))...)
	if err != nil {
		return result{}, err
	}
	var report struct {
		Jobs []struct{ Read struct{ IOPS float64 } }
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil || len(report.Jobs) != 1 || report.Jobs[0].Read.IOPS <= 0 {
		return result{}, fmt.Errorf("fio reported no rate:\n%s", text)
	}
	return result{rate: report.Jobs[0].Read.IOPS}, nil
}
