package fair

import (
	"net/netip"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

type ignoredWake struct{}

func (ignoredWake) Wake() {}

func address(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

// visit makes two parallel range requests, which last for stay.
func visit(table *Table, client int, now, stay time.Duration) Reason {
	var reason Reason
	var members [2]member
	for i := range members {
		members[i].waker = ignoredWake{}
		table.joinSeat(&members[i], clientKey{address: address(client)}, netip.Addr{})
		reason, _ = table.begin(&members[i], Claim{Length: 1, Segment: true}, now)
	}
	for i := range members {
		if reason == Admitted {
			table.end(&members[i], 0, now+stay)
		}
		table.leave(&members[i], now+stay)
	}
	return reason
}

func TestAFloodOfAddressesIsBoundedAndWipesNoBan(t *testing.T) {
	for name, stay := range map[string]time.Duration{"of visitors": 0, "of offenders": segmentGrace} {
		table := NewTable(control.Limits{MaxSegments: 1, BanTime: time.Hour, Quota: 100, QuotaPeriod: time.Hour})
		visit(table, 0, 0, segmentGrace)
		for client := 1; client < 4*maxRemembered; client++ {
			visit(table, client, time.Minute, stay)
		}
		if len(table.clients) > 2*maxRemembered {
			t.Errorf("a flood %s left %d clients in the table", name, len(table.clients))
		}
		if got := visit(table, 0, 59*time.Minute, 0); got != Banned {
			t.Errorf("after a flood %s, the reason is %d", name, got)
		}
		if got := visit(table, 0, 62*time.Minute, 0); got != Admitted {
			t.Errorf("after the ban, the reason is %d", got)
		}
	}
}

func TestAClientWithNothingToRememberIsForgotten(t *testing.T) {
	table := NewTable(control.Limits{ClientConns: 5})
	visit(table, 1, 0, time.Second)
	if len(table.clients) != 0 {
		t.Errorf("%d clients are in the table", len(table.clients))
	}
}

type wakeCounter struct{ wakes int }

func (w *wakeCounter) Wake() { w.wakes++ }

func TestAFreeSeatGoesToTheMemberThatHasAskedForIt(t *testing.T) {
	table := NewTable(control.Limits{ClientConns: 1})
	var members [3]member // One has a seat, one sends nothing, and one asks for a seat.
	var counters [3]wakeCounter
	for i := range members {
		members[i].waker = &counters[i]
		table.joinSeat(&members[i], clientKey{address: address(1)}, netip.Addr{})
	}
	if reason, _ := table.admit(&members[2], 0); reason != TooManyConns {
		t.Fatalf("the reason is %d", reason)
	}
	table.leave(&members[0], 0)
	if counters != [3]wakeCounter{2: {1}} || !table.refuses(&members[1], 0) || table.refuses(&members[2], 0) {
		t.Errorf("wakes are %v, and the seat is not the third member's", counters)
	}
}

// The time for each close must not depend on the number of connections.
func BenchmarkLeaveAmongManyConnections(b *testing.B) {
	table := NewTable(control.Limits{Rate: 1})
	members := make([]member, 16384)
	for i := range members {
		table.joinSeat(&members[i], clientKey{address: address(1)}, netip.Addr{})
	}
	for b.Loop() {
		table.leave(&members[0], 0)
		table.joinSeat(&members[0], clientKey{address: address(1)}, netip.Addr{})
	}
}
