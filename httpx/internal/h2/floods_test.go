package h2_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

// wasteful is each kind of input that costs the server work and delivers nothing. The
// function prepares a connection, and returns what writes one more round.
var wasteful = map[string]func(*client) (round func()){
	"rapid reset": func(c *client) func() { return func() { c.get("/ten").cancel() } },
	"provoked resets": func(c *client) func() {
		return func() { _ = c.WriteWindowUpdate(c.get("/huge").id, 0) }
	},
	"refused streams":   func(c *client) func() { return func() { c.get("/ten") } },
	"malformed heads":   func(c *client) func() { return func() { c.get("/ten", "Upper: case") } },
	"pings":             func(c *client) func() { return func() { _ = c.WritePing(false, [8]byte{}) } },
	"settings":          func(c *client) func() { return func() { _ = c.WriteSettings() } },
	"priorities":        func(c *client) func() { return func() { _ = c.WritePriority(1, http2.PriorityParam{}) } },
	"priority updates":  func(c *client) func() { return func() { _ = c.WritePriorityUpdate(1, "u=1") } },
	"unknown frames":    func(c *client) func() { return func() { _ = c.WriteRawFrame(0x77, 0, 0, nil) } },
	"window updates":    func(c *client) func() { return func() { _ = c.WriteWindowUpdate(0, 1) } },
	"empty fragments":   continuations(0),
	"endless fragments": continuations(300),
	"empty data": func(c *client) func() {
		s := c.post("/h")
		return func() { _ = c.WriteData(s.id, false, nil) }
	},
	"data after a reset": func(c *client) func() {
		s := c.post("/h")
		s.cancel()
		return func() { _ = c.WriteData(s.id, false, []byte(ten)) }
	},
	"tiny windows": func(c *client) func() {
		streams := atOnce(50, func(int) *stream { return c.get("/huge") })
		return func() {
			want := len(streams[0].body) + 1
			for _, s := range streams {
				_ = c.WriteWindowUpdate(s.id, 1)
			}
			c.until("a byte comes", func() bool { return len(streams[0].body) == want || len(c.goAways) > 0 })
		}
	},
	"header bomb":        headerBombs(maxPayload - 100),
	"small header bombs": headerBombs(12),
}

func continuations(size int) func(*client) func() {
	return func(c *client) func() {
		_ = c.WriteHeaders(http2.HeadersFrameParam{StreamID: 1})
		return func() { _ = c.WriteContinuation(1, false, make([]byte, size)) }
	}
}

// headerBombs sends heads that name one large entry of the table many times, with a byte for each.
func headerBombs(repeats int) func(*client) func() {
	return func(c *client) func() {
		field := "large: " + strings.Repeat("a", 3500)
		c.get("/ten", field).head("200")
		index := bytes.Clone(c.encode(field))
		block := append(bytes.Clone(c.encode(requestFields("GET", "/ten")...)), bytes.Repeat(index, repeats)...)
		sent := 0
		return func() {
			if sent++; sent <= 50 {
				c.writeBlock(c.newStream().id, block, true)
			}
		}
	}
}

func TestWastefulInputEndsTheConnection(t *testing.T) {
	servePlain(t, route(neverRead), func(t *testing.T, f *fixture) {
		const rounds = 4000 // The budget of 1000, and what a wait of 30 seconds adds to it.
		bystander, current := f.dial(0), ""
		defer func() {
			if t.Failed() {
				t.Log("the last case was", current)
			}
		}()
		for name, prepare := range wasteful {
			current = name
			c, floods := f.dial(0), f.counter(control.Floods)
			round := prepare(c)
			for i := 0; i < rounds && len(c.goAways) == 0; i++ {
				round()
			}
			c.expectFailure(http2.ErrCodeEnhanceYourCalm)
			if n := f.counter(control.Floods) - floods; n != 1 {
				t.Errorf("%d floods were counted", n)
			}
			f.awaitStreams(0)
			_ = c.socket.Close()
			bystander.expectUsable()
		}
	})
}

