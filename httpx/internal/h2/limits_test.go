package h2_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	fromA = "x-forwarded-for: 192.0.2.1"
	fromB = "x-forwarded-for: 192.0.2.2"
)

// finish opens the window of a stream for "ten".
func (s *stream) finish() {
	s.c.f.t.Helper()
	s.c.grant(s.id, len(ten))
	s.is("200", ten)
}

func TestStreamsBeyondTheMaximumAreRefused(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		first := c.get("/ten")
		for range 99 {
			c.get("/ten")
		}
		c.get("/ten").expectReset(http2.ErrCodeRefusedStream)
		f.awaitStreams(100)
		first.finish()
		c.expectUsable()
	})
}

func TestStreamsWaitForTheOnlySeat(t *testing.T) {
	serve(t, limited(conn.Sharing{ClientConns: 1}), func(t *testing.T, f *fixture) {
		c := f.dial(0)
		first, cancelled, second, third := c.get("/ten"), c.get("/ten"), c.get("/ten"), c.get("/ten")
		first.head("200")
		cancelled.expectWaiting()
		cancelled.cancel()
		second.expectWaiting()
		first.finish()
		second.head("200")
		third.expectWaiting()
		second.cancel()
		third.finish()

		c.setWindows(openWindow)
		for _, s := range atOnce(100, func(int) *stream { return c.get("/ten") }) {
			s.is("200", ten)
		}
	})
}

func TestConnectionsShareTheirClientsSeats(t *testing.T) {
	config := limited(conn.Sharing{ClientConns: 3})
	config.Conn.Loops = 2
	serve(t, config, func(t *testing.T, f *fixture) {
		a, b := f.dial(0), f.dial(0)
		a.get("/ten").head("200")
		b.get("/ten").head("200")
		third := a.get("/ten").head("200")
		fourth := b.get("/ten")
		fourth.expectWaiting()
		fifth := a.get("/ten")
		fifth.expectWaiting()

		third.finish()
		fourth.head("200")
		fifth.expectWaiting()
		f.must(b.socket.Close())
		fifth.finish()
	})
}

func TestConnectionBeyondClientConnsIsRefused(t *testing.T) {
	serve(t, limited(conn.Sharing{ClientConns: 2}), func(t *testing.T, f *fixture) {
		holder := f.dial(0)
		holder.get("/ten").head("200")
		holder.get("/ten").head("200")
		c := f.dial(openWindow)
		first, second := c.get("/ten"), c.get("/ten")
		first.head("429")
		second.head("429")
		c.answerShutdown()
		c.expectEnd(firstGoAway, goAway{last: second.id})
	})
}

func TestLiftedLimitStartsWaitingStreams(t *testing.T) {
	serve(t, limited(conn.Sharing{ClientConns: 1}), func(t *testing.T, f *fixture) {
		c := f.dial(0)
		c.get("/ten").head("200")
		waiting := c.get("/ten")
		waiting.expectWaiting()
		f.control.SetLimits(control.Limits{})
		waiting.finish()
	})
}

func TestProxyStreamsCountAgainstTheirOwnClients(t *testing.T) {
	serve(t, behindProxy(limited(conn.Sharing{ClientConns: 1})), func(t *testing.T, f *fixture) {
		c, other := f.dial(0), f.dial(0)
		first := c.get("/ten", fromA).head("200")
		second := other.get("/ten", fromA)
		second.expectWaiting()
		third := c.get("/ten", fromA)
		c.get("/ten", fromB).finish()
		third.expectWaiting()
		first.finish()
		second.head("200")
		third.expectWaiting()
		second.finish()
		third.finish()
	})
}

func TestFullServerRejectsStreams(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{MaxConns: 1, RejectWhenFull: true}}, func(t *testing.T, f *fixture) {
		f.dial(0).expectUsable()
		c := f.dial(openWindow)
		s := c.get("/ten").head("503")
		c.answerShutdown()
		c.expectEnd(firstGoAway, goAway{last: s.id})
	})
}

