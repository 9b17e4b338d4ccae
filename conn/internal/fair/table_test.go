package fair

import (
	"net/netip"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

type deaf struct{}

func (deaf) Wake() {}

func address(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
}

// visit makes two parallel range requests, which last for stay.
func visit(table *Table, client int, now, stay time.Duration) Verdict {
	var verdict Verdict
	var members [2]Member
	for i := range members {
		members[i].Waker = deaf{}
		table.Join(&members[i], address(client))
		verdict, _ = table.Begin(&members[i], Transfer{Length: 1, Segment: true}, now)
	}
	for i := range members {
		if verdict == Welcome {
			table.End(&members[i], 0, now+stay)
		}
		table.Leave(&members[i], now+stay)
	}
	return verdict
}

func TestAFloodOfAddressesIsBoundedAndWipesNoBan(t *testing.T) {
	for name, stay := range map[string]time.Duration{"of visitors": 0, "of offenders": Grace} {
		table := NewTable(control.Limits{MaxSegments: 1, BanTime: time.Hour, Quota: 100, QuotaPeriod: time.Hour})
		visit(table, 0, 0, Grace)
		for client := 1; client < 4*Remembered; client++ {
			visit(table, client, time.Minute, stay)
		}
		if len(table.clients) > 2*Remembered {
			t.Errorf("a flood %s left %d clients in the table", name, len(table.clients))
		}
		if got := visit(table, 0, 59*time.Minute, 0); got != Banned {
			t.Errorf("after a flood %s, the verdict is %d", name, got)
		}
		if got := visit(table, 0, 62*time.Minute, 0); got != Welcome {
			t.Errorf("after the ban, the verdict is %d", got)
		}
	}
}

func TestAClientWithNothingToRememberIsForgotten(t *testing.T) {
	table := NewTable(control.Limits{ClientConns: 5})
	if visit(table, 1, 0, time.Second); len(table.clients) != 0 {
		t.Errorf("%d clients are in the table", len(table.clients))
	}
}

type wakeCounter struct{ wakes int }

func (w *wakeCounter) Wake() { w.wakes++ }

func TestAFreeSeatGoesToTheMemberThatHasAskedForIt(t *testing.T) {
	table := NewTable(control.Limits{ClientConns: 1})
	var members [3]Member // One is seated, one is silent, and one asks.
	var counters [3]wakeCounter
	for i := range members {
		members[i].Waker = &counters[i]
		table.Join(&members[i], address(1))
	}
	if verdict, _ := table.Admit(&members[2], 0); verdict != TooManyConns {
		t.Fatalf("the verdict is %d", verdict)
	}
	table.Leave(&members[0], 0)
	if counters != [3]wakeCounter{2: {1}} || !table.Refuses(&members[1], 0) || table.Refuses(&members[2], 0) {
		t.Errorf("wakes are %v, and the seat is not the third member's", counters)
	}
}

// The time for each close must not depend on the number of connections.
func BenchmarkLeaveAmongManyConnections(b *testing.B) {
	table := NewTable(control.Limits{Rate: 1})
	members := make([]Member, 16384)
	for i := range members {
		table.Join(&members[i], address(1))
	}
	for b.Loop() {
		table.Leave(&members[0], 0)
		table.Join(&members[0], address(1))
	}
}
