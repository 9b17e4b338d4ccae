package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/servers"
	"github.com/ringserve/ringserve/bench/internal/stats"
)

// An answer is a table of verdicts on one question.
type answer struct {
	Title    string
	verdicts []verdict
}

// An answerRow is a verdict as the page and the text show it.
type answerRow struct {
	Workload, Pair                            string // They are empty where they repeat the row above.
	Measure, Margin, Interval, Outcome, Notes string
	Class                                     string // The page's style for the outcome.
}

var measureNames = map[Metric]string{
	Rate: "requests a second", Throughput: "MiB a second", OnRate: "clients on rate", CPU: "CPU a request", CPUPerGiB: "CPU a GiB",
}

func (r *Results) answers() []answer {
	engines := answer{Title: "Proactor (uring) against reactor (epoll)"}
	peers := answer{Title: "ringserve against the best peer"}
	durable := answer{Title: "Uploads against a peer that is synced, and against the disk's limit"}
	settings := answer{Title: "Each setting against the first"}
	for _, s := range r.Sections {
		add := func(to *answer, a, b *Entry) {
			if a != nil && b != nil {
				both := s.judge(a, b, stats.PairedRatio)
				to.verdicts = append(to.verdicts, both[:]...)
			}
		}
		if s.Varied != "" {
			for i := 1; i < len(s.Entries); i++ {
				add(&settings, s.Entries[i], s.Entries[0])
			}
			continue
		}
		ours, epoll := s.entry("uring"), s.entry("epoll")
		add(&engines, ours, epoll)
		if epoll != nil && (ours == nil || ours.Failed != "") {
			ours = epoll
		}
		for _, peer := range s.bestPeers() {
			add(&peers, ours, peer)
		}
		add(&durable, ours, s.entry(servers.SyncedPeer))
		add(&durable, ours, s.entry(servers.DiskLimit))
	}
	return slices.DeleteFunc([]answer{engines, peers, durable, settings}, func(a answer) bool { return len(a.verdicts) == 0 })
}

// verdicts returns those that have a ratio.
func (r *Results) verdicts() []verdict {
	all := []verdict{}
	for _, a := range r.answers() {
		all = append(all, a.verdicts...)
	}
	return slices.DeleteFunc(all, func(v verdict) bool { return v.missing != "" })
}

// Rows is exported for the page's template.
func (a answer) Rows() (rows []answerRow) {
	for i, v := range a.verdicts {
		row := answerRow{Measure: measureNames[v.measure], Margin: v.margin(), Interval: v.interval(), Outcome: v.outcome(), Class: "quiet"}
		if i == 0 || v.a != a.verdicts[i-1].a || v.b != a.verdicts[i-1].b {
			row.Workload, row.Pair, row.Notes = v.section.title(), cmp.Or(v.subject, v.a.Server+" against "+v.b.Server), v.caveat()
		}
		if winner := v.winner(); winner != nil && winner.faults() != "" {
			row.Class = "flawed"
		} else if winner != nil {
			row.Class = "win"
		}
		rows = append(rows, row)
	}
	return rows
}

func (a answer) text() string {
	grid := [][]string{{"workload", "", "measure", "margin", "95% interval", "verdict", ""}}
	for _, r := range a.Rows() {
		if r.Notes != "" {
			r.Notes = "(" + r.Notes + ")"
		}
		grid = append(grid, []string{r.Workload, r.Pair, r.Measure, r.Margin, r.Interval, r.Outcome, r.Notes})
	}
	return a.Title + "\n" + align(grid, func(column int) bool { return column == 3 || column == 4 })
}

// advice says what to do about verdicts that the run was too short for, or returns nothing.
func (r *Results) advice() string {
	all := r.verdicts()
	open := len(slices.DeleteFunc(slices.Clone(all), func(v verdict) bool { return !v.tooFewRounds() }))
	if open == 0 {
		return ""
	}
	return fmt.Sprintf("This run was too short to reach %d of its %d verdicts. Use --rounds %d or more, without --quick.", open, len(all), EnoughRounds)
}

// Answers returns the verdicts as text, with a blank line after each table.
func (r *Results) Answers() string {
	var b strings.Builder
	for _, a := range r.answers() {
		b.WriteString(a.text() + "\n")
	}
	if advice := r.advice(); advice != "" {
		b.WriteString(advice + "\n\n")
	}
	return b.String()
}
