package conn

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/internal/control"
)

// A way is how bytes reached a socket.
type way uint8

const (
	fromOutput way = iota // Heads, small files and whatever else the handler wrote.
	bySendfile
	bySplice
	byCopy
	byDirect
	byZeroCopy
	ways
)

var wayNames = [ways]string{"inline", "sendfile", "splice", "copy", "direct", "zerocopy"}

// work is what a loop has done in its life.
type work struct {
	completions          uint64
	accepted, transfers  uint64
	diskReads, diskBytes uint64
	bytes                [ways]uint64
	refused              [len(reasonNames)]uint64
	operations           map[string]uint64 // From the engine, when it closes.
}

func (w *work) count(counters control.Counters) {
	counters[control.Accepted] += w.accepted
	counters[control.DiskReads] += w.diskReads
	counters[control.DiskBytes] += w.diskBytes
	for way, n := range w.bytes {
		counters[control.SentBy+wayNames[way]] += n
	}
	for reason := Denied; int(reason) < len(reasonNames); reason++ {
		counters[control.Refused+reasonNames[reason]] += w.refused[reason]
	}
}

// report tells an experimenter what the switches did, once the loops have ended.
func (s *Server) report() {
	operations, bytes := map[string]uint64{}, map[string]uint64{}
	var waits, completions uint64
	for _, l := range s.loops {
		waits += l.turn
		completions += l.work.completions
		for name, n := range l.work.operations {
			operations[name] += n
		}
		for way, n := range l.work.bytes {
			bytes[wayNames[way]] += n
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
