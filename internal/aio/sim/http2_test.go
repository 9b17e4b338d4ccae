package sim_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/private"
)

// Every stream gets the right bytes within its windows. It gets all of them unless a fault, a
// shutdown or its own client prevents that, whatever happens to the other streams.
func TestHTTP2Downloads(t *testing.T) {
	tr := downloadTree(t)
	eachSeed(t, 4, func(r *run) { r.h2Downloads(tr) })
}

func TestAnHTTP2SeedReplays(t *testing.T) { checkReplays(t, 12, (*run).h2Downloads) }

// An h2Scenario is what decides which outcomes are right.
type h2Scenario struct {
	*run
	tree    *tree
	config  conn.Config
	ending  string
	clients []*h2Client
}

func (r *run) h2Downloads(tr *tree) {
	s := &h2Scenario{run: r, tree: tr, config: r.drawConfig(tr)}
	if pick(r, false, true) {
		s.config.Sharing = conn.Sharing{
			Rate: pick[int64](r, 0, 0, 3*MiB), ClientRate: pick[int64](r, 0, 0, 50*KiB, MiB), Slots: pick(r, 0, 1), ClientConns: pick(r, 0, 1, 3),
		}
	}
	for i := range pick(r, 1, 1, 2, 4) {
		c := s.addClient(pick(r, "waits", "waits", "waits", "waits", "resets", "stalls", "half-closes", "gives no window"))
		c.isProxy = i == 1 && pick(r, false, true)
		if c.isProxy {
			s.config.Proxies.Trusted = []netip.Prefix{netip.PrefixFrom(address(i).Addr(), 32)}
		}
		s.drawStreams(c)
		r.After(r.upTo(20*time.Millisecond), func() { c.start(address(i % 3)) })
	}
	s.ending = r.drawEnding()
	if sharing := s.config.Sharing; s.ending == "idle" && sharing.Slots+sharing.ClientConns > 0 {
		// This client is served in time only if the others have left no seat or slot taken.
		last := s.addClient("comes last")
		last.add(request{method: "GET", name: "huge"}, "is read")
		last.pace = 0
		r.After(10*time.Hour, func() { last.start(address(0)) })
	}
	r.openFiles = pick(r, 0, 0, 34+6*s.config.Loops)

	r.serveHTTP2(httpx.Config{Root: tr.root, Conn: s.config})
	for i, c := range s.clients {
		for _, st := range c.streams {
			if err := s.verify(c, st); err != nil {
				r.t.Errorf("client %d, which %s and got %v: stream %d, which %s: %+v: %v", i, c.behaviour, c.end, st.id, st.behaviour, st.request, err)
			}
		}
	}
	s.checkRates()
}

func (s *h2Scenario) addClient(behaviour string) *h2Client {
	c := s.newH2Client(behaviour)
	if limit := s.config.Sharing.ClientConns; limit > 0 {
		c.maxOpen = limit
	}
	s.clients = append(s.clients, c)
	return c
}

func (s *h2Scenario) drawStreams(c *h2Client) {
	names := []string{"empty", "tiny", "small", "medium", "missing", "large", "link", "other", "huge"}
	count := pick(s.run, 1, 3, 3, 8, 8, 25, maxStreams+20)
	c.concurrency = pick(s.run, 1, 4, maxStreams, maxStreams, maxStreams)
	for i := range count {
		if i == 4 || i == 12 { // Most of many streams are short, to keep the run quick.
			names = names[:len(names)-1-i/6]
		}
		c.add(s.drawRequest(s.tree, names), pick(s.run, "is read", "is read", "is read", "changes its urgency", "is cancelled",
			"is cancelled in its body", pick(s.run, "gets no window", "sends a body", "never ends its request")))
	}
}

// serveHTTP2 is serve, and also checks that no stream is left.
func (r *run) serveHTTP2(config httpx.Config) {
	r.serve(config.Conn, func(connConfig conn.Config, listener *conn.Listener) (server, error) {
		config.Conn, config.H2C = connConfig, true
		return httpx.Start(config, listener)
	})
	if left := private.Get(r.server).Snapshot(); left.Streams != 0 || len(left.Transfers) != 0 || left.Disk.PoolUsed != 0 {
		r.t.Errorf("the server has stopped, and holds %+v", left)
	}
}

