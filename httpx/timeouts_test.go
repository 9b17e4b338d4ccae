package httpx_test

import (
	"io"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// expectElapsed allows for a clock that the server reads once a turn.
func expectElapsed(t *testing.T, start time.Time, timeout time.Duration) {
	t.Helper()
	if elapsed := time.Since(start); elapsed < timeout*3/4 {
		t.Errorf("timed out after %v, want %v", elapsed, timeout)
	}
}

func TestHeadTimeout(t *testing.T) {
	serve(t, httpx.Config{HeadTimeout: brief}, func(t *testing.T, f *fixture) {
		start := time.Now()
		silent, stuck, trickling := f.dial(), f.dial(), f.dial()
		stuck.send("GET /ten HTTP/1.1\r\n")
		trickling.send("GET /ten HTTP/1.1\r\nA: ")
		go func() {
			for trickling.write("a") == nil {
				time.Sleep(brief / 10)
			}
		}()
		for _, c := range []*client{trickling, stuck} {
			c.read("GET").status(408).closes()
			expectElapsed(t, start, brief)
			c.expectEnd()
		}
		silent.expectEnd()
	})
}

func TestHeadTimeoutStartsWithEachRequest(t *testing.T) {
	serve(t, httpx.Config{HeadTimeout: 2 * brief}, func(t *testing.T, f *fixture) {
		c := f.dial()
		c.expectUsable()
		time.Sleep(3 * brief)
		start := time.Now()
		c.exchange("GET /te").status(408)
		expectElapsed(t, start, 2*brief)
	})
}

func TestKeepAliveTimeout(t *testing.T) {
	t.Parallel()
	for name, cfg := range map[string]httpx.Config{
		"its own":          {KeepAliveTimeout: 2 * brief},
		"the idle timeout": {Conn: conn.Config{IdleTimeout: 2 * brief}},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, cfg, func(t *testing.T, f *fixture) {
				c, start := f.dial(), time.Now()
				c.expectUsable()
				c.expectEnd()
				expectElapsed(t, start, 2*brief)
			})
		})
	}
}

func TestStalledReaderIsClosed(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		cfg := httpx.Config{KeepAliveTimeout: time.Hour, Conn: conn.Config{IdleTimeout: 2 * brief}}
		if f.isHTTP2() { // The stall ends only the stream, and the connection is idle from then on.
			cfg.KeepAliveTimeout = time.Millisecond
		}
		f.start(cfg)
		f.write("big", noise())
		start := time.Now()
		_, r := f.stall("/big")
		f.awaitIdle()
		expectElapsed(t, start, 2*brief)
		r.expectCut()
	})
}

func TestSlowSteadyReaderIsNeverClosed(t *testing.T) {
	const timeout = 3 * brief
	serve(t, httpx.Config{Conn: conn.Config{IdleTimeout: timeout}}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		// The small buffer makes each read cause an acknowledgement, yet all the reads
		// together are too few to make the server's socket writable.
		c := f.dialWith(4 << 10)
		c.send(head("GET", "/big"))
		r := c.readHead("GET")
		piece := make([]byte, 4<<10)
		for start := time.Now(); time.Since(start) < 3*timeout; {
			before := time.Now()
			time.Sleep(timeout / 20)
			if time.Since(before) > timeout/2 {
				t.Skip("the machine is too busy to read steadily")
			}
			_, err := io.ReadFull(r.Body, piece)
			f.must(err)
		}
		if stats := f.Stats(); stats.Busy != 1 {
			t.Errorf("the download was given up: %+v", stats)
		}
	})
}
