package sim_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/muxtest"
)

// The handler writes while a send is in flight, and the engine checks that the send's buffer does not change.
func TestMultiplexedDownloads(t *testing.T) {
	tr := downloadTree(t)
	names := append(slices.Sorted(maps.Keys(tr.content)), "missing")
	var readWhileFull int64
	eachSeed(t, 4, func(r *run) {
		config := r.drawConfig(tr)
		config.MaxConns = 64
		var clients []*muxClient
		for i := range 1 + r.Rand.IntN(3) {
			c := r.newMuxClient(i, pick(r, 4096, 64*KiB, MiB))
			c.readSize, c.pause = pick(r, 20_000, MiB), pick(r, 0, time.Millisecond, 20*time.Millisecond)
			clients = append(clients, c)
			for range 1 + r.Rand.IntN(40) {
				r.After(r.upTo(40*time.Millisecond), func() {
					switch name := pick(r, names...); pick(r, "get", "get", "get", "ping", "cancel") {
					case "get":
						c.send(c.Get(name, tr.content[name]))
					case "ping":
						c.send(c.Ping())
					case "cancel":
						c.send(c.Cancel(r.Rand.IntN(len(c.Replies) + 1)))
					}
				})
			}
			c.leavesEarly = pick(r, false, false, true)
			if c.leavesEarly {
				r.After(r.upTo(80*time.Millisecond), pick(r, c.Reset, func() { c.send("quit\n") }, func() { c.stalled = true }))
			} else if pick(r, false, true) {
				r.After(41*time.Millisecond, c.CloseWrite)
			}
		}
		handler := &muxtest.Handler{}
		r.serveHandler(config, tr, func(root *conn.Root) conn.Handler {
			handler.Root = root
			return handler
		})
		readWhileFull += handler.ReadWhileFull.Load()
		for _, c := range clients {
			c.verify(tr)
		}
	})
	if *seedCount >= 100 && readWhileFull == 0 {
		t.Error("no command was read while the output was full")
	}
}

type muxClient struct {
	*peer
	muxtest.Client
	readSize int
	pause    time.Duration

	leavesEarly, stalled, reading bool
	end                           error
}

func (r *run) newMuxClient(client, window int) *muxClient {
	c := &muxClient{peer: r.dial(address(client), window), readSize: MiB}
	c.Changed = c.readSoon
	return c
}

func (c *muxClient) send(command string) { c.Write([]byte(command)) }

func (c *muxClient) readSoon() {
	if c.reading || c.stalled || c.end != nil {
		return
	}
	c.reading = true
	c.run.After(c.pause, func() {
		var data []byte
		data, c.end = c.Read(c.readSize)
		c.reading = false
		if err := c.Receive(data); err != nil {
			c.run.Fail("%v", err)
			c.Reset()
		} else if len(data) > 0 {
			c.readSoon()
		}
	})
}

func (c *muxClient) verify(tr *tree) {
	r := c.run
	if c.Open > 0 && !c.leavesEarly && !c.brokenByFault() {
		r.t.Errorf("%d of %d replies never ended; the connection ended with %v", c.Open, len(c.Replies), c.end)
	}
	for id, reply := range c.Replies {
		if reply.Ended == muxtest.Failed && reply.Name != "missing" && r.Faults.NoFiles == 0 && !r.Damaged(tr.path(reply.Name)) {
			r.t.Errorf("ID %d (%s) failed: %s", id, reply.Name, reply.Error)
		}
	}
}

func muxScenario(t *testing.T, tr *tree) *scenario {
	s := newScenario(t, tr)
	s.config.Loops = 1
	s.handler = func(root *conn.Root) conn.Handler { return &muxtest.Handler{Root: root} }
	return s
}

func TestEachTransferOfAConnectionIsChargedToTheQuota(t *testing.T) {
	s := muxScenario(t, newTree(t, map[string]int{"file": 2 * MiB}))
	s.config.Sharing = conn.Sharing{Quota: 3 * MiB, QuotaPeriod: time.Hour, ClientRate: MiB}
	c := s.newMuxClient(1, 64*KiB)
	get := func() { c.send(c.Get("file", s.tree.content["file"])) }
	for i, step := range []func(){get, get, get, func() { c.send(c.Cancel(0)) }, get} {
		s.After(time.Duration(i)*100*time.Millisecond, step)
	}
	s.After(3*time.Second, func() {
		if c.Open == 0 {
			t.Error("4 MiB came in three seconds at 1 MiB a second")
		}
	})
	s.After(5*time.Second, c.Reset)
	s.play(0)
	for id, want := range []muxtest.Kind{muxtest.Cancelled, muxtest.End, muxtest.Failed, muxtest.End} {
		if reply := c.Replies[id]; reply.Ended != want || want == muxtest.Failed && !strings.Contains(reply.Error, "quota") {
			t.Errorf("ID %d ended with kind %d, want %d: %s", id, reply.Ended, want, reply.Error)
		}
	}
}

func TestATransferIsRefusedBeyondClientConns(t *testing.T) {
	s := muxScenario(t, newTree(t, map[string]int{"file": KiB}))
	s.config.Sharing.ClientConns = 1
	first, second := s.newMuxClient(1, 64*KiB), s.newMuxClient(1, 64*KiB)
	for _, c := range []*muxClient{first, second} {
		c.send(c.Get("file", s.tree.content["file"]))
	}
	s.play(0)
	if first.Replies[0].Ended != muxtest.End || !strings.Contains(second.Replies[0].Error, "too many connections") {
		t.Errorf("the first connection got kind %d, and the second kind %d", first.Replies[0].Ended, second.Replies[0].Ended)
	}
}

// One of its transfers waits for the server all the time, but that is no reason to keep the connection.
func TestAStalledClientWithManyTransfersTimesOut(t *testing.T) {
	tr := numbered(t, 12, 300*KiB)
	for name, prepare := range map[string]func(*scenario){
		"waiting for the rate":     func(s *scenario) { s.config.Sharing.ClientRate = MiB },
		"waiting for a descriptor": func(s *scenario) { s.openFiles = 36 },
	} {
		t.Run(name, func(t *testing.T) {
			s := muxScenario(t, tr)
			prepare(s)
			c := s.newMuxClient(1, 4096)
			c.stalled = true
			for i := range 12 {
				c.send(c.Get(strconv.Itoa(i), nil))
			}
			s.After(time.Minute, c.Reset)
			s.play(0)
			expectClosed(t, c.peer, idleTimeout, idleTimeout*9/8+time.Second)
		})
	}
}

// windowless starts a transfer and asks for its bytes once, like a protocol whose client then gives it no window.
type windowless struct{ root *conn.Root }

func (w windowless) Serve(c *conn.Conn) {
	if c.State == nil {
		c.State = c.OpenTransfer(w.root, []byte("0"))
	}
	if transfer := c.State.(*conn.Transfer); transfer.Start(0, MiB) == nil {
		_, _ = transfer.Next(MiB)
	}
}

func (windowless) Closed(*conn.Conn) {}

func TestBandwidthThatIsGrantedAndNotUsedDoesNotHoldAConnection(t *testing.T) {
	s := muxScenario(t, numbered(t, 1, MiB))
	s.config.Sharing.ClientRate, s.handler = MiB, func(root *conn.Root) conn.Handler { return windowless{root} }
	c := s.dial(address(1), 4096)
	s.After(time.Minute, c.Reset)
	s.play(0)
	expectClosed(t, c, idleTimeout, idleTimeout+time.Second)
}
