package httpx_test

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func TestOwnErrorPages(t *testing.T) {
	config := httpx.Config{ErrorPages: map[int]string{404: "/.errors/404.html", 416: "/large.txt", 403: "/private/403.html", 405: "/huge"}}
	serve(t, protectingByField(config, "/private"), func(t *testing.T, f *fixture) {
		f.get("/no").is(404, "404 Not Found\n")
		f.errorLog.awaitLine(t, "/.errors/404.html")
		f.write(".errors/404.html", "<p>gone")
		f.get("/no", "Range: bytes=1-2", "If-None-Match: *").is(404, "<p>gone").mentions("Content-Type", "text/html").
			has("Cache-Control", "no-store").has("ETag", "")
		f.get("/no", browserAccept).is(404, "<p>gone")
		f.ask("HEAD", "/no").is(404, "").has("Content-Length", "7")

		f.write("large.txt", noise()[:200_000])
		f.evict("large.txt", 0)
		f.get("/ten", "Range: bytes=20-").is(416, noise()[:200_000]).has("Content-Range", "bytes */10")
		f.write("huge", noise()[:256<<10+1])
		f.ask("DELETE", "/ten").is(405, "405 Method Not Allowed\n")

		f.write("private/403.html", "for users")
		f.get("/.env", browserAccept).errorPage(403).omits("for users")
		f.get("/private/.env", "Authorization: yes").is(403, "for users")
	})
}

func TestAnErrorPageMayBeInternal(t *testing.T) {
	redirect := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Accel-Redirect", "/errors/missing") })
	config := httpx.Config{
		ErrorPages: map[int]string{404: "/errors/404.html"}, Rules: []httpx.Rule{{Prefix: "/errors", Internal: true}},
		Routes: map[string]http.Handler{"/": redirect},
	}
	serve(t, config, func(t *testing.T, f *fixture) {
		f.write("errors/404.html", "gone")
		f.write("errors/other", "kept")
		f.get("/application").is(404, "gone")
		f.get("/errors/other").is(404, "gone")
	})
}

func TestADeniedClientGetsItsHostsErrorPage(t *testing.T) {
	sharing := conn.Sharing{Deny: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, ClientRate: 1 << 30}
	config := httpx.Config{VirtualHosts: true, ErrorPages: map[int]string{403: "/403.html"}, CORS: []string{"*"}, Conn: conn.Config{Sharing: sharing}}
	serve(t, config, func(t *testing.T, f *fixture) {
		f.write("test/403.html", noise()[:200_000])
		f.evict("test/403.html", 0)
		f.get("/").is(403, noise()[:200_000]).has("Access-Control-Allow-Origin", "*")
	})
}

func TestReadmes(t *testing.T) {
	config := httpx.Config{Readme: true, Title: "A <b> mirror", Style: "/a b.css", BasePath: "/base"}
	serve(t, protectingByField(config, "/private", "/locked/README.md"), func(t *testing.T, f *fixture) {
		f.get("/base/").shows("<title>A &lt;b&gt; mirror: /</title>", `href="/base/a%20b.css"`).omits(`id="readme"`).
			mentions("Content-Security-Policy", "style-src 'self'")
		f.write("d/README", "plain <b>")
		f.get("/base/d/").shows("plain &lt;b&gt;")
		f.write("d/Readme.MD", "# One\n[top](/ten)")
		f.get("/base/d/").shows("<h1>One</h1>", `href="/base/ten"`).omits("plain &lt;")
		f.write("d/Readme.MD", "# Two")
		f.get("/base/d/").shows("<h1>Two</h1>")
		f.get("/base/d/?json").omits("Two")
		f.write("d/Readme.MD", strings.Repeat("word ", 14_000))
		f.get("/base/d/").shows("larger than 64 KiB").omits("word word")

		f.write("private/text", "for users")
		f.write("locked/README.md", "for users")
		f.write("linked/file", "")
		f.link("linked/README.md", "../private/text")
		for _, folder := range []string{"/base/locked/", "/base/linked/"} {
			f.get(folder).status(200).omits("for users")
			f.get(folder, "Authorization: yes").shows("for users").has("Cache-Control", "private, no-store")
		}
		f.write(".env", "a secret")
		f.link("README", ".env")
		f.get("/base/").omits("a secret")
	})
}
