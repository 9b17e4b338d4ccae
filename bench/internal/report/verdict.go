package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/bench/internal/servers"
	"github.com/ringserve/ringserve/bench/internal/stats"
)

const (
	// EnoughRounds is the default. With fewer, an interval that holds 1 says more about the run's
	// length than about the servers.
	EnoughRounds = 6
	// unfairBelow is Jain's index when half of the clients get nothing.
	unfairBelow = 0.5
)

// A verdict compares two entries of a section by one measure.
type verdict struct {
	section *Section
	a, b    *Entry
	subject string // In a diff, the server that both entries stand for.
	measure Metric
	ratio   stats.Ratio // It is a over b.
	missing string      // Why there is no ratio.
}

// judge returns the verdicts on the headline and on the CPU time.
func (s *Section) judge(a, b *Entry, ratio func(a, b []float64) stats.Ratio) (both [2]verdict) {
	for i, m := range s.measures() {
		v := verdict{section: s, a: a, b: b, measure: m}
		v.missing = cmp.Or(a.lacks(m), b.lacks(m))
		if v.missing == "" {
			v.ratio = ratio(a.values(m), b.values(m))
		}
		both[i] = v
	}
	return both
}

// measures returns the headline and the CPU cost. They follow from the figures, since a saved section
// has no columns.
func (s *Section) measures() [2]Metric {
	has := func(m Metric) bool {
		return slices.ContainsFunc(s.Entries, func(e *Entry) bool { _, ok := e.Summary[m]; return ok })
	}
	switch {
	case has(OnRate):
		return [2]Metric{OnRate, CPUPerGiB}
	case has(CPUPerGiB):
		return [2]Metric{Throughput, CPUPerGiB}
	}
	return [2]Metric{Rate, CPU}
}

func (e *Entry) values(m Metric) (all []float64) {
	for _, round := range e.Rounds {
		all = append(all, round[m])
	}
	return all
}

// lacks says why the entry's figures cannot be part of a ratio, or returns nothing.
func (e *Entry) lacks(m Metric) string {
	switch {
	case e.Failed != "" || len(e.Rounds) == 0:
		return e.Server + " failed"
	case slices.Min(e.values(m)) <= 0:
		return e.Server + " had a round with no result"
	}
	return ""
}

func (e *Entry) unfair() bool {
	jain, ok := e.Summary[Fairness]
	return ok && jain.Median < unfairBelow
}

// faults says what the entry did to its clients that a rate does not show, or returns nothing.
func (e *Entry) faults() string {
	var all []string
	if e.unfair() {
		all = append(all, "starved clients")
	}
	if len(e.Errors) > 0 {
		all = append(all, "had errors")
	}
	return strings.Join(all, " and ")
}

// winner returns nil if the interval holds 1.
func (v verdict) winner() *Entry {
	lessIsBetter := v.measure == CPU || v.measure == CPUPerGiB
	switch {
	case v.missing != "" || !v.ratio.Significant():
		return nil
	case v.ratio.Value > 1 != lessIsBetter:
		return v.a
	}
	return v.b
}

// caveat says why the ratio must not be taken at face value, or returns nothing.
func (v verdict) caveat() string {
	var all []string
	for _, e := range []*Entry{v.a, v.b} {
		if faults := e.faults(); faults != "" {
			all = append(all, e.Server+" "+faults)
		}
	}
	if (v.measure == Rate || v.measure == Throughput) && (v.a.limitedByLoad() || v.b.limitedByLoad()) {
		all = append(all, "the load generator was the limit")
	}
	return strings.Join(all, "; ")
}

func (v verdict) tooFewRounds() bool {
	return v.missing == "" && v.winner() == nil && min(len(v.a.Rounds), len(v.b.Rounds)) < EnoughRounds
}

func (v verdict) outcome() string {
	switch winner := v.winner(); {
	case v.missing != "":
		return "no verdict: " + v.missing
	case v.tooFewRounds():
		return "too few rounds to tell"
	case winner == nil:
		return "within the noise"
	case winner.faults() != "":
		return winner.Server + " is ahead, but " + winner.faults()
	default:
		return winner.Server + " wins"
	}
}

func (v verdict) margin() string {
	if v.missing != "" {
		return ""
	}
	return percent(v.ratio.Value)
}

func (v verdict) interval() string {
	if v.missing != "" || !v.ratio.Bounded() {
		return ""
	}
	return percent(v.ratio.Low) + " to " + percent(v.ratio.High)
}

func percent(ratio float64) string {
	if ratio >= 10 {
		return format(ratio) + "×"
	}
	return fmt.Sprintf("%+.1f%%", 100*(ratio-1))
}

// MarshalJSON gives the form in results.json.
func (v verdict) MarshalJSON() ([]byte, error) {
	out := struct {
		Workload string   `json:"workload"`
		A        string   `json:"a"`
		B        string   `json:"b"`
		Measure  Metric   `json:"measure"`
		Ratio    float64  `json:"ratio"`
		Low      *float64 `json:"low"`
		High     *float64 `json:"high"`
		Winner   *string  `json:"winner"`
		Caveat   string   `json:"caveat,omitempty"`
		Varied   string   `json:"varied,omitempty"`
	}{
		Workload: v.section.Name, A: v.a.Server, B: v.b.Server, Measure: v.measure, Ratio: v.ratio.Value,
		Caveat: v.caveat(), Varied: v.section.Varied,
	}
	if v.ratio.Bounded() {
		out.Low, out.High = &v.ratio.Low, &v.ratio.High
	}
	if winner := v.winner(); winner != nil {
		out.Winner = &winner.Server
	}
	return json.Marshal(out)
}

func (s *Section) entry(server string) *Entry {
	if i := slices.IndexFunc(s.Entries, func(e *Entry) bool { return e.Server == server }); i >= 0 {
		return s.Entries[i]
	}
	return nil
}

// isLimit reports whether an entry shows what the machine allows, and so is no peer.
func isLimit(server string) bool { return server == "floor" || server == servers.DiskLimit }

// bestPeers returns the peer with the best headline. If that one has faults, the best without any
// follows it.
func (s *Section) bestPeers() []*Entry {
	peers := slices.DeleteFunc(slices.Clone(s.Entries), func(e *Entry) bool {
		return servers.IsRingserve(e.Server) || isLimit(e.Server) || e.Server == servers.SyncedPeer || e.Failed != ""
	})
	headline := s.measures()[0]
	slices.SortStableFunc(peers, func(a, b *Entry) int { return cmp.Compare(b.Summary[headline].Median, a.Summary[headline].Median) })
	if i := slices.IndexFunc(peers, func(e *Entry) bool { return e.faults() == "" }); i > 0 {
		return []*Entry{peers[0], peers[i]}
	}
	return peers[:min(len(peers), 1)]
}