func (s *h2Scenario) verify(c *h2Client, st *h2Stream) error {
	if st.status != 0 {
		if err := s.verifyResponse(c, st); err != nil {
			return err
		}
	}
	switch {
	case st.ended, st.cancelled:
		return nil
	case st.reset != nil:
		return s.verifyReset(c, st)
	case c.peer == nil, c.behaviour == "resets", c.behaviour == "stalls", c.behaviour == "half-closes", c.peer.brokenByFault(), s.ending == "cut":
		return nil
	case !c.gotSettings && (s.ending == "drain" || s.mayBeRefused(c)):
		return nil // The connection was closed before it was known to be HTTP/2.
	case st.status == http.StatusTooManyRequests && c.end != nil:
		return nil // A connection that is refused is not kept for long.
	case c.goneAway && (st.id > c.lastID || int(st.id/2) >= c.opened):
		if s.ending == "idle" && !s.mayBeRefused(c) && !s.mayLackSeat(c) && c.goneAwayAt < idleTimeout {
			return errors.New("the server sent GOAWAY for no reason")
		}
		return nil
	}
	return fmt.Errorf("it never ended, after status %d and %d bytes", st.status, len(st.body))
}

func (s *h2Scenario) mayBeRefused(c *h2Client) bool {
	return s.Faults.NoFiles > 0 || s.config.RejectWhenFull && len(s.clients) > s.config.MaxConns && c.behaviour != "comes last"
}

// mayLackSeat reports whether another connection has the client's address.
func (s *h2Scenario) mayLackSeat(c *h2Client) bool {
	i := slices.Index(s.clients, c)
	return s.config.Sharing.ClientConns > 0 && len(s.clients) > 3 && i%3 == 0 && c.behaviour != "comes last"
}

func (s *h2Scenario) verifyResponse(c *h2Client, st *h2Stream) error {
	status, want := st.answer(s.tree, st.header.Get("Content-Type"))
	if st.status == http.StatusServiceUnavailable && s.mayBeRefused(c) || st.status == http.StatusTooManyRequests && s.mayLackSeat(c) {
		status = st.status
	}
	if status >= http.StatusBadRequest {
		want = st.body
	}
	switch length := st.header.Get("Content-Length"); {
	case st.status != status:
		return fmt.Errorf("status %d, want %d", st.status, status)
	case !bytes.HasPrefix(want, st.body) || st.ended && len(st.body) != len(want):
		return fmt.Errorf("the body of %d bytes is wrong", len(st.body))
	case st.ended && st.method == "GET" && length != strconv.Itoa(len(st.body)):
		return fmt.Errorf("the body has %d bytes, and its length is given as %s", len(st.body), length)
	}
	return nil
}

func (s *h2Scenario) verifyReset(c *h2Client, st *h2Stream) error {
	_, exists := s.tree.content[st.name]
	lacksWindow := st.behaviour == "gets no window" || c.behaviour == "gives no window"
	switch code := *st.reset; {
	case code == http2.ErrCodeInternal && exists && s.Damaged(s.tree.path(st.name)):
	case code == http2.ErrCodeCancel && lacksWindow && st.resetAt >= st.activeAt+idleTimeout:
	case code == http2.ErrCodeRefusedStream && st.id > 2*maxStreams && st.status == 0: // A cancelled stream counts until its look-up ends.
	default:
		return fmt.Errorf("it was reset with %v at %v, after status %d and %d bytes", code, st.resetAt, st.status, len(st.body))
	}
	return nil
}

// checkRates checks that a connection's streams together keep to each rate.
func (s *h2Scenario) checkRates() {
	for _, rate := range []int64{s.config.Sharing.Rate, s.config.Sharing.ClientRate} {
		for _, c := range s.clients {
			if allowed := float64(rate)*(c.lastData.Seconds()+0.1) + 64*KiB; rate > 0 && !c.isProxy && float64(c.window.used) > allowed {
				s.t.Errorf("a client got %d bytes in %v, at a rate of %d", c.window.used, c.lastData, rate)
			}
		}
	}
}

