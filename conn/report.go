package conn

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/internal/control"
)

// report logs what the loops did, once they have ended. It shows the effect of the switches in Tuning.
func (s *Server) report() {
	operations, counters := map[string]uint64{}, control.Counters{}
	var waits, completions uint64
	for _, l := range s.loops {
		waits += l.Turn
		completions += l.Completions
		for name, n := range l.operations {
			operations[name] += n
		}
		l.transfers.Count(counters)
	}
	bytes := map[string]uint64{}
	for name, n := range counters {
		if way, ok := strings.CutPrefix(name, control.SentBy); ok {
			bytes[way] = n
		}
	}
	s.log.Debug("operations", attributes(operations)...)
	s.log.Debug("waits", "count", waits, "completions", completions,
		"completions_per_wait", math.Round(100*float64(completions)/float64(max(waits, 1)))/100)
	s.log.Debug("bytes sent", attributes(bytes)...)
}

func attributes(counts map[string]uint64) (pairs []any) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			pairs = append(pairs, strings.ReplaceAll(name, " ", "."), counts[name])
		}
	}
	return pairs
}
