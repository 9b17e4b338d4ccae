package httpx_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

func TestPersistenceFollowsVersionAndConnectionField(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, request := range []string{
			head("GET", "/ten", "Connection: close"),
			head("GET", "/ten", "Connection: TE, CLOSE"),
			head("GET", "/ten", "Connection: keep-alive", "Connection: close"),
			"GET /ten HTTP/1.0\r\n\r\n",
		} {
			c := f.dial()
			c.exchange(request+head("GET", "/ten")).is(200, ten).closes()
			c.expectEnd()
		}

		c := f.dial()
		c.ask("GET", "/ten").is(200, ten)
		c.ask("GET", "/ten", "Connection: closely").is(200, ten)
		r := c.exchange("GET /ten HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").is(200, ten)
		if !strings.EqualFold(r.Header.Get("Connection"), "keep-alive") {
			r.errorf("keep-alive is not confirmed")
		}
		c.expectUsable()
	})
}

func TestHTTP10IsNeverChunked(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for i := range 400 {
			f.write(fmt.Sprintf("%0200d", i), "")
		}
		for _, fields := range []string{"", "Connection: keep-alive\r\n"} {
			r := f.dial().exchange("GET / HTTP/1.0\r\n" + fields + "\r\n").status(200)
			if r.TransferEncoding != nil || r.body != f.get("/").body {
				r.errorf("coding %v, and %d bytes", r.TransferEncoding, len(r.body))
			}
		}
	})
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("medium", noise()[:40_000])
		f.write("large", noise()[:1<<20])
		f.write("dir/a", "a")
		kinds := []struct {
			method, target string
			status         int
			body           string
		}{
			{"GET", "/ten", 200, ten},
			{"HEAD", "/large", 200, ""},
			{"GET", "/medium", 200, noise()[:40_000]},
			{"GET", "/missing", 404, f.get("/missing").body},
			{"GET", "/dir/", 200, f.get("/dir/").body},
			{"GET", "/dir/a", 200, "a"},
			{"GET", "/large", 200, noise()[:1<<20]},
		}
		var batch string
		for _, kind := range kinds {
			batch += head(kind.method, kind.target)
		}
		expectBatch := func(c *client) {
			for _, kind := range kinds {
				c.read(kind.method).is(kind.status, kind.body)
			}
		}

		c := f.dial()
		c.send(strings.Repeat(batch, 5))
		for range 5 {
			expectBatch(c)
		}
		for _, size := range []int{1, 2, 7, 33} {
			for piece := range slices.Chunk([]byte(batch), size) {
				c.send(string(piece))
				time.Sleep(50 * time.Microsecond) // The pause makes most pieces arrive separately.
			}
			expectBatch(c)
		}
	})
}

func TestPipelineDeeperThanAnyBuffer(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const depth = 5000
		f.write("file", noise()[:depth+1000])
		var requests strings.Builder
		for i := range depth {
			requests.WriteString(head("GET", "/file", fmt.Sprintf("Range: bytes=%d-%d", i, i+999)))
		}
		c := f.dial()
		sent := c.sendInBackground(requests.String())
		for i := 0; i < depth && !t.Failed(); i++ {
			c.read("GET").is(206, noise()[i:i+1000])
		}
		f.must(<-sent)
	})
}

