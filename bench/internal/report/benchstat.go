package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// writeBenchstat gives each round a line in the format of Go's benchmarks.
func (r *Results) writeBenchstat(out io.Writer) error {
	w := bufio.NewWriter(out)
	fmt.Fprintf(w, "goos: linux\ngoarch: %s\ncpu: %s\nkernel: %s\n", r.Machine.Arch, r.Machine.CPU, r.Machine.Kernel)
	for _, m := range []Metric{Rate, Throughput, Fairness, BudgetShare, OnRate, Worst} {
		fmt.Fprintf(w, "Unit %s better=higher\n", m)
	}
	for _, s := range r.Sections {
		name := "BenchmarkLab/workload=" + s.Name
		if s.Varied != "" {
			name += "/vary=" + strings.ReplaceAll(s.Varied, " --", ",")
		}
		for _, e := range s.Entries {
			if e.Failed != "" {
				continue
			}
			for _, round := range e.Rounds {
				fmt.Fprintf(w, "%s/server=%s 1", name, strings.NewReplacer(" ", ",", "/", "_").Replace(e.Server))
				for _, m := range s.Columns {
					if v, ok := round[m]; ok {
						fmt.Fprintf(w, " %.6g %s", v, m)
					}
				}
				fmt.Fprintln(w)
			}
		}
	}
	return w.Flush()
}
