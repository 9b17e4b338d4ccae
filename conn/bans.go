package conn

import (
	"net/netip"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// banList is the operator's bans. It never changes, so the loops share it without a
// lock. A look-up costs one probe for each length of prefix, however many bans there are.
type banList struct {
	until   map[netip.Prefix]time.Time
	lengths []int
}

func newBanList(bans []control.Ban) banList {
	list := banList{until: map[netip.Prefix]time.Time{}}
	for _, ban := range bans {
		list.until[ban.Network.Masked()] = ban.Until
		if !slices.Contains(list.lengths, ban.Network.Bits()) {
			list.lengths = append(list.lengths, ban.Network.Bits())
		}
	}
	return list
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
