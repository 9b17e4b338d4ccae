package sim_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
)

func sharingScenario(t *testing.T, sharing conn.Sharing) *scenario {
	s := newScenario(t, newTree(t, map[string]int{"big": 24 * MiB, "medium": 2 * MiB, "small": KiB}))
	s.config.Sharing = sharing
	return s
}

func (s *scenario) crowd(connections, client int, name string) (fetches []*fetch) {
	for range connections {
		fetches = append(fetches, s.fetch(0, client, name))
	}
	return fetches
}

func TestRateIsSharedByClientNotByConnection(t *testing.T) {
	for _, rate := range []int64{64 * KiB, 8 * MiB} {
		s := sharingScenario(t, conn.Sharing{Rate: rate})
		greedy, modest := s.crowd(20, 1, "big"), s.fetch(0, 2, "big")
		page := s.fetch(2*time.Second, 3, "small")
		s.play(5 * time.Second)
		near(t, "twenty connections", rateOf(time.Second, 5*time.Second, greedy...), float64(rate)/2, 0.03)
		near(t, "one connection", rateOf(time.Second, 5*time.Second, modest), float64(rate)/2, 0.03)
		near(t, "one of the twenty", rateOf(time.Second, 5*time.Second, greedy[7]), float64(rate)/40, 0.35)
		if gap := modest.longestGap(); gap > 150*time.Millisecond {
			t.Errorf("a paced download paused for %v", gap)
		}
		expectWhole(t, page)
		if page.finished-page.began > 5*time.Millisecond {
			t.Errorf("a small file took %v", page.finished-page.began)
		}
	}
}

func TestWhatOneClientLeavesGoesToTheOthers(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{Rate: 4 * MiB})
	slow, stalled, fast := s.fetch(0, 1, "big"), s.fetch(0, 2, "big"), s.fetch(0, 3, "big")
	slow.rate, stalled.rate = 500*KiB, -1
	s.play(5 * time.Second)
	near(t, "the slow client", rateOf(time.Second, 5*time.Second, slow), 500*KiB, 0.05)
	near(t, "the fast client", rateOf(time.Second, 5*time.Second, fast), 4*MiB-500*KiB, 0.05)
}

func TestClientRateCoversAllItsConnections(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{ClientRate: MiB, PrefixV4: 24})
	neighbours := slices.Concat(s.crowd(5, 1, "big"), s.crowd(5, 2, "big"))
	other := s.fetch(0, 256, "big")
	s.play(5 * time.Second)
	near(t, "one network", rateOf(0, 5*time.Second, neighbours...), MiB, 0.03)
	near(t, "another", rateOf(0, 5*time.Second, other), MiB, 0.03)
}

func TestSmallFilesDoNotEscapeTheRate(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{ClientRate: 20 * KiB})
	var fetches []*fetch
	for i := range 900 {
		fetches = append(fetches, s.fetch(time.Duration(i)*5*time.Millisecond, 1, "small"))
	}
	s.play(5 * time.Second)
	if got := rateOf(time.Second, 5*time.Second, fetches...); got > 20*KiB {
		t.Errorf("a client got %.0f bytes a second", got)
	}
}

func TestPacingNeverTripsTheIdleTimeout(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{ClientRate: KiB})
	s.config.IdleTimeout = time.Second
	fetches := s.crowd(100, 1, "big") // Each has a turn every five seconds or so.
	s.play(time.Minute)
	for i, f := range fetches {
		if f.cut || f.got == 0 {
			t.Fatalf("connection %d got %d bytes; cut: %t", i, f.got, f.cut)
		}
	}
}

func TestClientConns(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{ClientConns: 2})
	held := s.crowd(2, 1, "big")
	held[0].rate, held[1].rate = 100*KiB, 100*KiB
	third, other := s.fetch(time.Second, 1, "small"), s.fetch(time.Second, 2, "small")
	resume := s.fetch(3*time.Second, 1, "medium")
	s.After(3100*time.Millisecond, held[0].drop) // The server sees the drop only after the new connection.
	s.play(5 * time.Second)
	if third.status() != 429 || third.response.Header.Get("Retry-After") == "" {
		t.Errorf("a third connection got %s", third.head)
	}
	expectWhole(t, other, resume)
}

