package h2_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"github.com/ringserve/ringserve/httpx"
)

// echo answers with the request's body, once all of it has come.
func echo(w http.ResponseWriter, r *http.Request) {
	if body, err := io.ReadAll(r.Body); err == nil {
		_, _ = w.Write(body)
	}
}

// neverRead runs until its stream ends.
func neverRead(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestRequestBodies(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		for _, size := range []int{0, 1, defaultWindow, defaultWindow + 1, 5 << 19} { // Together they exceed half of the connection's window.
			for _, fields := range [][]string{nil, {fmt.Sprint("content-length: ", size)}} {
				s := c.post("/h", fields...)
				s.send(noise()[:size], true)
				s.is("200", noise()[:size])
			}
		}
	})
}

func TestPaddingIsGivenBackToTheWindow(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		const frames, frameSize = 400, 1 + len(ten) + 255
		c := f.dial(openWindow)
		s := c.post("/h")
		for range frames {
			c.until("the window opens", func() bool { return s.window >= frameSize })
			f.must(c.WriteDataPadded(s.id, false, []byte(ten), make([]byte, 255)))
			s.window -= frameSize
		}
		s.send("", true)
		s.is("200", strings.Repeat(ten, frames))
	})
}

func TestBodyOfTheWrongLength(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		for _, body := range []string{"", "1234", "123456"} {
			s := c.post("/h", "content-length: 5")
			s.send(body, true)
			s.expectReset(http2.ErrCodeProtocol)
		}
		c.expectUsable()
	})
}

func TestUnreadBodyHoldsUpOnlyItsStream(t *testing.T) {
	config := route(echo)
	config.Routes["/never"] = http.HandlerFunc(neverRead)
	serve(t, config, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		unread := c.post("/never")
		for sent := 0; unread.window > 0; c.roundTrip() {
			sent += unread.window
			if sent > 2<<20 {
				t.Fatalf("the server takes %d bytes that nothing reads", sent)
			}
			unread.send(noise()[:unread.window], false)
		}
		other := c.post("/h")
		other.send(big(), true)
		other.is("200", big())

		for range unread.window/maxPayload + 1 {
			f.must(c.WriteData(unread.id, false, make([]byte, maxPayload)))
		}
		unread.expectReset(http2.ErrCodeFlowControl)
		c.expectUsable()
	})
}

func TestExpectContinue(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		s := c.post("/h", "expect: 100-continue")
		c.until("100 comes", func() bool { return len(s.interim) > 0 })
		s.send(ten, true)
		s.is("200", ten)
		refused := c.post("/ten", "expect: 100-continue").head("405")
		if fmt.Sprint(s.interim, refused.interim) != "[100] []" {
			t.Errorf("the interim responses are %v and %v", s.interim, refused.interim)
		}
	})
}

func TestEarlyResponse(t *testing.T) {
	early := route(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, ten) })
	serve(t, early, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		began := time.Now()
		ends, goesOn, silent := c.post("/h"), c.post("/h"), c.post("/h")
		ends.send(ten, true)
		goesOn.is("200", ten).send(noise()[:goesOn.window], false)
		goesOn.expectReset(http2.ErrCodeNo)
		if time.Since(began) < time.Second/2 { // A slow machine can only make it longer.
			t.Error("a stream was reset as soon as its window was used up, which makes curl drop the response")
		}
		silent.is("200", ten).expectReset(http2.ErrCodeNo)
		if ends.is("200", ten).wasReset {
			t.Error("a complete request was reset")
		}

		// These frames may have been on their way when the reset was sent.
		silent.send(ten, false)
		c.writeBlock(silent.id, c.encode("checksum: 1"), true)
		c.expectUsable()
		f.awaitStreams(0)
	})
}

