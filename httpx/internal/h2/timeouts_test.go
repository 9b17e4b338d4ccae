package h2_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

func impatient(config httpx.Config) httpx.Config {
	config.Conn.IdleTimeout = brief
	return config
}

func TestStalledStreamsAreResetWhileTheConnectionLives(t *testing.T) {
	serve(t, impatient(route(echo)), func(t *testing.T, f *fixture) {
		c := f.dial(0)
		for _, s := range []*stream{c.get("/huge"), c.get("/ten"), c.post("/h")} {
			testenv.Eventually(t, "the stream is reset", func() bool {
				c.expectUsable()
				return s.wasReset
			})
			s.expectReset(http2.ErrCodeCancel)
		}
	})
}

func TestClosedConnectionWindowIsAStall(t *testing.T) {
	serve(t, impatient(httpx.Config{}), func(t *testing.T, f *fixture) {
		c := f.dialNarrow(openWindow)
		c.get("/huge").expectReset(http2.ErrCodeCancel)
		c.grant(0, len(ten))
		c.expectUsable()
	})
}

func TestClientThatOnlyPingsIsDisconnected(t *testing.T) {
	serve(t, impatient(httpx.Config{}), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		c.get("/huge").head("200")
		testenv.Eventually(t, "the connection is closed", func() bool {
			_ = c.WritePing(false, [8]byte{})
			_ = c.out.Flush()
			time.Sleep(20 * time.Millisecond) // This keeps the pings within the budget.
			return f.Stats().Conns == 0
		})
		if f.counter(control.Floods) > 0 {
			t.Error("the connection ended as a flood")
		}
	})
}

// outlastTimeouts returns when the idle timeout has passed twice, by the server's own clock.
func (c *client) outlastTimeouts() {
	c.f.t.Helper()
	for range 2 {
		c.post("/h", fromB).expectReset(http2.ErrCodeCancel)
	}
}

func TestWaitingForTheServerIsNoStall(t *testing.T) {
	t.Parallel()
	for name, sharing := range map[string]conn.Sharing{"seat": {ClientConns: 1}, "slot": {Slots: 1}, "rate": {ClientRate: 1}} {
		config := behindProxy(impatient(route(echo)))
		config.Conn.Sharing = sharing
		config.Routes["/patient"] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Hour))
			neverRead(w, r)
		})
		t.Run(name, func(t *testing.T) {
			servePlain(t, config, func(t *testing.T, f *fixture) {
				f.write("big", big())
				c := f.dial(openWindow)
				holder := c.get("/patient", fromA)
				if sharing.Slots > 0 { // The slot goes to a download that a rate keeps from ending.
					f.control.SetLimits(control.Limits{Slots: 1, ClientRate: 10_000})
					c.get("/big", fromA).head("200")
				}
				waiting := c.get("/big", fromA)
				c.outlastTimeouts()
				if waiting.complete || holder.wasReset {
					t.Fatalf("the download is complete: %v; the handler was reset: %v", waiting.complete, holder.wasReset)
				}
				f.control.SetLimits(control.Limits{})
				waiting.is("200", big())
			})
		})
	}
}

func TestWaitingForAMoreUrgentStreamIsNoStall(t *testing.T) {
	const timeout = 3 * brief // The client must open the window more often than this.
	servePlain(t, httpx.Config{Conn: conn.Config{IdleTimeout: timeout}}, func(t *testing.T, f *fixture) {
		c := f.dialNarrow(openWindow)
		urgent := c.get("/huge", "priority: u=0")
		urgent.awaitBytes(defaultWindow)
		other := c.get("/huge", "priority: u=7")
		for began := time.Now(); time.Since(began) < timeout+brief; time.Sleep(5 * time.Millisecond) {
			want := len(urgent.body) + len(other.body) + 1000
			c.grant(0, 1000)
			c.until("the window is used", func() bool { return len(urgent.body)+len(other.body) == want })
		}
		if other.wasReset {
			t.Error("the less urgent stream was reset")
		}
	})
}

func TestKeepAliveTimeout(t *testing.T) {
	serve(t, httpx.Config{KeepAliveTimeout: brief}, func(t *testing.T, f *fixture) {
		busy, idle := f.dial(0), f.dial(0)
		open := busy.get("/ten").head("200")
		idle.expectUsable()
		for len(idle.goAways) == 0 { // Pings do not keep it open.
			idle.roundTrip()
			time.Sleep(20 * time.Millisecond)
		}
		idle.answerShutdown()
		idle.expectEnd(firstGoAway, goAway{last: 1})
		open.finish()
		if len(busy.goAways) > 0 {
			t.Error("a connection with a stream counted as idle")
		}
	})
}

func TestQuietConnectionOutlastsTheIdleTimeout(t *testing.T) {
	serve(t, impatient(httpx.Config{KeepAliveTimeout: 2 * brief}), func(t *testing.T, f *fixture) {
		c := f.dial(0)
		c.expectUsable()
		c.answerShutdown()
		c.expectEnd(firstGoAway, goAway{last: 1})
	})
}

func TestHeadTimeout(t *testing.T) {
	servePlain(t, impatient(httpx.Config{HeadTimeout: 4 * brief}), func(t *testing.T, f *fixture) {
		preface := f.connect()
		_, err := io.WriteString(preface.socket, http2.ClientPreface[:20])
		f.must(err)

		noRequest := f.dial(0)
		noRequest.roundTrip()

		block, frame := f.dial(0), f.dial(0)
		block.expectUsable()
		f.must(block.WriteHeaders(http2.HeadersFrameParam{StreamID: 3, BlockFragment: block.encode(":method: GET")}))
		f.must(block.out.Flush())

		frame.expectUsable()
		_, err = frame.socket.Write([]byte{0, 0, 100, byte(http2.FrameHeaders), byte(http2.FlagHeadersEndHeaders), 0, 0, 0, 3, 0x82})
		f.must(err)

		preface.expectEnd(goAway{0, http2.ErrCodeProtocol})
		block.expectEnd(goAway{1, http2.ErrCodeProtocol})
		frame.expectEnd(goAway{1, http2.ErrCodeProtocol})
		noRequest.answerShutdown()
		noRequest.expectEnd(firstGoAway, goAway{})
	})
}
