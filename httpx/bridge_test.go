package httpx_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func route(pattern string, handler http.HandlerFunc) httpx.Config {
	return httpx.Config{Routes: map[string]http.Handler{pattern: handler}}
}

// serveHandler serves "/h" with a handler that is made anew for each engine,
// together with the test that drives it.
func serveHandler(t *testing.T, body func(t *testing.T, f *fixture, start func(http.HandlerFunc))) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		body(t, f, func(handler http.HandlerFunc) { f.start(route("/h", handler)) })
	})
}

func flush(w http.ResponseWriter) { w.(http.Flusher).Flush() }

func TestLongestRouteWins(t *testing.T) {
	routes := make(map[string]http.Handler)
	for _, pattern := range []string{"/exact", "/api/", "/api/v2/", "/api/v2/one"} {
		routes[pattern] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, pattern, " ", r.URL.Path) })
	}
	serve(t, httpx.Config{Routes: routes}, func(t *testing.T, f *fixture) {
		f.write("api/file", "shadowed")
		for target, want := range map[string]string{
			"/exact?a=b":    "/exact /exact",
			"/%65xact":      "/exact /exact",
			"/api/":         "/api/ /api/",
			"/api/file":     "/api/ /api/file",
			"/api/v2/one":   "/api/v2/one /api/v2/one",
			"/api/v2/one/x": "/api/v2/ /api/v2/one/x",
		} {
			f.get(target).is(200, want)
		}
		f.ask("DELETE", "/exact").status(200)
		f.expectStatus(404, "/exactly", "/exact/more", "/apis")
		f.expectTen("/ten")
		for _, target := range []string{"//api/file", "/./api/file", "/api%2ffile"} {
			if r := f.get(target); r.body == "shadowed" {
				r.errorf("got past the route")
			}
		}
	})
}

func TestHandlerSeesTheRequest(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		start(func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
			w.WriteHeader(http.StatusCreated)
			w.Header().Set("Late", "ignored")
			fmt.Fprintln(w, r.Method, r.RequestURI, r.Proto, r.Host, r.URL.Query().Get("q"), r.Header["X-Many"], r.ContentLength, r.RemoteAddr)
		})
		c := f.dial()
		c.ask("PATCH", "/h?q=a%20b", "x-many: 1", "X-MANY:  2 ").
			is(201, fmt.Sprintln("PATCH /h?q=a%20b", f.proto(), "test a b [1 2] 0", c.tcp.LocalAddr())).
			has("Set-Cookie", "a=1, b=2").has("Late", "")
		c.expectUsable()
	})
}

func TestHandlerResponsesAreFramed(t *testing.T) {
	handlers := map[string]http.HandlerFunc{
		"/nothing": func(http.ResponseWriter, *http.Request) {},
		"/stream":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, noise()[:1<<20]) },
		"/flushed": func(w http.ResponseWriter, _ *http.Request) {
			for _, piece := range []string{"a", "", "b"} {
				fmt.Fprint(w, piece)
				flush(w)
			}
		},
		"/length": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "3")
			fmt.Fprint(w, "abc")
			flush(w)
			fmt.Fprint(w, "excess")
		},
		"/short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "30")
			fmt.Fprint(w, "abc")
			flush(w)
		},
		"/204": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNoContent)
			fmt.Fprint(w, "excess")
		},
		"/304": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNotModified)
			flush(w)
		},
		"/close": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") },
	}
	cfg := httpx.Config{Routes: make(map[string]http.Handler)}
	for pattern, handler := range handlers {
		cfg.Routes[pattern] = handler
	}
	serve(t, cfg, func(t *testing.T, f *fixture) {
		c := f.dial()
		for target, body := range map[string]string{"/nothing": "", "/stream": noise()[:1<<20], "/flushed": "ab", "/length": "abc"} {
			c.ask("GET", target).is(200, body)
			c.ask("HEAD", target).is(200, "")
			c.expectUsable()
			if f.isHTTP2() {
				continue
			}

			old := f.dial()
			if r := old.exchange("GET "+target+" HTTP/1.0\r\n\r\n").is(200, body); r.TransferEncoding != nil {
				r.errorf("chunked")
			}
			old.expectEnd()
		}
		c.ask("HEAD", "/length").has("Content-Length", "3")
		c.ask("GET", "/204").status(204).has("Content-Length", "")
		c.ask("GET", "/304").status(304)
		c.expectUsable()
		c.expectEndOfHTTP1(c.ask("GET", "/close"))

		_, short := f.stall("/short")
		short.expectCut()
	})
}