func TestQuota(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{Quota: 3 * MiB, QuotaPeriod: time.Minute})
	rush := s.crowd(10, 1, "medium")
	later := s.fetch(20*time.Second, 1, "small")
	renewed := s.fetch(61*time.Second, 1, "medium")
	abandoned := s.fetch(0, 2, "big") // Only what was sent counts.
	abandoned.rate = -1
	s.After(time.Second, abandoned.drop)
	refunded := s.fetch(2*time.Second, 2, "medium")
	s.play(70 * time.Second)

	if whole := len(slices.DeleteFunc(rush, func(f *fetch) bool { return f.finished == 0 })); whole != 2 {
		t.Errorf("ten connections at once got %d files, want 2", whole)
	}
	if later.status() != 429 || later.response.Header.Get("Retry-After") != "40" && later.response.Header.Get("Retry-After") != "41" {
		t.Errorf("over quota, got %s", later.head)
	}
	expectWhole(t, renewed, refunded)
}

func TestSlotsGoToClientsInTurn(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{Slots: 1})
	s.config.IdleTimeout = 700 * time.Millisecond
	greedy := s.crowd(4, 1, "medium")
	modest, page := s.fetch(time.Second, 2, "medium"), s.fetch(time.Second, 3, "small")
	for _, f := range append(greedy, modest) {
		f.rate = 400 * KiB // Five seconds each.
	}
	s.play(time.Minute)

	expectWhole(t, append(greedy, modest, page)...)
	if modest.finished > 11*time.Second || modest.finished < 8*time.Second {
		t.Errorf("the second client finished at %v, want second, at about 10s", modest.finished)
	}
	if waiting := rateOf(time.Second, 4*time.Second, modest); waiting == 0 || waiting > KiB || modest.longestGap() > 1500*time.Millisecond {
		t.Errorf("while it waited it got %.0f bytes a second, with a pause of %v", waiting, modest.longestGap())
	}
	if page.finished-page.began > 5*time.Millisecond {
		t.Errorf("a small file waited for %v", page.finished-page.began)
	}
}

func (s *scenario) segments(at time.Duration, client, count int) (fetches []*fetch) {
	for i := range count {
		f := s.fetch(at, client, "big", i*4*MiB, (i+1)*4*MiB)
		f.rate = 100 * KiB
		fetches = append(fetches, f)
	}
	return fetches
}

func TestTooManySegmentsEarnABan(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{MaxSegments: 2, BanTime: time.Minute})
	greedy, within, seeking := s.segments(0, 1, 3), s.segments(0, 2, 2), s.segments(0, 3, 3)
	s.After(2*time.Second, seeking[0].drop)
	during, after := s.fetch(30*time.Second, 1, "small"), s.fetch(67*time.Second, 1, "small")
	s.play(70 * time.Second)

	for _, f := range greedy {
		if last := f.arrivals[len(f.arrivals)-1].at; !f.cut || last < 4*time.Second || last > 7*time.Second {
			t.Errorf("a segment too many ran until %v; cut: %t", last, f.cut)
		}
	}
	if page := string(during.page); during.status() != 403 || !strings.Contains(page, "too many parts") || !strings.Contains(page, "01 Jan 2030 00:01:0") {
		t.Errorf("during the ban, got %s\n\n%s", during.head, page)
	}
	expectWhole(t, slices.Concat(within, seeking[1:], []*fetch{after})...)
}

func TestShortPausesDoNotRenewTheGrace(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{MaxSegments: 1})
	for round := range 3 {
		at := time.Duration(round) * 4 * time.Second
		for _, f := range s.segments(at, 1, 2) {
			s.After(at+3*time.Second, f.drop)
		}
	}
	last := s.fetch(13*time.Second, 1, "small")
	s.play(14 * time.Second)
	if last.status() != 403 {
		t.Errorf("got %s", last.head)
	}
}

