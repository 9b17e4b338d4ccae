package httpx_test

import (
	"html"
	"net/http"
	"net/netip"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

const browserAccept = "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8,application/signed-exchange;v=b3;q=0.7"

var nearestLink = regexp.MustCompile(`<a id="nearest" href="([^"]*)"`)

// errorPage checks that a response is an error page with these parts in it.
func (r *response) errorPage(status int, parts ...string) *response {
	r.t.Helper()
	r.status(status).has("Content-Type", "text/html; charset=utf-8").mentions("Cache-Control", "no-store").
		mentions("Vary", "Accept").mentions("Content-Security-Policy", "default-src 'none'")
	for _, part := range append(parts, http.StatusText(status)) {
		if !strings.Contains(r.body, part) {
			r.errorf("the page lacks %q", part)
		}
	}
	return r
}

// linksToFolder checks an error page's link to a folder; "" means that it has none.
func (r *response) linksToFolder(want string) *response {
	r.t.Helper()
	got := ""
	if match := nearestLink.FindStringSubmatch(r.body); match != nil {
		got = html.UnescapeString(match[1])
	}
	if got != want {
		r.errorf("the page leads to %q, want %q", got, want)
	}
	return r
}

func TestBrowsersGetErrorPagesAndProgramsText(t *testing.T) {
	routes := map[string]http.Handler{
		"/panics": http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("on purpose") }),
		"/fails":  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { httpx.Error(w, http.StatusBadGateway) }),
	}
	serve(t, httpx.Config{Routes: routes, NoArchive: true}, func(t *testing.T, f *fixture) {
		f.write("d/file", "")
		for _, test := range []struct {
			method, target, field string
			status                int
			text, folder          string
		}{
			{"GET", "/d/missing", "", 404, "404 Not Found\n", "/d/"},
			{"GET", "/d/.env", "", 403, "403 Forbidden\n", "/d/"},
			{"GET", "/d/?tar", "", 403, "403 Forbidden\n", "/d/"},
			{"GET", "/d/100%", "", 400, "400 Bad Request\n", "/"},
			{"POST", "/d/file", "", 405, "405 Method Not Allowed\n", "/d/"},
			{"GET", "/ten", `If-Match: "other"`, 412, "412 Precondition Failed\n", "/"},
			{"GET", "/ten", "Range: bytes=50-", 416, "416 Requested Range Not Satisfiable\n", "/"},
			{"GET", "/" + strings.Repeat("a", 8200), "", 414, "414 Request URI Too Long\n", ""},
			{"GET", "/ten", "Cookie: " + strings.Repeat("a", 33_000), 431, "431 Request Header Fields Too Large\n", ""},
			{"GET", "/d/file?sha256", "", 404, "404 Not Found: this server does not compute digests.\n", "/d/"},
			{"GET", "/panics", "", 500, "500 Internal Server Error\n", "/"},
			{"GET", "/fails", "", 502, "502 Bad Gateway\n", "/"},
		} {
			if f.transport == behindNetHTTP && (test.status == 400 || test.status == 431) {
				continue // net/http refuses these itself.
			}
			ask := func(accept string) *response {
				return f.ask(test.method, test.target, strings.Split(strings.TrimSpace(accept+"\n"+test.field), "\n")...)
			}
			text := ask("Accept: */*").is(test.status, test.text).has("Content-Type", "text/plain; charset=utf-8")
			// Over TLS the server refuses a long target before the record with Accept has come.
			if test.status != 414 || f.cert == nil {
				ask(browserAccept).errorPage(test.status).linksToFolder(test.folder).
					has("Allow", text.Header.Get("Allow")).has("Content-Range", text.Header.Get("Content-Range"))
			}
		}
		for _, accept := range []string{"text/*", "image/avif,*/*;q=0.8", "text/html;q=0", "application/vnd.pypi.simple.v1+json, text/html; q=0.01"} {
			f.get("/missing", "Accept: "+accept).is(404, "404 Not Found\n")
		}

		c := f.dial()
		c.send(head("HEAD", "/d/a/b", browserAccept) + head("GET", "/d/a/b", "accept: Text/HTML") + head("GET", "/missing"))
		length := c.read("HEAD").status(404).ContentLength
		if page := c.read("GET").errorPage(404); int64(len(page.body)) != length {
			t.Errorf("HEAD announced %d bytes of %d", length, len(page.body))
		}
		c.read("GET").is(404, "404 Not Found\n")
		c.expectUsable()
	})
}

func TestAnErrorPageShowsNamesAsText(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write(`<u>"?/file`, "")
		r := f.get("/"+encodeEveryByte(`<u>"?`)+"/"+encodeEveryByte("<i>\u202e\xff"), browserAccept)
		r.errorPage(404, "&lt;i&gt;[U&#43;202E]\ufffd").linksToFolder("/%3Cu%3E%22%3F/")
		if strings.Contains(r.body, "<u>") || strings.Contains(r.body, "<i>") {
			t.Error("a name became markup")
		}
	})
}

