package httpx_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func TestHandlerCanSetAReadDeadline(t *testing.T) {
	serve(t, route("/h", func(w http.ResponseWriter, r *http.Request) {
		if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(brief)); err != nil {
			t.Error(err)
		}
		_, err := io.ReadAll(r.Body)
		fmt.Fprint(w, errors.Is(err, os.ErrDeadlineExceeded))
	}), func(t *testing.T, f *fixture) {
		c := f.dial()
		c.expectEndOfHTTP1(c.exchange(head("POST", "/h", "Content-Length: 10")+"part").is(200, "true"))
	})
}

func TestAWriteAfterItsDeadlineBreaksTheResponse(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		result := make(chan error, 1)
		start(func(w http.ResponseWriter, _ *http.Request) {
			flush(w)
			control := http.NewResponseController(w)
			_ = control.SetWriteDeadline(time.Now().Add(brief))
			_, err := io.WriteString(w, noise())
			_ = control.SetWriteDeadline(time.Time{}) // This must not let the response end as if it were whole.
			result <- err
		})
		_, r := f.stall("/h")
		if err := await(t, "the write fails", result); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the write gave %v", err)
		}
		r.expectCut()
	})
}

func TestADeadlineReplacesTheIdleTimeout(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		const idle = 5 * brief
		idled := make(chan struct{})
		cfg := route("/h", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "plain" {
				<-r.Context().Done()
				close(idled)
				return
			}
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Hour))
			flush(w)
			<-idled
			fmt.Fprint(w, "done")
		})
		cfg.Conn.IdleTimeout = idle
		f.start(cfg)
		_, withDeadline := f.stall("/h")
		time.Sleep(idle / 4) // The first connection would now reach its idle timeout first.
		f.dial().send(head("GET", "/h?plain"))
		withDeadline.finish().is(200, "done")
	})
}

func TestHandlerLearnsOfAPlainClose(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		events := make(chan string, 4)
		start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "streaming" {
				flush(w)
			}
			events <- "began"
			<-r.Context().Done()
			events <- "cancelled"
		})
		waiting := f.dial()
		waiting.send(head("GET", "/h"))
		streaming, _ := f.stall("/h?streaming")
		for range 2 {
			await(t, "both handlers run", events)
		}
		if f.cert != nil { // A session ticket that is left unread would turn the close into a reset.
			waiting.expectSilence()
		}
		waiting.close()
		streaming.close()
		for range 2 {
			await(t, "both contexts end", events)
		}
	})
}

func TestAHalfClosedClientGetsASlowResponse(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		release := make(chan struct{})
		start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "streaming" {
				flush(w)
			}
			<-release
			if r.URL.RawQuery == "hinting" {
				w.WriteHeader(http.StatusEarlyHints)
			}
			fmt.Fprint(w, r.Context().Err())
		})
		waiting, hinted := f.dial(), f.dial()
		waiting.send(head("GET", "/h") + head("GET", "/ten"))
		hinted.send(head("GET", "/h?hinting"))
		streaming, stream := f.stall("/h?streaming")
		for _, c := range []*client{waiting, hinted, streaming} {
			c.closeWrite()
		}
		for _, c := range []*client{waiting, hinted, streaming} {
			_, err := c.in.Peek(1) // The server has tested whether the client is still there.
			f.must(err)
		}
		close(release)
		waiting.read("GET").is(200, "<nil>")
		waiting.read("GET").is(200, ten)
		hinted.read("GET").status(http.StatusEarlyHints)
		hinted.read("GET").is(200, "<nil>")
		stream.finish().is(200, "<nil>")
		streaming.expectEnd()
	})
}

func TestANegativeMaxInputIsRefused(t *testing.T) {
	listener, err := conn.Listen("127.0.0.1:0")
	if err == nil {
		_, err = httpx.Start(httpx.Config{Root: t.TempDir(), Conn: conn.Config{MaxInput: -1}}, listener)
	}
	if err == nil || !strings.Contains(err.Error(), "negative") {
		t.Errorf("got %v", err)
	}
}

func TestAReadDeadlineAfterTheBodyDoesNotEndTheResponse(t *testing.T) {
	const pause = 2500 * time.Millisecond // ServeHTTP waits 2 seconds once net/http has ended a request's context.
	cfg := route("/h", func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Millisecond))
		time.Sleep(pause)
		_, _ = io.WriteString(w, "late")
	})
	serve(t, cfg, func(t *testing.T, f *fixture) { f.get("/h").is(200, "late") })
}
