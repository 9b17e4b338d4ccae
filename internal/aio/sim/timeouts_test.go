package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func expectClosed(t *testing.T, p *peer, earliest, latest time.Duration) {
	t.Helper()
	if p.ClosedAt < earliest || p.ClosedAt > latest {
		t.Errorf("the server closed at %v, want from %v to %v", p.ClosedAt, earliest, latest)
	}
}

// In each case one client never closes, and the server must close its socket within the bounds.
func TestTimeoutsHaveUpperBounds(t *testing.T) {
	const (
		head, keepAlive = 3 * time.Second, 7 * time.Second

		// A lingering close ends after the client has been quiet for a while, or at its limit.
		quiet, quietDraining, lingerLimit = time.Second, 200 * time.Millisecond, 5 * time.Second

		ackCheck   = idleTimeout / 8        // How often the server asks what the client has acknowledged.
		drainGrace = 100 * time.Millisecond // How long a draining server waits for a request that is on its way.
		slack      = 20 * time.Millisecond

		get      = "GET /small HTTP/1.1\r\nHost: sim\r\n\r\n"
		getLarge = "GET /large HTTP/1.1\r\nHost: sim\r\n\r\n"
		getLast  = "GET /small HTTP/1.1\r\nHost: sim\r\nConnection: close\r\n\r\n"
	)
	tr := newTree(t, map[string]int{"small": KiB, "large": 2 * MiB})
	repeat := func(r *run, write func()) {
		for i := range 200 {
			r.After(time.Duration(i+1)*300*time.Millisecond, write)
		}
	}
	drip := func(r *run, p *peer) { repeat(r, func() { p.Write([]byte("x")) }) }
	stall := func(r *run, p *peer) { r.After(3*time.Millisecond, func() { p.Changed = nil }) }
	drain := func(r *run, _ *peer) { r.After(time.Second, r.shutdown) }

	for _, c := range []struct {
		name, request    string
		act              func(*run, *peer)
		only             string // "plain" or "tls", or empty for both.
		rate             int64
		earliest, latest time.Duration
	}{
		{name: "no request", earliest: head, latest: head + quiet},
		{name: "a head that never ends", request: "GET /", earliest: head, latest: head + quiet},
		{name: "a head that drips", request: "GET /", act: drip, earliest: head, latest: head + lingerLimit},
		{name: "a second head that never ends", request: get + "GET /", earliest: head, latest: head + quiet},
		{name: "keep-alive", request: get, earliest: keepAlive, latest: keepAlive + quiet},
		{name: "a stalled reader", request: getLarge, act: stall, earliest: idleTimeout, latest: idleTimeout + ackCheck},
		{name: "a stalled reader under a rate", request: getLarge, act: stall, rate: MiB, earliest: idleTimeout, latest: idleTimeout + ackCheck + time.Second},
		{
			name: "a stalled reader of small files under a rate", request: strings.Repeat(get, 1000), act: stall, rate: 64 * KiB,
			earliest: idleTimeout, latest: idleTimeout + ackCheck + time.Second,
		},
		{name: "a handshake that never ends", only: "tls", act: func(_ *run, p *peer) { p.Changed = nil }, earliest: head, latest: head},
		{name: "a handshake that drips", only: "tls", act: func(r *run, p *peer) {
			p.Changed = func() { _, _ = p.Client.Read(MiB) }
			p.Client.Write([]byte{22, 3, 3, 1, 0}) // A record of 256 bytes follows.
			repeat(r, func() { p.Client.Write([]byte{0}) })
		}, earliest: head, latest: head},
		{name: "lingering for a quiet client", request: getLast, earliest: quiet, latest: quiet},
		{name: "lingering for a client that goes on sending", request: getLast, act: drip, earliest: lingerLimit, latest: lingerLimit},
		{name: "draining an idle connection", request: get, act: drain, earliest: time.Second, latest: time.Second + drainGrace + quietDraining},
		{name: "draining a head that never ends", request: "GET /", act: drain, earliest: time.Second, latest: head + quietDraining},
		{name: "draining a stalled reader", request: getLarge, act: func(r *run, p *peer) {
			stall(r, p)
			drain(r, p)
		}, earliest: idleTimeout, latest: idleTimeout + ackCheck},
		{name: "a drain whose time runs out", request: getLarge, act: func(r *run, p *peer) {
			stall(r, p)
			drain(r, p)
			r.After(2*time.Second, func() { r.Outside(r.cut) })
		}, earliest: 2 * time.Second, latest: 2 * time.Second},
	} {
		for _, transport := range []string{"plain", "tls"} {
			if c.only != "" && c.only != transport {
				continue
			}
			t.Run(c.name+"/"+transport, func(t *testing.T) {
				r := newRun(t, 1)
				r.useTLS = transport == "tls"
				p := r.dial(address(1), 16*KiB)
				p.Changed = func() { r.After(2*time.Millisecond, func() { _, _ = p.Read(MiB) }) }
				p.Write([]byte(c.request))
				if c.act != nil {
					c.act(r, p)
				}
				r.After(2*time.Minute, p.Reset)
				config := conn.Config{Loops: 1, MaxConns: 8, IdleTimeout: idleTimeout, Sharing: conn.Sharing{ClientRate: c.rate}}
				r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
					return httpx.Start(httpx.Config{Root: tr.root, HeadTimeout: head, KeepAliveTimeout: keepAlive, Conn: config}, listener)
				})
				expectClosed(t, p, c.earliest, c.latest+slack)
			})
		}
	}
}

// A drain shortens the wait for a request. An answer that came before a HEAD would wrongly have a body.
func TestADrainSendsNothingToASurplusClientThatHasNotAsked(t *testing.T) {
	r := newRun(t, 1)
	tr := newTree(t, nil)
	var surplus *peer
	var received []byte
	first := r.dial(address(1), 16*KiB)
	first.Write([]byte("GET /"))
	r.After(time.Minute, first.Reset)
	r.After(10*time.Millisecond, func() {
		surplus = r.dial(address(2), 16*KiB)
		surplus.Changed = func() {
			data, _ := surplus.Read(MiB)
			received = append(received, data...)
		}
	})
	r.After(20*time.Millisecond, r.shutdown)
	r.serve(conn.Config{Loops: 1, MaxConns: 1, RejectWhenFull: true}, func(config conn.Config, listener *conn.Listener) (server, error) {
		return httpx.Start(httpx.Config{Root: tr.root, Conn: config}, listener)
	})
	expectClosed(t, surplus, 20*time.Millisecond, 500*time.Millisecond)
	if len(received) > 0 {
		t.Errorf("it got %q", received)
	}
}
