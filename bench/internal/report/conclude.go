package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/stats"
)

const (
	saturated = 90 // Percent of a side's CPUs.
	disturbed = 15 // Percent of one CPU.
)

// Conclude summarises the rounds, and notes what a reader must know to trust them.
func (s *Section) Conclude() {
	for _, e := range s.Entries {
		e.summarize()
		e.annotate()
	}
	if s.Varied != "" && len(s.Entries) > 0 {
		s.Entries[0].Verdict = "baseline"
		for _, e := range s.Entries[1:] {
			e.Verdict = s.compare(s.Entries[0], e)
		}
	}
}

func (e *Entry) summarize() {
	e.Summary = map[Metric]stats.Spread{}
	if e.Failed != "" {
		return // The rounds before a failure would overstate the server.
	}
	values := map[Metric][]float64{}
	for _, round := range append([]Figures{e.Counted}, e.Rounds...) {
		for m, v := range round {
			values[m] = append(values[m], v)
		}
	}
	for m, v := range values {
		e.Summary[m] = stats.Summarize(v)
	}
}

func (e *Entry) annotate() {
	if e.Failed != "" {
		e.Notes = append(e.Notes, "failed: "+e.Failed)
	}
	for _, kind := range slices.Sorted(maps.Keys(e.Errors)) {
		e.Notes = append(e.Notes, fmt.Sprintf("%d × %s", e.Errors[kind], kind))
	}
	switch {
	case e.limitedByLoad():
		e.Notes = append(e.Notes, "the load generator was the limit, so the server can do more")
	case e.Summary[LoadBusy].Median >= saturated:
		e.Notes = append(e.Notes, "the load generator was saturated as well as the server")
	}
	if e.Summary[OtherBusy].Median > disturbed {
		e.Notes = append(e.Notes, "other work on the machine disturbed most rounds")
	}
}

func (e *Entry) limitedByLoad() bool {
	return e.Summary[LoadBusy].Median >= saturated && e.Summary[ServerBusy].Median < saturated
}

// compare puts the verdicts on a setting into one line.
func (s *Section) compare(base, e *Entry) string {
	var parts []string
	for i, v := range s.judge(e, base, stats.PairedRatio) {
		if v.missing != "" {
			continue
		}
		outcome := v.outcome()
		switch winner := v.winner(); {
		case winner == nil || winner.faults() != "":
		case winner == e:
			outcome = "a gain"
		default:
			outcome = "a cost"
		}
		parts = append(parts, fmt.Sprintf("%s %s, %s", [...]string{"rate", "CPU"}[i], v.margin(), outcome))
	}
	return cmp.Or(strings.Join(parts, "; "), "n/a")
}

// remarks gathers the entries' notes. Each appears once, after the names of the servers that it is
// about.
func (s *Section) remarks() (lines []string) {
	lines = slices.Clone(s.Notes)
	if slices.ContainsFunc(s.ServerCPUs, func(cpu int) bool { return slices.Contains(s.LoadCPUs, cpu) }) {
		lines = append(lines, "The server and the load share a CPU, for want of more, so this understates every server.")
	}
	var notes []string
	about := map[string][]string{}
	for _, e := range s.Entries {
		for _, note := range e.Notes {
			if about[note] == nil {
				notes = append(notes, note)
			}
			about[note] = append(about[note], e.Server)
		}
	}
	for _, note := range notes {
		lines = append(lines, strings.Join(about[note], ", ")+": "+note)
	}
	return lines
}