func TestMalformedRequestsAreRefusedAndClosed(t *testing.T) {
	refused := map[int][]string{
		400: {
			"GET /ten HTTP/1.1\r\n\r\n",
			head("GET", "/ten", "Host: test"),
			"GET /ten HTTP/1.1\r\nHost: a b\r\n\r\n",
			"GET /ten HTTP/1.1\r\nHost: a/b\r\n\r\n",
			"GET /ten HTTP/1.1\r\nHost: user@a\r\n\r\n",
			"GET /ten HTTP/1.1\r\nHost : test\r\n\r\n",
			"GET /ten HTTP/1.1\r\n Host: test\r\n\r\n",
			head("GET", "/ten", "A: b", " folded"),
			head("GET", "/ten", "A: b", "\tC: d"),
			head("GET", "/ten", "A: b\x00c"),
			head("GET", "/ten", "A: b\rC: d"),
			head("GET", "/ten", "A: b\x7f"),
			head("GET", "/ten", "A(b): c"),
			head("GET", "/ten", "N\xe4me: c"),
			head("GET", "/ten", ": c"),
			head("GET", "/ten", "no colon"),
			head("GET", "/t\x01n"),
			head("GET", "/t n"),
			head("G(T", "/ten"),
			"GET /ten\r\n\r\n",
			"GET /ten HTTP/1\r\nHost: test\r\n\r\n",
			"GET /ten HTTP/1.1x\r\nHost: test\r\n\r\n",

			head("POST", "/ten", "Content-Length: 5", "Transfer-Encoding: chunked") + "0\r\n\r\n",
			head("POST", "/ten", "Transfer-Encoding: chunked", "Content-Length: 0") + "0\r\n\r\n",
			head("POST", "/ten", "Content-Length: 1", "Content-Length: 2"),
			head("POST", "/ten", "Content-Length: 1, 2"),
			head("POST", "/ten", "Content-Length: +1"),
			head("POST", "/ten", "Content-Length: -1"),
			head("POST", "/ten", "Content-Length: 0x1"),
			head("POST", "/ten", "Content-Length:"),
			head("POST", "/ten", "Content-Length: 9223372036854775808"),
			head("POST", "/ten", "Content-Length: 18446744073709551617"),
			head("POST", "/ten", "Transfer-Encoding: gzip"),
			head("POST", "/ten", "Transfer-Encoding: chunked, gzip"),
			head("POST", "/ten", "Transfer-Encoding: chunked", "Transfer-Encoding: gzip"),
			"POST /ten HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
		},
		414: {head("GET", "/"+strings.Repeat("a", 8<<10))},
		431: {
			head("GET", "/ten", "A: "+strings.Repeat("a", 32<<10)),
			head("GET", "/ten", slices.Repeat([]string{"A: " + strings.Repeat("a", 1000)}, 33)...),
		},
		501: {head("POST", "/ten", "Transfer-Encoding: gzip, chunked") + "0\r\n\r\n"},
		505: {"GET /ten HTTP/2.0\r\nHost: test\r\n\r\n"},
	}
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for status, requests := range refused {
			for _, request := range requests {
				if f.isHTTP2() && !expressibleInHTTP2(request) {
					continue
				}
				c := f.dial()
				if !f.isHTTP2() {
					request += head("GET", "/ten") // What follows must never be taken for a request.
				}
				c.expectEndOfHTTP1(c.exchange(request).status(status))
			}
		}
	})
}

func TestUnusualSpellingIsServed(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for _, request := range []string{
			"\r\n" + head("GET", "/ten"),
			"GET /ten HTTP/1.1\r\nhOsT:test\r\n\r\n",
			"GET /ten HTTP/1.1\r\nHost: \t [::1]:80 \t\r\n\r\n",
			"GET /ten HTTP/1.7\r\nHost: test\r\n\r\n",
			head("GET", "/ten", "User-Agent: caf\xc3\xa9 \xff\tx", "Empty:"),
			head("GET", "/ten", "Content-Length: 0"),
			head("GET", "/ten", "Cookie: "+strings.Repeat("a", 31<<10)),
			head("GET", "/ten?"+strings.Repeat("a", 8<<10-len("/ten?"))),
			head("GET", "http://elsewhere/ten"),
			head("GET", "HTTP://elsewhere:8080/ten?a=b"),
		} {
			c.exchange(request).is(200, ten)
		}
		c.ask("GET", "/ten", "rAnGe:\t BYTES=1-2 ").is(206, "12")
	})
}

func TestAbsoluteTargetReplacesHost(t *testing.T) {
	host := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host) }
	serve(t, route("/host", host), func(t *testing.T, f *fixture) {
		f.get("/host").is(200, "test")
		f.get("http://elsewhere:81/host").is(200, "elsewhere:81")
	})
}