func TestSlotsCountStreams(t *testing.T) {
	serve(t, limited(conn.Sharing{Slots: 1}), func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dial(0)
		holder := c.get("/big").head("200")
		queued := c.get("/big").head("200")
		c.grant(queued.id, bigSize)
		queued.awaitBytes(1)
		c.expectUsable()
		if len(queued.body) > 32<<10 {
			t.Errorf("a stream without a slot has sent %d bytes", len(queued.body))
		}
		holder.cancel()
		queued.is("200", big())
	})
}

func TestRateCoversAllStreams(t *testing.T) {
	const rate, size, count = 1 << 20, 100_000, 10
	serve(t, limited(conn.Sharing{ClientRate: rate}), func(t *testing.T, f *fixture) {
		f.write("file", noise()[:size])
		c, began := f.dial(openWindow), time.Now()
		for _, s := range atOnce(count, func(int) *stream { return c.get("/file") }) {
			s.is("200", noise()[:size])
		}
		// A slow machine can only take longer. Half is left for the first burst.
		if took := time.Since(began); took < size*count*time.Second/rate/2 {
			t.Errorf("%d bytes took only %v", size*count, took)
		}
	})
}

func TestQuotaCountsStreamsAndRefundsAReset(t *testing.T) {
	serve(t, limited(conn.Sharing{Quota: bigSize, QuotaPeriod: time.Hour}), func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dial(1000)
		s := c.get("/big")
		s.stopsAt(1000)
		c.get("/ten").head("429")
		s.cancel()
		c.expectUsable()
		if usage := f.control.HandOver(); len(usage) != 1 || usage[0].Used != int64(1000+len(ten)) {
			t.Errorf("the usage is %+v", usage)
		}
	})
}

func TestMaxSegmentsCountsStreams(t *testing.T) {
	testenv.Long(t, "waits five seconds for a ban")
	servePlain(t, behindProxy(limited(conn.Sharing{MaxSegments: 2})), func(t *testing.T, f *fixture) {
		const segment = "range: bytes=1000-"
		c := f.dial(0)
		within := []*stream{c.get("/huge", segment, fromB), c.get("/huge", segment, fromB)}
		for _, s := range []*stream{c.get("/huge", segment, fromA), c.get("/huge", segment, fromA), c.get("/huge", segment, fromA)} {
			s.head("206").expectReset(http2.ErrCodeCancel)
		}
		c.get("/ten", fromA).head("403")
		for _, s := range within {
			c.grant(s.id, 1000)
			s.stopsAt(1000)
		}
	})
}

func TestKickOfOneTransfer(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dial(1000)
		kicked, other := c.get("/huge").head("200"), c.get("/big").head("200")
		transfers := f.control.Snapshot().Transfers
		i := slices.IndexFunc(transfers, func(t control.Transfer) bool { return t.Size == hugeSize })
		if i < 0 || transfers[i].Protocol != "HTTP/2" {
			t.Fatalf("the transfers are %+v", transfers)
		}
		if n := f.control.Kick(control.Target{Transfer: transfers[i].ID}); n != 1 {
			t.Errorf("Kick returned %d", n)
		}
		kicked.expectReset(http2.ErrCodeCancel)
		c.grant(other.id, bigSize)
		other.is("200", big())
	})
}

func TestKickAndBanBehindAProxy(t *testing.T) {
	serve(t, behindProxy(httpx.Config{}), func(t *testing.T, f *fixture) {
		networkA := netip.MustParsePrefix("192.0.2.1/32")
		c := f.dial(0)
		other, kicked := c.get("/ten", fromB).head("200"), c.get("/huge", fromA).head("200")
		if n := f.control.Kick(control.Target{Network: networkA}); n != 1 {
			t.Errorf("Kick returned %d", n)
		}
		kicked.expectReset(http2.ErrCodeCancel)

		banned := c.get("/huge", fromA).head("200")
		f.control.AddBan(control.Ban{Network: networkA, Until: time.Now().Add(time.Hour)})
		banned.expectReset(http2.ErrCodeCancel)
		c.get("/ten", fromA).head("403")
		other.finish()
		c.expectUsable()
	})
}
