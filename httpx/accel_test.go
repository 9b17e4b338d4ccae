package httpx_test

import (
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

const accelField = "X-Accel-Redirect"

// redirecting answers with the request's "To" fields as its X-Accel-Redirect, and with a body that must not be sent.
func redirecting(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h["x-accel-redirect"] = r.Header["To"]
	h.Set("Content-Disposition", "attachment; filename=report")
	h.Set("Set-Cookie", "seen=1")
	h.Set("Etag", `"the handler's"`)
	h.Set("Content-Encoding", "identity")
	for _, name := range []string{"Content-Type", "Cache-Control"} {
		h[name] = r.Header["Give-"+name]
	}
	if status, err := strconv.Atoi(r.Header.Get("Give-Status")); err == nil {
		w.WriteHeader(status)
	}
	_, _ = io.WriteString(w, "the handler's")
	_ = http.NewResponseController(w).Flush()
}

func (f *fixture) startRedirecting() {
	for _, name := range []string{"store/a b.txt", "store/.dot", "store/closed/file", "store/withheld", "store/dir/index.html"} {
		f.write(name, ten)
	}
	f.link("store/link", "a b.txt")
	f.link("store/out", "../ten")
	f.start(httpx.Config{
		Routes: map[string]http.Handler{
			"/": http.HandlerFunc(redirecting),
			"/serve": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				httpx.ServeFile(struct{ http.ResponseWriter }{w}, r, r.URL.Query().Get("path"))
			}),
		},
		Rules: []httpx.Rule{
			{Prefix: "/store", Internal: true, Header: http.Header{"From-Rule": {"yes"}}},
			{Prefix: "/store/closed", Admits: func(netip.Addr) bool { return false }},
		},
		Protect: []string{"/store"}, Authorize: byName, Withhold: []string{f.path("store/withheld")},
	})
}

func TestAccelRedirectSendsTheFile(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.startRedirecting()
		const to = "To: /store/a%20b.txt?ignored"
		whole := f.get("/app?sha256", to).is(200, ten).has(accelField, "").has("Content-Encoding", "").has("From-Rule", "yes").
			has("Content-Disposition", "attachment; filename=report").has("Set-Cookie", "seen=1").
			has("Cache-Control", "private").mentions("Content-Type", "text/plain")
		f.get("/app", to, "Range: bytes=4-").is(206, ten[4:]).has("Content-Disposition", "attachment; filename=report")
		f.get("/app", to, "If-None-Match: "+whole.Header.Get("Etag")).status(304)
		f.get("/app", to, "Range: bytes=40-").status(416).has("Content-Disposition", "").has("Set-Cookie", "seen=1")
		f.get("/app/", to, "Give-Content-Type: a/b", "Give-Cache-Control: max-age=1").is(200, ten).has("Content-Type", "a/b").has("Cache-Control", "max-age=1")
		f.get("/", "To: /store/link").is(200, ten)
		f.ask("HEAD", "/app", to).is(200, "").has("Content-Length", "10")
		f.dial().exchange(head("POST", "/app", to, "Content-Length: 2")+"hi").is(200, ten)

		// The next request on a connection has nothing of the last one's redirect.
		c := f.dial()
		c.ask("GET", "/app", to).is(200, ten)
		c.ask("GET", "/store/a%20b.txt", to, friend).status(404).has("Set-Cookie", "")

		const odd = "/store/100% é?.bin"
		f.write(odd, noise()[:300_000])
		f.get("/serve?path="+url.QueryEscape(odd)).is(200, noise()[:300_000])
	})
}

func TestAccelRedirectReachesOnlyInternalFiles(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.startRedirecting()
		for target, status := range map[string]int{
			"/ten": 404, "/serve": 404, "/store/out": 404, "/store/missing": 404, "/store/dir": 404,
			"/store/.dot": 403, "/store/closed/file": 403, "/store/withheld": 403,
			"/store/dir/": 502, "/store/../ten": 502, "/store/%2e%2e/ten": 502, "store/link": 502, "@name": 502, "/store/%": 502,
		} {
			page := f.get("/app", "To: "+target, "Accept: text/html").status(status).has(accelField, "").has("Content-Disposition", "")
			if strings.Contains(page.body, "/store") {
				t.Errorf("the error page for %s shows the target", target)
			}
		}
		f.errorLog.awaitLine(t, "target=/store/missing")
		f.get("/app", "To: /store/link", "To: /store/link").status(502)
		f.get("/serve?path=/store/../ten").status(502)
		f.get("/app", "To: /store/link", "Give-Status: 403").is(403, "the handler's").has(accelField, "")
		f.get("/app", accelField+": /store/link").is(200, "the handler's")
	})
}