func TestFloodIsDisconnectedThoughItStaysOpen(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		c.get("/huge").head("200")
		for range 4000 {
			_ = c.WritePing(false, [8]byte{})
		}
		_ = c.out.Flush()
		testenv.Eventually(t, "the connection is closed", func() bool { return f.Stats().Conns == 0 })
	})
}

// An upload refills the budget. That must not let the answers to pings pile up for a client that never reads.
func TestUnreadAnswersAreBounded(t *testing.T) {
	const pings, piece = 100, 256
	const freeRounds = 20  // These have twice the pings of a budget, and their answers fit in the sockets.
	const maxRounds = 5000 // Their answers are 8 MB, which is more than the sockets hold.
	var progress sync.Map  // For each server's address, a channel that is told of each round that the handler has read.
	servePlain(t, route(func(_ http.ResponseWriter, r *http.Request) {
		read, _ := progress.Load(r.Header.Get("Server-Address"))
		defer close(read.(chan struct{}))
		for err := error(nil); err == nil; _, err = io.CopyN(io.Discard, r.Body, 2*pings*piece) {
			read.(chan struct{}) <- struct{}{}
		}
	}), func(t *testing.T, f *fixture) {
		read := make(chan struct{}, 1)
		progress.Store(f.address, read)
		c := f.dial(openWindow)
		s := c.post("/h", "server-address: "+f.address)
		f.must(c.out.Flush())
		rounds := 0
		for range read {
			rounds++
			switch rounds {
			case freeRounds:
				c.get("/huge").head("200") // It fills the sockets.
			case maxRounds:
				t.Fatal("the server still answers pings")
			}
			for range pings {
				_ = c.WriteData(s.id, false, make([]byte, piece))
				_ = c.WriteData(s.id, false, make([]byte, piece))
				_ = c.WritePing(false, [8]byte{})
			}
			_ = c.out.Flush()
		}
		if f.counter(control.Floods) != 1 || rounds < freeRounds {
			t.Errorf("the upload ended after %d rounds, with %d floods", rounds, f.counter(control.Floods))
		}
	})
}

func TestStalledStreamsHoldBoundedMemory(t *testing.T) {
	servePlain(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const size, limit = 16 << 10, 64 << 20
		f.write("small", noise()[:size])
		for held := 0; ; held += 100 * size {
			if held > limit {
				t.Fatalf("stalled streams hold %d bytes, and none is refused", held)
			}
			c := f.dial(0)
			last := atOnce(100, func(int) *stream { return c.get("/small") })[99]
			c.until("the last is answered", func() bool { return last.status != "" || last.wasReset })
			if last.wasReset {
				last.expectReset(http2.ErrCodeRefusedStream)
				break
			}
		}
		f.dial(0).expectUsable()
	})
}

func TestSeekingPlayerStaysWithinTheBudget(t *testing.T) {
	servePlain(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("film", noise())
		c := f.dial(2000)
		for range 75 { // Seeks go 20 at a time, so that waiting does little to refill the budget.
			seek := func(i int) *stream { return c.get("/film", fmt.Sprintf("range: bytes=%d-", i*100_000)) }
			for i, s := range atOnce(20, seek) {
				s.awaitBytes(2000)
				c.grant(0, 2000)
				s.cancel()
				if string(s.body) != noise()[i*100_000:][:2000] {
					t.Fatalf("stream %d got the wrong bytes", s.id)
				}
			}
		}
		c.expectUsable()
	})
}

func TestAnsweringEverySmallFrameStaysWithinTheBudget(t *testing.T) {
	servePlain(t, route(func(w http.ResponseWriter, r *http.Request) {
		for event := make([]byte, 1); ; {
			if _, err := io.ReadFull(r.Body, event); err != nil {
				return
			}
			_, _ = w.Write(event)
			_ = http.NewResponseController(w).Flush()
		}
	}), func(t *testing.T, f *fixture) {
		c := f.dial(defaultWindow)
		streams := atOnce(50, func(int) *stream { return c.post("/h") })
		for i := range 30 {
			for _, s := range streams {
				s.send("x", false)
			}
			for _, s := range streams {
				s.awaitBytes(i + 1)
				c.grant(0, 1)
				c.grant(s.id, 1)
			}
		}
		c.expectUsable()
	})
}
