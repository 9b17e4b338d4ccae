package h2_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

var firstGoAway = goAway{last: 1<<31 - 1}

// answerShutdown waits for the first GOAWAY, and answers the ping that follows it.
func (c *client) answerShutdown() {
	c.f.t.Helper()
	c.until("the server pings", func() bool { return len(c.pings) > 0 })
	c.f.must(c.WritePing(true, c.pings[0]))
}

func (f *fixture) awaitDone() {
	f.t.Helper()
	testenv.Eventually(f.t, "the server has stopped", func() bool {
		select {
		case <-f.control.Done():
			return true
		default:
			return false
		}
	})
}

func TestGracefulEndLosesNoRequest(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*fixture){
		"Shutdown": func(f *fixture) { _ = f.Shutdown(f.t.Context()) },
		"Retire":   func(f *fixture) { f.control.Retire() },
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, route(echo), func(t *testing.T, f *fixture) {
				f.write("big", big())
				c := f.dial(1000)
				download, upload := c.get("/big").head("200"), c.post("/h")
				c.roundTrip()
				go stop(f)
				c.until("the first GOAWAY comes", func() bool { return len(c.goAways) > 0 })

				onItsWay := c.get("/ten")
				c.answerShutdown()
				tooLate := c.post("/h")
				tooLate.send(ten, true)
				onItsWay.is("200", ten)
				upload.send(ten, true)
				upload.is("200", ten)
				c.grant(download.id, bigSize)
				download.is("200", big())
				c.expectEnd(firstGoAway, goAway{last: onItsWay.id})
				if tooLate.status != "" {
					t.Error("a request beyond the second GOAWAY was answered")
				}
				f.awaitDone()
			})
		})
	}
}

func TestShutdownDoesNotDependOnTheAnswerToItsPing(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		c.expectUsable()
		go func() { _ = f.Shutdown(t.Context()) }()
		c.expectEnd(firstGoAway, goAway{last: 1})
		f.awaitDone()
	})
}

func TestLaterGoAwayNamesNoHigherStream(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		open := c.get("/ten").head("200")
		f.control.Retire()
		c.answerShutdown()
		c.get("/ten")
		c.grant(0, 0)
		c.expectEnd(firstGoAway, goAway{last: open.id}, goAway{open.id, http2.ErrCodeProtocol})
	})
}

func TestShutdownCutsWhatOutlastsIt(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(1000)
		s := c.get("/huge").head("200")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := f.Shutdown(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("Shutdown returned %v", err)
		}
		for c.read() == nil {
			if s.complete {
				t.Fatal("a download that was cut looks complete")
			}
		}
	})
}

// The fixture checks at the end that the server holds nothing.
func TestVanishingClientsLeaveNothingBehind(t *testing.T) {
	config := route(echo)
	config.Conn.Sharing.ClientConns, config.Conn.Sharing.Slots = 5, 1
	serve(t, config, func(t *testing.T, f *fixture) {
		for round := range 6 {
			c := f.dial(uint32(round%3) * 500_000)
			first := c.get("/huge")
			c.get("/huge", "range: bytes=0-9,100-5000000")
			c.get("/")
			c.get("/missing").cancel()
			c.post("/ten")
			for range 4 {
				c.post("/h").send(ten, false)
			}
			f.must(c.WriteHeaders(http2.HeadersFrameParam{StreamID: c.nextID, BlockFragment: c.encode(":method: GET")}))
			f.must(c.out.Flush())
			if round%2 == 0 {
				first.head("200")
			}
			_ = c.socket.Close()
			testenv.Eventually(t, "the connection is gone", func() bool { return f.Stats().Conns == 0 })
		}
		// Every seat is free again.
		c := f.dial(0)
		for range 5 {
			c.get("/ten").head("200")
		}
	})
}

func TestHalfCloseWithAnOpenStreamGetsGoAway(t *testing.T) {
	serve(t, httpx.Config{}, func(_ *testing.T, f *fixture) {
		c := f.dial(0)
		open := c.get("/ten").head("200")
		f.must(c.socket.(interface{ CloseWrite() error }).CloseWrite())
		c.expectEnd(goAway{last: open.id})
	})
}

// The client reads nothing, so the connection itself outlasts the error.
func TestTLSErrorEndsStreamsAtOnce(t *testing.T) {
	serveOver(t, []string{"tls"}, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		c.get("/huge").head("200")
		var sent int64
		testenv.Eventually(t, "the socket is full", func() bool {
			before := sent
			for _, transfer := range f.control.Snapshot().Transfers {
				sent = transfer.Sent
			}
			return sent > 0 && sent == before
		})
		_, err := io.WriteString(c.socket.(*tls.Conn).NetConn(), "This is not a record.")
		f.must(err)
		f.awaitStreams(0)
		var total uint64
		for name, n := range f.control.Counters() {
			if strings.HasPrefix(name, control.SentBy) {
				total += n
			}
		}
		if total > hugeSize/2 {
			t.Errorf("%d bytes were read for a client that took none", total)
		}
		_ = c.socket.Close()
	})
}
