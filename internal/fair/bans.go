package fair

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// banList is the operator's bans. Each loop has its own copy, and so needs no lock.
// A look-up costs one probe for each length of prefix, however many bans there are.
type banList struct {
	until   map[netip.Prefix]time.Time
	lengths []int
	pruneAt int // Bans that have ended are dropped when there are this many in all.
}

// add takes constant time on average.
func (b *banList) add(ban control.Ban, now time.Time) {
	if b.until == nil {
		b.until = map[netip.Prefix]time.Time{}
	}
	if len(b.until) >= b.pruneAt {
		maps.DeleteFunc(b.until, func(_ netip.Prefix, until time.Time) bool { return !until.After(now) })
		b.pruneAt = 2 * len(b.until)
	}
	b.until[ban.Network.Masked()] = ban.Until
	if !slices.Contains(b.lengths, ban.Network.Bits()) {
		b.lengths = append(b.lengths, ban.Network.Bits())
	}
}

// find returns when the last ban on address ends, if one is in force.
func (b *banList) find(address netip.Addr, now time.Time) (until time.Time, banned bool) {
	for _, bits := range b.lengths {
		network, _ := address.Prefix(bits) // A length of the other family matches nothing.
		if end := b.until[network]; end.After(now) && end.After(until) {
			until, banned = end, true
		}
	}
	return until, banned
}
