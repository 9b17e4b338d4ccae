package conn_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestUnconsumedInputIsOfferedAgain(t *testing.T) {
	t.Parallel()
	eachServer(t, func(_ *testing.T, f *fixture) {
		f.serve(upperCaser{}.Serve)
		c := f.dial().send("one\nt").expect("ONE\n")
		c.send("wo\nthree").expect("TWO\n").closeWrite().expectEnd()
	})
}

func TestOutputWaitsForTheReader(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, f *fixture) {
		var written atomic.Int64
		f.serve(func(c *conn.Conn) {
			if c.Sent() != c.Written() {
				t.Errorf("Serve is called with %d of %d bytes sent", c.Sent(), c.Written())
			}
			for !c.Full() {
				rest := noise()[c.Written():]
				if len(rest) == 0 {
					c.Close()
					break
				}
				_, _ = c.Write(rest[:min(len(rest), 5000)])
			}
			written.Store(c.Written())
		})
		c := f.dial()
		testenv.Eventually(t, "the handler is no longer asked for more", func() bool {
			before := written.Load()
			time.Sleep(50 * time.Millisecond)
			return before > 0 && written.Load() == before
		})
		if written.Load() == int64(len(noise())) {
			t.Error("the handler wrote everything for a client that reads nothing")
		}
		c.expect(string(noise())).expectEnd()
	})
}

func TestInputWaitsForTheHandler(t *testing.T) {
	t.Parallel()
	const maxInput, oneReceive = 1000, 16 << 10
	eachServer(t, func(t *testing.T, f *fixture) {
		var consuming atomic.Bool
		var got []byte
		wakers := make(chan conn.Waker, 1)
		f.config.MaxInput = maxInput
		f.serve(func(c *conn.Conn) {
			if c.State == nil {
				c.State = true
				wakers <- c.Waker()
			}
			if len(c.Input()) >= maxInput+oneReceive {
				t.Errorf("%d bytes of input are held", len(c.Input()))
			}
			if consuming.Load() {
				got = append(got, c.Input()...)
				c.Consume(len(c.Input()))
				if c.InputEnded() {
					fmt.Fprint(c, bytes.Equal(got, noise()))
					c.Close()
				}
			}
		})
		c := f.dial()
		must(t, c.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		n, err := c.Write(noise())
		if !os.IsTimeout(err) {
			t.Fatalf("want the writer held up, got %d bytes written, error %v", n, err)
		}
		consuming.Store(true)
		(<-wakers).Wake()
		c.send(string(noise()[n:])).closeWrite().expect("true").expectEnd()
	})
}

func TestHalfClosedClientStillReceives(t *testing.T) {
	t.Parallel()
	eachServer(t, func(_ *testing.T, f *fixture) {
		f.serve(func(c *conn.Conn) {
			if c.InputEnded() {
				_, _ = c.Write(c.Input())
				_, _ = c.Write(noise())
				c.Close()
			}
		})
		f.dial().send("last words").expectSilence().closeWrite().expect("last words").expect(string(noise())).expectEnd()
	})
}

func TestCloseKeepsOutputDespiteUnreadInput(t *testing.T) {
	t.Parallel()
	eachServer(t, func(_ *testing.T, f *fixture) {
		f.serve(func(c *conn.Conn) {
			_, _ = c.Write(noise()[:1<<20])
			c.Close()
		})
		f.dial().send(string(noise()[:100_000])).expect(string(noise()[:1<<20])).expectEnd()
	})
}

func TestAbortIsNoCleanEnd(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, f *fixture) {
		f.serve(func(c *conn.Conn) {
			if len(c.Input()) > 0 {
				fmt.Fprint(c, "never sent")
				c.Abort()
			}
		})
		c := f.dial().send("x")
		must(t, c.SetReadDeadline(time.Now().Add(waitTimeout)))
		// A Unix socket has no reset.
		if got, err := io.ReadAll(c); len(got) > 0 || os.IsTimeout(err) || err == nil && f.network == "tcp" {
			t.Errorf("want a reset, got %q, error %v", got, err)
		}
	})
}

func TestWakerDeliversOtherGoroutinesWork(t *testing.T) {
	t.Parallel()
	eachServer(t, func(t *testing.T, f *fixture) {
		wakers, news := make(chan conn.Waker, 1), make(chan string, 1)
		f.config.MaxConns = 1 // This makes the second client get the first one's slot.
		f.serve(func(c *conn.Conn) {
			if c.State == nil {
				c.State = true
				wakers <- c.Waker()
				return
			}
			select {
			case text := <-news:
				fmt.Fprint(c, text)
			default:
				echo(c)
			}
		})
		first, old := f.dial(), <-wakers
		for i := range 200 {
			news <- fmt.Sprint(i)
			old.Wake()
			first.expect(fmt.Sprint(i))
		}
		first.closeWrite().expectEnd()

		second, current := f.dial(), <-wakers
		news <- "news"
		old.Wake()
		conn.Waker{}.Wake()
		second.expectSilence()
		current.Wake()
		second.expect("news")
	})
}

func TestDeadlineOutlastsTheIdleTimeout(t *testing.T) {
	t.Parallel()
	const wait = 400 * time.Millisecond
	eachServer(t, func(_ *testing.T, f *fixture) {
		f.config.IdleTimeout = wait * 3 / 4 // Longer than TCP delays an acknowledgement.
		f.serve(func(c *conn.Conn) {
			if c.State == nil {
				c.State = c.Now()
				c.SetDeadline(wait)
			} else if c.Expired() {
				fmt.Fprint(c, c.Now().Sub(c.State.(time.Time)) >= wait)
				c.SetDeadline(0) // The idle timeout then ends it.
			}
		})
		f.dial().expect("true").expectEnd()
	})
}

func TestDeadlineIsReplaced(t *testing.T) {
	t.Parallel()
	eachServer(t, func(_ *testing.T, f *fixture) {
		f.serve(func(c *conn.Conn) {
			switch {
			case c.Expired():
				fmt.Fprint(c, "expired")
				c.Close()
			case len(c.Input()) > 0:
				c.Consume(len(c.Input()))
				c.SetDeadline(time.Millisecond)
			case c.State == nil:
				c.State = true
				c.SetDeadline(time.Millisecond)
				c.SetDeadline(time.Hour)
			}
		})
		f.dial().expectSilence().send("sooner").expect("expired")
	})
}
