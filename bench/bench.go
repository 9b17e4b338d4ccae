// Package bench is the benchmark lab behind the command ringserve-bench. It drives
// built servers from outside, ringserve like any other, and writes a report.
//
// To follow a run, read internal/cli, then internal/lab, which starts
// internal/servers through internal/host, loads them with internal/load, and hands
// the figures to internal/report.
package bench

import "github.com/ringserve/ringserve/bench/internal/cli"

// Main runs ringserve-bench with the process's arguments, and returns its exit
// status. It must be all that the program does, since the lab starts it again.
func Main() int { return cli.Main() }