func TestFlushReachesTheClient(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		pieces := make(chan string)
		defer close(pieces)
		start(func(w http.ResponseWriter, _ *http.Request) {
			flush(w)
			for piece := range pieces {
				fmt.Fprint(w, piece)
				flush(w)
			}
		})
		_, r := f.stall("/h")
		for _, piece := range []string{"one", "two"} {
			pieces <- piece
			got := make([]byte, len(piece))
			if _, err := io.ReadFull(r.Body, got); err != nil || string(got) != piece {
				t.Fatalf("got %q, error %v; want %q", got, err, piece)
			}
		}
	})
}

func TestBlockedHandlersDoNotHoldUpFiles(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		entered, release := make(chan bool, 8), make(chan bool)
		start(func(http.ResponseWriter, *http.Request) {
			entered <- true
			<-release
		})
		var blocked []*client
		for range cap(entered) {
			c := f.dial()
			c.send(head("GET", "/h") + head("GET", "/ten"))
			await(t, "the handler runs", entered)
			blocked = append(blocked, c)
		}
		f.occupy(8)
		close(release)
		for _, c := range blocked {
			c.read("GET").is(200, "")
			c.read("GET").is(200, ten)
		}
	})
}

func TestHandlerPanicEndsOnlyItsRequest(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != "early" {
				fmt.Fprint(w, "partial")
				flush(w)
			}
			if r.URL.RawQuery == "abort" {
				panic(http.ErrAbortHandler)
			}
			panic("broken " + r.URL.RawQuery)
		})
		f.get("/h?early").status(500)
		for _, target := range []string{"/h?abort", "/h?late"} {
			_, r := f.stall(target)
			r.expectCut()
		}
		f.expectTen("/ten")
		f.errorLog.awaitLine(t, "broken early")
		f.errorLog.awaitLine(t, "broken late")
		if strings.Contains(f.errorLog.String(), http.ErrAbortHandler.Error()) {
			t.Error("ErrAbortHandler was logged")
		}
	})
}

func TestHandlerIsCancelled(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*fixture, *client){
		"by a reset":        func(_ *fixture, c *client) { c.reset() },
		"by a cut shutdown": func(f *fixture, _ *client) { _ = await(f.t, "Shutdown returns", f.shutdown(0)) },
	} {
		t.Run(name, func(t *testing.T) {
			serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
				events := make(chan error, 2)
				start(func(w http.ResponseWriter, r *http.Request) {
					events <- r.Context().Err()
					<-r.Context().Done()
					_, err := io.WriteString(w, noise())
					events <- err
				})
				c := f.dial()
				c.send(head("GET", "/h"))
				f.must(await(t, "the handler runs", events))
				end(f, c)
				if await(t, "the context is cancelled", events) == nil {
					t.Error("a write to a dead connection succeeded")
				}
			})
		})
	}
}

func TestHandlerCannotSplitAResponse(t *testing.T) {
	serveHandler(t, func(t *testing.T, f *fixture, start func(http.HandlerFunc)) {
		start(func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["A"] = []string{"x\r\nInjected: 1", "x\nInjected: 2", "x\r\n\r\nbody", "x\x00"}
			w.Header()["Injected: 3\r\nB"] = []string{"x"}
			w.Header()["C\r\nInjected"] = []string{"4"}
			w.Header().Set("Transfer-Encoding", "chunked")
			fmt.Fprint(w, "intact")
		})
		c := f.dial()
		c.ask("GET", "/h").is(200, "intact").has("Injected", "")
		c.expectUsable()
	})
}
