package httpx_test

import (
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

// retriesAfter allows for the time that the test has taken.
func (r *response) retriesAfter(want time.Duration) {
	seconds, _ := strconv.Atoi(r.Header.Get("Retry-After"))
	if got := time.Duration(seconds) * time.Second; got > want || got < want-5*time.Minute {
		r.errorf("Retry-After is %v, want %v", got, want)
	}
}

func (f *fixture) expectRefusals(reason string, want uint64) {
	f.t.Helper()
	if got := private.Get(f.Server).Counters()[control.Refused+reason]; got != want {
		f.t.Errorf("%d refusals for %s, want %d", got, reason, want)
	}
}

func TestListingsAndArchivesCostMoreRequests(t *testing.T) {
	sharing := conn.Sharing{ClientRequests: 113, RequestPeriod: 113 * time.Hour}
	serve(t, httpx.Config{Conn: conn.Config{Sharing: sharing}}, func(_ *testing.T, f *fixture) {
		f.get("/?tar").status(200).has("X-Robots-Tag", "noindex, nofollow")
		if listing := f.get("/").status(200); !strings.Contains(listing.body, `<form id="archive" rel="nofollow">`) || strings.Contains(listing.body, "?tar") {
			listing.errorf("the archive is offered to robots")
		}
		c := f.dial()
		c.ask("GET", "/").status(429).retriesAfter(7 * time.Hour)
		c.ask("GET", "/?tar").status(429).retriesAfter(97 * time.Hour)
		c.ask("GET", "/ten").is(200, ten)
		c.ask("HEAD", "/ten").status(200)
		c.ask("GET", "/missing").status(404)
		c.ask("GET", "/ten").status(429).retriesAfter(time.Hour)
		c.ask("GET", "/ten", "Accept: text/html").status(429).retriesAfter(time.Hour)
		c.close()
		f.expectRefusals("requests", 4)
	})
}

func TestRepeatsAndRequestsAreCountedForTheClientThatAProxyNames(t *testing.T) {
	const first, second, exempt = "X-Forwarded-For: 192.0.2.1", "X-Forwarded-For: 198.51.100.1", "X-Forwarded-For: 192.0.2.0"
	config := conn.Config{
		Proxies: conn.Proxies{Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}},
		Sharing: conn.Sharing{
			FileRepeats: 1, RepeatPeriod: time.Hour, ClientRequests: 6, RequestPeriod: 12 * time.Hour,
			PrefixV4: 24, Exempt: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/32")},
		},
	}
	serve(t, httpx.Config{Conn: config}, func(_ *testing.T, f *fixture) {
		f.sparse("image", 1<<20)
		c := f.dial()
		c.ask("GET", "/image", first, "Range: bytes=0-999").status(206)
		c.ask("GET", "/image", first, "Range: bytes=1000-").status(206)
		c.ask("HEAD", "/image", first).status(200)
		c.ask("GET", "/ten", first).is(200, ten)
		c.ask("GET", "/ten", first).is(200, ten)
		c.ask("GET", "/image", first).status(429).retriesAfter(time.Hour)
		c.ask("GET", "/ten", first).status(429).retriesAfter(2 * time.Hour)
		c.ask("GET", "/image", second).status(200)
		for _, target := range []string{"/image", "/image", "/", "/"} {
			c.ask("GET", target, exempt).status(200)
		}
		c.close()
		f.expectRefusals("repeats", 1)
		f.expectRefusals("requests", 1)
	})
}

func TestARulesRateHoldsWithoutAnyOtherLimit(t *testing.T) {
	rules := []httpx.Rule{{Prefix: "/slow", ClientRate: 128 << 10}}
	serve(t, httpx.Config{Rules: rules}, func(t *testing.T, f *fixture) {
		f.sparse("slow", 1<<30)
		slow := f.dial()
		slow.send(head("GET", "/slow"))
		testenv.Eventually(t, "the rate holds the download back", func() bool {
			transfers := private.Get(f.Server).Snapshot().Transfers
			return len(transfers) == 1 && transfers[0].Hold == control.HeldByLimit && transfers[0].Sent > 0
		})
		slow.reset()
	})
}

func TestARulesRateMayExceedTheClientRate(t *testing.T) {
	rules := []httpx.Rule{{Prefix: "/fast", ClientRate: 1 << 30}}
	serve(t, httpx.Config{Rules: rules, Conn: conn.Config{Sharing: conn.Sharing{ClientRate: 4 << 10}}}, func(_ *testing.T, f *fixture) {
		f.write("fast", noise()[:2<<20])
		f.get("/fast").is(200, noise()[:2<<20])
	})
}