func TestAllowAndDeny(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{
		Allow: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")},
		Deny:  []netip.Prefix{netip.MustParsePrefix("::ffff:10.0.0.2/128")},
	})
	allowed, denied, unlisted := s.fetch(0, 1, "small"), s.fetch(0, 2, "small"), s.fetch(0, 256, "small")
	s.play(time.Second)
	expectWhole(t, allowed)
	if denied.status() != 403 || unlisted.status() != 403 {
		t.Errorf("got %d and %d, want 403 for both", denied.status(), unlisted.status())
	}
}

// Nothing tells the loop when a peer has taken the last bytes from the socket.
func TestADrainEndsSoonAfterTheLastSlowDownload(t *testing.T) {
	s := newScenario(t, newTree(t, map[string]int{"file": MiB}))
	s.config.IdleTimeout = time.Hour
	f := s.fetch(0, 1, "file")
	f.rate, f.stays = 256*KiB, true
	s.After(time.Second, s.shutdown)
	s.After(6*time.Second, func() {
		if _, err := f.client.Read(1); err == nil {
			t.Error("the connection is still open")
		}
	})
	s.play(7 * time.Second)
	expectWhole(t, f)
}

func TestAQuotaCoversOnlyFileBodies(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{Quota: 1536 * KiB, QuotaPeriod: time.Minute})
	first, refused, missing := s.fetch(0, 1, "medium"), s.fetch(time.Second, 1, "small"), s.fetch(time.Second, 1, "absent")
	s.play(2 * time.Second)
	expectWhole(t, first)
	if page := string(refused.page); refused.status() != 429 || !strings.Contains(page, "quota of 1.5 MiB") {
		t.Errorf("over quota, got %s\n\n%s", refused.head, page)
	}
	if missing.status() != 404 {
		t.Errorf("over quota, a request for no file got %s", missing.head)
	}
}

func TestAShortFileDoesNotWaitForItsClientsDownloads(t *testing.T) {
	s := newScenario(t, newTree(t, map[string]int{"big": 24 * MiB, "medium": 2 * MiB, "page": 70_000}))
	s.config.Sharing.Rate = MiB
	all := slices.Concat(s.crowd(100, 1, "big"), s.crowd(100, 1, "medium"))
	page := s.fetch(2*time.Second, 1, "page")
	s.play(15 * time.Second)
	expectWhole(t, page)
	if page.finished-page.began > 500*time.Millisecond {
		t.Errorf("70 KB took %v", page.finished-page.began)
	}
	near(t, "the downloads", rateOf(3*time.Second, 15*time.Second, all...), MiB, 0.03)
	near(t, "the longest of them", rateOf(3*time.Second, 15*time.Second, all[:100]...), MiB/2, 0.05)
}

func TestManySlowClientsGetWholeSegments(t *testing.T) {
	const clients, segment = 300, 1448
	s := sharingScenario(t, conn.Sharing{Rate: MiB})
	var crowd []*fetch
	for client := range clients {
		crowd = append(crowd, s.fetch(0, client, "big"))
	}
	s.play(20 * time.Second)
	near(t, "all together", rateOf(2*time.Second, 20*time.Second, crowd...), MiB, 0.05)
	for _, f := range crowd {
		near(t, "one client", rateOf(2*time.Second, 20*time.Second, f), MiB/clients, 0.1)
		if last := f.arrivals[len(f.arrivals)-1]; last.n%segment != 0 || f.longestGap() > 1100*time.Millisecond {
			t.Fatalf("a client got %d bytes at once, and paused for %v", last.n, f.longestGap())
		}
	}
}

func TestALowClientRateIsReached(t *testing.T) {
	for _, rate := range []int64{500, 2 * KiB, 10 * KiB, 100 * KiB} {
		s := sharingScenario(t, conn.Sharing{ClientRate: rate})
		f := s.fetch(0, 1, "big")
		s.play(time.Minute)
		near(t, "the client", rateOf(5*time.Second, time.Minute, f), float64(rate), 0.03)
	}
}
