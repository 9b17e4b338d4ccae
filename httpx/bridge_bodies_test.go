package httpx_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

// reflectBody answers with the request's body, once it has all of it.
func reflectBody(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = w.Write(body)
}

func post(body string, fields ...string) string {
	return head("POST", "/h", append(fields, fmt.Sprint("Content-Length: ", len(body)))...) + body
}

var chunkedPost = head("POST", "/h", "Transfer-Encoding: chunked")

func inChunks(body string, size int) string {
	var framed strings.Builder
	for chunk := range slices.Chunk([]byte(body), size) {
		fmt.Fprintf(&framed, "%x\r\n%s\r\n", len(chunk), chunk)
	}
	return framed.String() + "0\r\n\r\n"
}

func TestRequestBodies(t *testing.T) {
	serve(t, route("/h", reflectBody), func(t *testing.T, f *fixture) {
		c := f.dial()
		for _, body := range []string{"", "a", head("GET", "/missing"), noise()[:3<<20+1]} {
			for _, request := range []string{post(body), chunkedPost + inChunks(body, 7+len(body)/50)} {
				c.exchange(request+head("GET", "/ten")).is(200, body)
				c.read("GET").is(200, ten)
			}
		}
		for _, b := range []byte(chunkedPost + "00A;name=\"v\"\r\n" + ten + "\r\n1\r\n\n\r\n0\r\nTrailer-Field: x\r\n\r\n") {
			c.send(string(b))
			time.Sleep(50 * time.Microsecond) // The pause makes most bytes arrive separately.
		}
		c.read("POST").is(200, ten+"\n")
		c.expectUsable()
	})
}

func TestBadChunksAreRefusedAndClosed(t *testing.T) {
	// The handler ignores the error, so the status is the server's.
	careless := func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }
	serve(t, route("/h", careless), func(t *testing.T, f *fixture) {
		for _, chunk := range []string{
			"x\r\n", "\r\n", "-1\r\na\r\n", "+1\r\na\r\n", "0x1\r\na\r\n", " 1\r\na\r\n", "10000000000000001\r\na\r\n",
			"1\r\nab\r\n", "1\na\r\n", "1\r\na\n", "1;x\ny\r\na\r\n",
		} {
			c := f.dial()
			c.exchange(chunkedPost + chunk + "0\r\n\r\n" + head("GET", "/ten")).status(400)
			c.expectEnd()
		}
	})
}

func TestUnfinishedBodyIsAnError(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		idle time.Duration
		end  func(*client)
	}{
		"half-closed": {0, (*client).closeWrite},
		"reset":       {0, (*client).reset},
		"stalled":     {2 * brief, func(*client) {}},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, f *fixture) {
				events := make(chan error, 2)
				cfg := route("/h", func(_ http.ResponseWriter, r *http.Request) {
					events <- nil
					_, err := io.ReadAll(r.Body)
					events <- err
				})
				cfg.Conn = conn.Config{IdleTimeout: test.idle}
				f.start(cfg)
				for _, request := range []string{strings.TrimSuffix(post(ten), "9"), chunkedPost + "1\r\na\r\n"} {
					c := f.dial()
					c.send(request)
					f.must(await(t, "the handler runs", events))
					test.end(c)
					if await(t, "the read ends", events) == nil {
						t.Errorf("%q passed for a whole body", request)
					}
				}
			})
		})
	}
}

func TestContinueIsSentOnlyWhenTheBodyIsRead(t *testing.T) {
	const expect = "Expect: 100-Continue"
	picky := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		reflectBody(w, r)
	}
	serve(t, route("/h", picky), func(t *testing.T, f *fixture) {
		c := f.dial()
		c.ask("POST", "/h", expect, "Content-Length: 10").status(100)
		c.exchange(ten).is(200, ten)
		c.expectEndOfHTTP1(c.ask("PUT", "/h", expect, "Content-Length: 10").status(403))

		if !f.isHTTP2() {
			f.dial().exchange(strings.Replace(post(ten, expect), "HTTP/1.1", "HTTP/1.0", 1)).is(200, ten)
		}
	})
}

func TestBodyThatAHandlerLeavesIsNotARequest(t *testing.T) {
	ignore := func(http.ResponseWriter, *http.Request) {}
	serve(t, route("/h", ignore), func(t *testing.T, f *fixture) {
		for _, count := range []int{1, 20_000} {
			c := f.dial()
			if r := c.exchange(post(strings.Repeat(head("GET", "/missing"), count))).is(200, ""); r.Close {
				c.expectEnd()
			} else {
				c.expectUsable()
			}
		}
	})
}

func TestBodiesStreamBothWaysAtOnce(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }
	serve(t, route("/h", echo), func(t *testing.T, f *fixture) {
		c := f.dial()
		sent := c.sendInBackground(chunkedPost + inChunks(noise(), 100_003))
		c.read("POST").is(200, noise())
		f.must(<-sent)
	})
}

// A flood is far more than sockets can buffer.
const (
	floodPiece  = 64 << 10
	floodPieces = 1024
)

// flood writes until it is done or fails, and counts the pieces.
func flood(pieces *atomic.Int64, write func(string) error) {
	for pieces.Load() < floodPieces && write(noise()[:floodPiece]) == nil {
		pieces.Add(1)
	}
}

func expectHeldBack(t *testing.T, pieces *atomic.Int64) {
	t.Helper()
	testenv.Eventually(t, "the flood stops", func() bool {
		before := pieces.Load()
		time.Sleep(brief / 2)
		return before > 0 && pieces.Load() == before
	})
	if n := pieces.Load(); n > floodPieces/2 {
		t.Errorf("%d MiB were taken although nobody reads", n*floodPiece>>20)
	}
}

func TestSlowClientHoldsBackTheHandler(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		var pieces atomic.Int64
		start(func(w http.ResponseWriter, _ *http.Request) {
			flood(&pieces, func(piece string) error {
				_, err := io.WriteString(w, piece)
				return err
			})
		})
		_, r := f.stall("/h")
		expectHeldBack(t, &pieces)
		if n, err := io.Copy(io.Discard, r.Body); n != floodPiece*floodPieces || err != nil {
			t.Errorf("got %d bytes, error %v", n, err)
		}
	})
}

func TestSlowHandlerHoldsBackTheClient(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		release := make(chan bool)
		start(func(w http.ResponseWriter, r *http.Request) {
			<-release
			n, err := io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, n, err)
		})
		c := f.dial()
		c.send(head("POST", "/h", fmt.Sprint("Content-Length: ", floodPiece*floodPieces)))
		var pieces atomic.Int64
		go flood(&pieces, c.write)
		expectHeldBack(t, &pieces)
		close(release)
		c.read("POST").is(200, fmt.Sprint(floodPiece*floodPieces, nil))
	})
}