func TestMethods(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, target := range []string{"/ten", "*"} {
			c := f.dial()
			c.ask("OPTIONS", target).is(204, "").mentions("Allow", "GET").mentions("Allow", "HEAD").has("Content-Length", "")
			c.expectUsable()
		}
		for _, method := range []string{"POST", "PUT", "DELETE", "PATCH", "TRACE"} {
			f.ask(method, "/ten").status(405).mentions("Allow", "GET")
		}
		f.ask("BREW", "/ten").status(501)
		f.ask("get", "/ten").status(501)
		f.get("*").status(400)
	})
}

func TestUnreadBodyIsAnsweredAtOnce(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, fields := range [][]string{
			{"Content-Length: 1000000"},
			{"Content-Length: 1000000", "Expect: 100-continue"},
			{"Transfer-Encoding: chunked"},
		} {
			c := f.dial()
			c.expectEndOfHTTP1(c.ask("PUT", "/ten", fields...).status(405))
		}

		inner := head("GET", "/ten")
		c := f.dial()
		c.expectEndOfHTTP1(c.exchange(head("GET", "/ten", fmt.Sprint("Content-Length: ", len(inner)))+inner).is(200, ten))
	})
}

func TestUnreadBodyDoesNotResetTheAnswer(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		// Like most clients, this one reads only when it has sent everything.
		c := f.dial()
		c.expectEndOfHTTP1(c.exchange(head("PUT", "/ten", "Content-Length: 6000000") + noise()[:6_000_000]).status(405))
	})
}

func TestLingeringIsBounded(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		c.ask("PUT", "/ten", "Content-Length: 1000000000").status(405)
		for start := time.Now(); c.write("more") == nil; time.Sleep(10 * time.Millisecond) {
			if time.Since(start) > waitTimeout {
				t.Fatal("the server drains for as long as the client sends")
			}
		}
	})
}

func TestMaxHeadIsExact(t *testing.T) {
	serve(t, httpx.Config{MaxHead: 2000}, func(t *testing.T, f *fixture) {
		c, unpadded := f.dial(), head("GET", "/ten", "A: ")
		if f.isHTTP2() {
			unpadded = ":method: GET\r\n:scheme: " + c.http2.scheme + "\r\n:authority: test\r\n:path: /ten\r\nA: \r\n"
		}
		padding := "A: " + strings.Repeat("a", 2000-len(unpadded))
		c.ask("GET", "/ten", padding).is(200, ten)
		c.expectEndOfHTTP1(c.ask("GET", "/ten", padding+"a").status(431))
	})
}

func TestHalfClosedClientGetsEverything(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		c := f.dial()
		c.send(head("GET", "/big") + head("GET", "/") + head("GET", "/ten"))
		c.closeWrite()
		c.read("GET").is(200, noise())
		c.read("GET").status(200)
		c.read("GET").is(200, ten)
		c.expectEnd()
	})
}

func TestHeadMirrorsGetAndErrorsKeepTheConnection(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("dir/big", noise()[:1<<20])
		c := f.dial()
		for target, status := range map[string]int{
			"/ten": 200, "/dir/big": 200, "/dir/": 200, "/dir": 301, "/.secret": 403, "/missing": 404,
		} {
			full := c.ask("GET", target).status(status)
			bare := c.ask("HEAD", target, "Range: bytes=1-2").status(status)
			c.expectUsable()
			full.Header.Del("Date")
			bare.Header.Del("Date")
			if !maps.EqualFunc(full.Header, bare.Header, slices.Equal) {
				bare.errorf("fields %v, but GET has %v", bare.Header, full.Header)
			}
		}
		for field, status := range map[string]int{"If-None-Match: *": 304, `If-Match: "x"`: 412, "Range: bytes=10-": 416} {
			c.ask("GET", "/ten", field).status(status)
			c.expectUsable()
		}
	})
}

func TestDateKeepsTime(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		c.expectUsable()
		time.Sleep(1100 * time.Millisecond) // An idle server has not read the clock.
		before := time.Now().Add(-50 * time.Millisecond).Truncate(time.Second)
		date, _ := http.ParseTime(c.ask("GET", "/ten").Header.Get("Date"))
		if date.Before(before) || date.After(time.Now()) {
			t.Errorf("Date is %v at %v", date, time.Now())
		}
	})
}