func TestClosedWindowsCostNoReadsOrBuffers(t *testing.T) {
	tr := downloadTree(t)
	eachSeed(t, 40, func(r *run) {
		config := r.drawConfig(tr)
		r.Faults.Reset = 0
		config.Sharing = conn.Sharing{}
		c := r.newH2Client(pick(r, "waits", "gives no window"))
		c.pace = 0
		c.initialWindows = []int{0, 3000, defaultWindow}
		for range 20 {
			c.add(request{method: "GET", name: "huge"}, "gets no window")
		}
		c.start(address(1))
		r.After(idleTimeout/2, func() {
			reads := r.Disk.Reads
			r.After(idleTimeout/4, func() {
				if buffers := r.server.Stats().Buffers; r.Disk.Reads != reads || buffers != 0 {
					r.Fail("closed windows cost %d disk reads and %d buffers", r.Disk.Reads-reads, buffers)
				}
			})
		})
		r.serveHTTP2(httpx.Config{Root: tr.root, Conn: config})
	})
}

// A stream that is opened second takes turns with the first, or goes ahead of it if it is more urgent.
func TestAStreamOvertakesALargeOne(t *testing.T) {
	tr := newTree(t, map[string]int{"small": 10, "large": MiB, "huge": 2 * MiB})
	eachSeed(t, 40, func(r *run) {
		r.useTLS = pick(r, false, true)
		c := r.newH2Client("waits")
		c.pace, c.readSize, c.socketBuffer, c.initialWindows = 10*time.Millisecond, MiB, 64*KiB, []int{1 << 30}
		first := c.add(request{method: "GET", name: "huge"}, "is read")
		second := c.add(request{method: "GET", name: pick(r, "small", "large")}, "is read")
		first.priority, second.priority = "u=3", pick(r, "u=3", "u=0")
		c.start(address(1))
		r.serveHTTP2(httpx.Config{Root: tr.root, Conn: conn.Config{Loops: 1, MaxConns: 2}})

		allowed := 256 * KiB
		if second.priority == first.priority {
			allowed += len(second.body)
		}
		if ahead := second.endedAfter - len(second.body); !first.ended || !second.ended || ahead > allowed {
			t.Errorf("%s with %s ended after %d bytes of the other stream", second.name, second.priority, ahead)
		}
	})
}

// As in TestArchives, the faults begin only when the responses have, and a seed may not replay exactly.
func TestHTTP2Archives(t *testing.T) {
	tr := newTree(t, map[string]int{"empty": 0, "tiny": 10, "small": 16 * KiB, "medium": 16*KiB + 1, "large": 150_001})
	eachSeed(t, 20, func(r *run) {
		config := r.drawConfig(tr)
		faults := r.Faults
		r.Faults, r.usesGoroutines = sim.Faults{}, true
		c := r.newH2Client("waits")
		c.pace = min(c.pace, time.Millisecond)
		for range 3 {
			c.add(request{method: "GET", name: "?tar"}, pick(r, "is read", "is read", "is cancelled in its body"))
		}
		c.start(address(1))

		var awaitHeads func()
		awaitHeads = func() {
			if c.end == nil && c.count(func(st *h2Stream) bool { return st.isOpen() && st.status == 0 }) > 0 {
				time.Sleep(time.Millisecond) // This keeps the simulated time from running ahead of the goroutines.
				r.After(time.Millisecond, awaitHeads)
			} else {
				r.Faults = faults
			}
		}
		r.After(0, awaitHeads)
		r.serveHTTP2(httpx.Config{Root: tr.root, Conn: config})

		mayBeCut := c.peer.Broken || faults.NoFiles > 0
		for name := range tr.content {
			mayBeCut = mayBeCut || r.Damaged(tr.path(name))
		}
		for _, st := range c.streams {
			err := checkTar(bytes.NewReader(st.body), tr)
			isCut := !st.ended && (err == nil || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF))
			if isCut && !mayBeCut && !st.cancelled || !isCut && err != nil {
				t.Errorf("stream %d, after %d bytes: ended is %v, and the error is %v", st.id, len(st.body), st.ended, err)
			}
		}
	})
}
