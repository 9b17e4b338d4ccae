package fair

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

var by24 = &Policy{PrefixV4: 32, PrefixV6: 64, NetworkV4: 24, NetworkV6: 48}

// elsewhere is outside the /24 of address(0) to address(255).
const elsewhere = 1000

// newTransfer returns a transfer on a connection of its own.
func newTransfer(table *Table, policy *Policy, client int, ruleRate int64) *member {
	seat, m, from := &member{waker: ignoredWake{}}, &member{waker: ignoredWake{}}, address(client)
	table.joinSeat(seat, clientKey{from, policy.Exempt.Contains(from)}, policy.widerNetworkOf(from))
	table.joinTicket(m, seat, RuleRate{Rate: ruleRate})
	return m
}

// ratesOf lets endless transfers send for 8 s of a fake clock, and returns the bytes a second of each.
func ratesOf(table *Table, transfers ...*member) []float64 {
	const length, want = 8 * time.Second, 1 << 40
	rates := make([]float64, len(transfers))
	for now := tick; now <= length; now += tick {
		for i, m := range transfers {
			if !m.rateLink.Queued() && table.ask(m, want, now) {
				rates[i] = math.Inf(+1)
			}
		}
		table.pace(now)
		for i, m := range transfers {
			rates[i] += float64(m.granted.Swap(0)) / length.Seconds()
		}
	}
	return rates
}

func expectRate(t *testing.T, who string, want float64, rates ...float64) {
	t.Helper()
	sum := 0.0
	for _, rate := range rates {
		sum += rate
	}
	if !(math.Abs(sum-want) <= want*0.03) {
		t.Errorf("%s got %.0f bytes a second, want %.0f", who, sum, want)
	}
}

func TestTwoHundredAddressesInOneNetworkGetTheRateOfOneElsewhere(t *testing.T) {
	for _, rate := range []float64{8 << 20, 32 << 20} {
		for policy, alone := range map[*Policy]float64{by24: rate / 2, {}: rate / 201} {
			table := NewTable(control.Limits{Rate: int64(rate)})
			transfers := []*member{newTransfer(table, policy, elsewhere, 0)}
			for client := range 200 {
				transfers = append(transfers, newTransfer(table, policy, client, 0))
			}
			rates := ratesOf(table, transfers...)
			t.Logf("of %.0f with /%d, the one address got %.0f", rate, policy.NetworkV4, rates[0])
			expectRate(t, "the one address", alone, rates[0])
			expectRate(t, "the 200", rate-alone, rates[1:]...)
			expectRate(t, "20 of the 200", (rate-alone)/10, rates[181:]...)
		}
	}
}

func TestTwoHundredAddressesInOneNetworkGetTheSlotsOfOneElsewhere(t *testing.T) {
	for _, slots := range []int{1, 10} {
		table := NewTable(control.Limits{Slots: slots})
		var transfers []*member
		for i := range 400 {
			client := i
			if i >= 200 {
				client = elsewhere
			}
			transfers = append(transfers, newTransfer(table, by24, client, 0))
			table.begin(transfers[i], Claim{Length: LargeTransfer}, 0)
		}
		alone := 0
		for ended := 0; ended < 200; { // In each round, all that have a slot end.
			var running []*member
			for _, m := range transfers {
				if m.hasSlot {
					running = append(running, m)
				}
			}
			for _, m := range running {
				if m.client.key.address == address(elsewhere) {
					alone++
				}
				table.end(m, 0, 0)
				ended++
			}
		}
		if alone < 100-slots || alone > 100 { // The 200 came first, and took the first round.
			t.Errorf("with %d slots, the one address had %d of 200 turns", slots, alone)
		}
	}
}

func TestARulesRateReplacesTheClientRate(t *testing.T) {
	const m = 1 << 20
	table := NewTable(control.Limits{ClientRate: 2 * m})
	rates := ratesOf(table, newTransfer(table, by24, 1, 8*m), newTransfer(table, by24, 1, 8*m), newTransfer(table, by24, 1, m),
		newTransfer(table, by24, 1, 0), newTransfer(table, by24, 2, 8*m))
	expectRate(t, "two transfers under a fast rule", 8*m, rates[:2]...)
	expectRate(t, "one under a slow rule", m, rates[2])
	expectRate(t, "one under no rule", 2*m, rates[3])
	expectRate(t, "another client", 8*m, rates[4])

	// Two rules with the same rate count separately.
	table = NewTable(control.Limits{})
	first, second := newTransfer(table, by24, 3, m), &member{waker: ignoredWake{}}
	table.joinTicket(second, first, RuleRate{Rule: control.RuleID{Index: 1}, Rate: m})
	expectRate(t, "transfers under two rules", 2*m, ratesOf(table, first, second)...)

	// Rules neither raise nor lower a client's share of the server's rate.
	table = NewTable(control.Limits{Rate: 10 * m})
	rates = ratesOf(table, newTransfer(table, by24, 1, 80*m), newTransfer(table, by24, 1, m), newTransfer(table, by24, 2, 0))
	expectRate(t, "the client under rules", 5*m, rates[:2]...)
	expectRate(t, "its slow transfer", m, rates[1])
	expectRate(t, "the other client", 5*m, rates[2])
}

func TestAnExemptClientHasOnlyItsShareOfTheServersRate(t *testing.T) {
	const m = 1 << 20
	policy := &Policy{Exempt: NewAddressSet([]netip.Prefix{netip.PrefixFrom(address(1), 32)})}
	table := NewTable(control.Limits{Rate: 10 * m, ClientRate: m})
	rates := ratesOf(table, newTransfer(table, policy, 1, 0), newTransfer(table, policy, 1, m), newTransfer(table, policy, 2, 0))
	expectRate(t, "the exempt client", 9*m, rates[:2]...)
	expectRate(t, "the other client", m, rates[2])
}

func TestANetworkIsForgottenWithItsLastClient(t *testing.T) {
	table := NewTable(control.Limits{ClientRate: 1})
	for client := range 1000 {
		var m member
		table.joinSeat(&m, clientKey{address: address(client)}, by24.widerNetworkOf(address(client)))
		table.leave(&m, 0)
	}
	if len(table.networks) != 0 {
		t.Errorf("%d networks are in the table", len(table.networks))
	}
}
