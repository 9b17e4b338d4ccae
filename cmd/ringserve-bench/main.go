// Ringserve-bench measures ringserve's engines beside other file servers.
// See docs/benchmark-lab.md, or run it with --help.
package main

import (
	"os"

	"github.com/ringserve/ringserve/bench"
)

func main() { os.Exit(bench.Main()) }