func TestTrailers(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		post := func(endsStream bool, trailer string) *stream {
			s := c.post("/h")
			s.send(ten, false)
			c.writeBlock(s.id, c.encode(trailer), endsStream)
			return s
		}
		post(true, "checksum: 1").is("200", ten)
		post(false, "checksum: 1").expectReset(http2.ErrCodeProtocol)
		post(true, ":path: /").expectReset(http2.ErrCodeProtocol)
		post(true, "Checksum: 1").expectReset(http2.ErrCodeProtocol)
		c.expectUsable()
	})
}

// The handler adds to its body while the stream still waits for a window, and then never again.
func TestHandlerOutputThatCameDuringAWaitIsSent(t *testing.T) {
	serve(t, route(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, ten)
		_ = http.NewResponseController(w).Flush()
		echo(w, r)
	}), func(t *testing.T, f *fixture) {
		c := f.dial(0)
		s := c.post("/h").head("200")
		s.send(ten, true)
		for range 10 {
			c.roundTrip()
		}
		c.grant(s.id, openWindow)
		s.is("200", ten+ten)
	})
}

func TestLargeResponseHead(t *testing.T) {
	value := strings.Repeat("{|}~", 12_000) // Huffman's code does not shorten these.
	serve(t, route(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Large", value)
		w.WriteHeader(http.StatusNoContent)
	}), func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		for _, s := range []*stream{c.get("/h"), c.get("/h")} {
			if got := s.is("204", "").fields["large"]; got != value {
				t.Errorf("the field has %d bytes, want %d", len(got), len(value))
			}
		}
		c.expectUsable()
	})
}

// RFC 9113 section 8.2.2 makes a response with any of these malformed.
func TestResponseHasNoFieldsOfTheConnection(t *testing.T) {
	names := []string{"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}
	serve(t, route(func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range names {
			w.Header().Set(name, "x")
		}
	}), func(t *testing.T, f *fixture) {
		s := f.dial(openWindow).get("/h").is("200", "")
		for _, name := range names {
			if _, has := s.fields[name]; has {
				t.Errorf("the response has the field %s", name)
			}
		}
	})
}

func TestLargeRequestHeads(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		c.get("/ten", "large: "+strings.Repeat("~", 30_000)).is("200", ten)
		c.get("/ten", "large: "+strings.Repeat("~", 40_000), "after: it").head("431")
		c.get("/ten", "after: it").is("200", ten) // The refused head has added this field to the table.
		c.get("/" + strings.Repeat("a", 40_000)).head("414")
	})
}

func TestStreamIDsMustRise(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		c.nextID = 5
		c.expectUsable()
		c.nextID = 3
		c.get("/ten")
		c.expectEnd(goAway{5, http2.ErrCodeProtocol})
	})
}

func TestFramesThatArriveByteByByte(t *testing.T) {
	serve(t, route(echo), func(t *testing.T, f *fixture) {
		c := f.connect()
		c.out.Reset(bytewise{c.socket})
		_, _ = c.out.WriteString(http2.ClientPreface)
		c.setWindows(100)
		s := c.post("/h")
		s.send(ten, true)
		s.is("200", ten)
	})
}

type bytewise struct{ io.Writer }

func (w bytewise) Write(p []byte) (int, error) {
	for i := range p {
		if _, err := w.Writer.Write(p[i : i+1]); err != nil {
			return i, err
		}
	}
	return len(p), nil
}

func TestBlockMayBeginWithTwoTableSizes(t *testing.T) {
	servePlain(t, httpx.Config{}, func(_ *testing.T, f *fixture) {
		c := f.dial(0)
		for _, smallest := range []uint32{2000, 100, 30, 0} {
			c.expectUsable() // The table is not empty.
			c.encoder.SetMaxDynamicTableSize(smallest)
			c.encoder.SetMaxDynamicTableSize(4096)
			c.expectUsable()
		}
		const sizeOf4096 = "\x3f\xe1\x1f"
		c.writeBlock(c.nextID, []byte(sizeOf4096+"\x82"+sizeOf4096), true) // No size may follow a field.
		c.expectFailure(http2.ErrCodeCompression)
	})
}
