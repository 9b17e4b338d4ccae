package conn_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestSurplusClientsAreMarked(t *testing.T) {
	eachServer(t, func(t *testing.T, f *fixture) {
		f.config.MaxConns, f.config.RejectWhenFull = 2, true
		f.serve(func(c *conn.Conn) {
			if c.Surplus() {
				fmt.Fprint(c, "full")
				c.Close()
			} else {
				echo(c)
			}
		})
		first := f.dial().send("one").expect("one")
		f.dial().send("two").expect("two")
		for range 10 {
			c := f.dial().expect("full")
			c.expectEnd()
			c.Close()
		}
		first.Close()
		testenv.Eventually(t, "a client is admitted again", func() bool {
			c := f.dial().send("room")
			defer c.Close()
			return c.receive(4) == "room"
		})
	})
}

func TestListenersShareMaxConns(t *testing.T) {
	const listeners, clients = 3, 7
	for _, limit := range []int{1, 2} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			eachServer(t, func(t *testing.T, f *fixture) {
				for range listeners - 1 {
					f.listen()
				}
				type arrival struct{ listener, name string }
				arrivals := make(chan arrival, clients)
				f.config.MaxConns = limit
				f.serve(func(c *conn.Conn) {
					if len(c.Input()) > 0 {
						arrivals <- arrival{c.Listener().Addr().String(), string(c.Input())}
					}
					echo(c)
				})
				waiting := map[arrival]client{}
				for i := range clients {
					a := arrival{f.listeners[i%listeners].Addr().String(), fmt.Sprint(i)}
					waiting[a] = f.dialListener(i % listeners).send(a.name)
				}
				for len(waiting) > 0 {
					admitted := min(limit, len(waiting))
					testenv.Eventually(t, "every slot is taken", func() bool { return len(arrivals) >= admitted })
					if len(arrivals) > limit || f.server.Stats().Conns > limit {
						t.Fatalf("%d clients are served at once: %+v", len(arrivals), f.server.Stats())
					}
					a := <-arrivals
					c, ok := waiting[a]
					if !ok {
						t.Fatalf("no such client: %v", a)
					}
					c.expect(a.name).Close()
					delete(waiting, a)
				}
			})
		})
	}
}

func TestClientsAreSpreadOverLoops(t *testing.T) {
	const loops, clients = 4, 64
	eachServer(t, func(t *testing.T, f *fixture) {
		f.config.Loops, f.config.MaxConns = loops, loops*clients // Any one loop has room for every client.
		next := 0
		f.start(func() conn.Handler {
			name := fmt.Sprint(next)
			next++
			return serving(func(c *conn.Conn) {
				if c.Written() == 0 {
					fmt.Fprint(c, name)
				}
				echo(c)
			})
		})
		// On a busy machine a loop that waits for a CPU misses its turns.
		shares := map[string]int{}
		defer func() { t.Log(shares) }()
		testenv.Eventually(t, "every loop gets at least half of its share", func() bool {
			clear(shares)
			for range clients {
				c := f.dial()
				defer c.Close()
				shares[c.receive(1)]++
			}
			return min(shares["0"], shares["1"], shares["2"], shares["3"]) >= clients/loops/2
		})
	})
}

func TestShutdownTellsHandlers(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, f *fixture) {
		f.serve(func(c *conn.Conn) {
			echo(c)
			if c.Draining() {
				fmt.Fprint(c, "bye")
				c.Close()
			}
		})
		c := f.dial().send("hello").expect("hello")
		ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
		defer cancel()
		stopped := make(chan error, 1)
		go func() { stopped <- f.server.Shutdown(ctx) }()
		c.expect("bye").expectEnd()
		must(t, <-stopped)
	})
}
