package sim_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/internal/private"
)

var (
	seedCount = flag.Uint64("seeds", 200, "how many seeds to simulate")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

// eachSeed simulates the number of seeds that -seeds gives, divided by cost. With -short it takes a quarter of those.
func eachSeed(t *testing.T, cost uint64, simulate func(*run)) {
	if testing.Short() {
		cost *= 4
	}
	for seed := *firstSeed; seed < *firstSeed+(*seedCount+cost-1)/cost; seed++ {
		r := newBareRun(t, seed) // A clean-up would keep every run in memory until the test ends.
		simulate(r)
		r.endHandshakes()
		if t.Failed() {
			t.Fatalf("to replay: go test ./internal/aio/sim -run '^%s$' -seed %d -seeds 1", t.Name(), seed)
		}
	}
}

type server interface {
	private.Holder[control.Server]
	Stats() conn.Stats
	Shutdown(context.Context) error
}

// A run is a server in a world.
type run struct {
	*sim.World
	t         *testing.T
	server    server
	started   chan struct{}
	ended     chan struct{}
	cut       context.CancelFunc
	stopping  bool
	openFiles int      // The limit on them when the server starts, or zero for the usual one.
	useTLS    bool     // It must be set before serve or dial.
	protocols []string // What clients offer by ALPN.

	handshakes []chan struct{} // Closing one ends a client's handshake, if that still waits for input.

	usesGoroutines bool // The server works off its loops, so its shutdown takes real time.
}

func newRun(t *testing.T, seed uint64) *run {
	r := newBareRun(t, seed)
	t.Cleanup(r.endHandshakes)
	return r
}

// newBareRun leaves the call of endHandshakes to its caller.
func newBareRun(t *testing.T, seed uint64) *run {
	return &run{World: sim.New(seed), t: t, started: make(chan struct{}), ended: make(chan struct{})}
}

func (r *run) endHandshakes() {
	for _, resume := range r.handshakes {
		close(resume)
	}
}

// serve runs a server until nothing is left to happen, and checks that it then holds nothing.
func (r *run) serve(config conn.Config, start func(conn.Config, *conn.Listener) (server, error)) {
	name := fmt.Sprintf("sim-%p", r)
	defer engines.Provide(name, r.NewEngine)()
	config.Engine, config.Log = conn.Engine(name), slog.New(slog.DiscardHandler)
	r.After(0, func() { <-r.started })
	giveUpAt := time.Now().Add(time.Minute)
	r.Idle = func() {
		if r.stopping && r.usesGoroutines && time.Now().Before(giveUpAt) {
			time.Sleep(time.Millisecond) // A goroutine may yet wake a loop.
		} else if r.stopping {
			r.Fail("the server does not stop")
			r.Outside(r.cut)
		} else if stats := r.server.Stats(); stats != (conn.Stats{}) {
			r.Fail("the server has no more to do, and holds %+v", stats)
		}
		r.shutdown()
	}

	before := descriptors(r.t)
	listener, err := r.listen()
	must(r.t, err)
	restore := func() {}
	if r.openFiles > 0 {
		restore = limitFiles(r.t, r.openFiles)
	}
	r.server, err = start(config, listener)
	restore() // The server has made its budget.
	must(r.t, err)
	close(r.started)
	<-r.ended

	if stats := r.server.Stats(); stats != (conn.Stats{}) {
		r.Fail("the server has stopped, and holds %+v", stats)
	}
	if after := descriptors(r.t); after > before {
		r.Fail("%d descriptors are still open", after-before)
	}
	for _, violation := range r.Violations() {
		r.t.Error(violation)
	}
}

// listen returns a real listener that nothing connects to. The kernel chooses its name.
func (r *run) listen() (*conn.Listener, error) {
	if r.useTLS {
		return conn.ListenTLS("unix:", serverTLS())
	}
	return conn.Listen("unix:")
}

// serveHandler is serve for a protocol other than HTTP. The handler may open files in the tree.
func (r *run) serveHandler(config conn.Config, tr *tree, newHandler func(*conn.Root) conn.Handler) {
	root, err := conn.OpenRoot(tr.root, conn.SymlinksBeneath)
	must(r.t, err)
	defer root.Close()
	r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
		return conn.Start(config, func() conn.Handler { return newHandler(root) }, listener)
	})
}

func (r *run) shutdown() {
	if r.stopping {
		return
	}
	var ctx context.Context
	ctx, r.cut = context.WithCancel(context.Background())
	r.stopping = true
	r.Outside(func() {
		_ = r.server.Shutdown(ctx)
		close(r.ended)
	})
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(open)
}