func TestTheNearestFolderIsOneThatTheClientCanOpen(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"a/b/file", "a/.git/refs/x", "a/closed/sub/x", "a/withheld/sub/x", "a/route/x", "private/sub/x", "../disk/x", "../outside/sub/x"} {
			f.write(name, "")
		}
		f.link("a/toclosed", "closed")
		f.link("a/toprivate", "../private")
		f.link("a/out", "../../outside")
		f.link("a/self", ".")
		f.start(httpx.Config{
			Rules:    []httpx.Rule{{Prefix: "/a/closed", Admits: func(netip.Addr) bool { return false }}},
			Withhold: []string{f.path("a/withheld")},
			Mounts:   map[string]string{"/on/the/way": f.path("../disk")},
			Routes:   map[string]http.Handler{"/a/route/": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { httpx.Error(w, 404) })},
			Protect:  []string{"/private"},
			// A user may have everything. A link grants only the path that it was made for.
			Authorize: func(r *http.Request) (string, http.Handler) {
				if r.Header.Get("Cookie") == "user=ada" || r.URL.Query().Get("link") == r.URL.Path {
					return "ada", nil
				}
				return "", http.NotFoundHandler()
			},
		})
		for target, folder := range map[string]string{
			"/a/b/c/d/e": "/a/b/", "/a/b/c/": "/a/b/", "/a/b/file/": "/a/b/", "/a/b/file/x": "/a/b/",
			"/a/.git/refs/none": "/a/", "/a/closed/sub/none": "/a/", "/a/toclosed/sub/none": "/a/",
			"/a/withheld/sub/none": "/a/", "/a/out/sub/none": "/a/", "/a/route/none": "/a/",
			"/on/the/none": "/on/the/", "/on/the/way/none": "/on/the/way/",
			"/a/b" + strings.Repeat("/x", 1000):          "/a/b/",
			"/a" + strings.Repeat("/self", 20) + "/x":    "/a" + strings.Repeat("/self", 15) + "/",
			"/private/sub/none?link=/private/sub/none":   "/",
			"/a/toprivate/sub/y?link=/a/toprivate/sub/y": "/a/",
		} {
			f.get(target, browserAccept).status(403, 404).linksToFolder(folder)
		}
		f.get("/private/sub/none/x", browserAccept, "Cookie: user=ada").errorPage(404).linksToFolder("/private/sub/")
	})
}

func TestTheNearestFolderWithoutListings(t *testing.T) {
	serve(t, httpx.Config{NoListing: true, VirtualHosts: true}, func(t *testing.T, f *fixture) {
		f.write("test/site/index.html", "page")
		f.write("test/site/images/a.png", "")
		f.write("other/index.html", "page")
		c := f.dial()
		c.ask("GET", "/site/images/none", browserAccept).errorPage(404).linksToFolder("/site/")
		c.ask("GET", "/site/images/", browserAccept).errorPage(403).linksToFolder("/site/")
		c.ask("GET", "/none", browserAccept).errorPage(404).linksToFolder("")
		// A hidden name is refused before the host's folder has been looked for.
		c.ask("GET", "http://other/site/.env", browserAccept).errorPage(403).linksToFolder("/")
		c.ask("GET", "http://unknown/site/.env", browserAccept).errorPage(403).linksToFolder("")
	})
}

func TestADeniedClientIsToldOfNoFolder(t *testing.T) {
	sharing := conn.Sharing{Deny: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
	serve(t, httpx.Config{Conn: conn.Config{Sharing: sharing}}, func(t *testing.T, f *fixture) {
		f.write("d/file", "")
		f.get("/d/none", browserAccept).errorPage(403, "This address is not allowed.").linksToFolder("").has("Retry-After", "").closes()
		f.get("/d/none").is(403, "403 Forbidden: this address is not allowed.\n")
	})
}

func TestAClientOverItsQuotaGetsAPageAndListings(t *testing.T) {
	sharing := conn.Sharing{Quota: 1 << 20, QuotaPeriod: 3 * time.Hour}
	serve(t, httpx.Config{Conn: conn.Config{Sharing: sharing}}, func(t *testing.T, f *fixture) {
		f.write("d/big", noise()[:1<<20])
		f.get("/d/big").status(200)
		for _, target := range []string{"/d/big", "/d/?tar"} {
			page := f.get(target, browserAccept).errorPage(429, "quota", "MiB", "UTC", "in 3 hours").linksToFolder("/d/")
			text := f.get(target).status(429)
			if page.Header.Get("Retry-After") == "" || !strings.Contains(text.body, ".\nThis lasts until ") {
				t.Errorf("the page has %v, and the text is %q", page.Header, text.body)
			}
		}
		expectLinks(f.get("/d/", browserAccept), "big")
		f.get("/d/?json").status(200)
	})
}

func TestAnErrorPageDoesNotKeepCallingAnAuthorizeThatPanics(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		const enough = 10
		var calls atomic.Int32
		f.start(httpx.Config{Protect: []string{"/private"}, SignInPath: "/sign-in", Authorize: func(*http.Request) (string, http.Handler) {
			if calls.Add(1) < enough {
				panic("Authorize is broken")
			}
			return "", http.NotFoundHandler() // This ends the test if the server keeps asking.
		}})
		for _, target := range []string{"/missing", "/private"} {
			calls.Store(0)
			f.get(target, browserAccept).errorPage(500)
			if n := calls.Load(); n > 2 {
				t.Errorf("%s: Authorize was called %d times, want at most 2", target, n)
			}
		}
	})
}
