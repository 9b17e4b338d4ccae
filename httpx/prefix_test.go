package httpx_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

var trustLoopback = conn.Config{Proxies: conn.Proxies{Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}

// shows checks that the body has each of the parts.
func (r *response) shows(parts ...string) *response {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.errorf("the body lacks %q", part)
		}
	}
	return r
}

// omits checks that the body has none of the parts.
func (r *response) omits(parts ...string) *response {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) {
			r.errorf("the body has %q", part)
		}
	}
	return r
}

// protectingByField protects prefixes from every request without an Authorization field.
func protectingByField(config httpx.Config, prefixes ...string) httpx.Config {
	config.Protect, config.SignInPath = prefixes, "/login"
	config.Authorize = func(r *http.Request) (string, http.Handler) {
		if r.Header.Get("Authorization") != "" {
			return "ada", nil
		}
		return "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	}
	return config
}

func TestBasePath(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) })
	config := httpx.Config{BasePath: "/my%20files/", Routes: map[string]http.Handler{"/app/": echo}}
	serve(t, protectingByField(config, "/private"), func(t *testing.T, f *fixture) {
		const base = "/my%20files"
		f.write("d/file", ten)
		f.write("private/file", ten)
		f.write("my files/ten", "nested")
		f.get(base+"/ten").is(200, ten)
		f.get("//my%20%66iles/./ten").is(200, ten)
		f.get(base+base+"/ten").is(200, "nested")
		f.get(base+"/app/a%20b").is(200, "/app/a b")
		f.get(base + "/private/file").status(401)
		f.get(base+"/private/file", "Authorization: yes").is(200, ten)
		for _, outside := range []string{"/", "/ten", "/app/", base + "ten", base + "x/ten"} {
			f.get(outside).status(404).shows("base path")
		}
		f.get(base + "/../ten").status(403)
		f.get(base+"?json").status(301).has("Location", base+"/?json")
		f.get(base+"/d?a=b", "X-Forwarded-Prefix: /untrusted").status(301).has("Location", base+"/d/?a=b")
		f.get(base+"/d/").shows(`action="`+base+`/login"`, `value="`+base+`/d/"`, `href="file"`)
		f.get(base + "/d/?json").shows(`"href":"file"`)
		f.get(base+"/d/no", browserAccept).errorPage(404, `action="`+base+`/login"`, `value="`+base+`/d/no"`).linksToFolder(base + "/d/")
		f.get("/elsewhere", browserAccept).errorPage(404).linksToFolder(base + "/")
	})
}

func TestForwardedPrefix(t *testing.T) {
	serve(t, httpx.Config{BasePath: "/base", Conn: trustLoopback}, func(t *testing.T, f *fixture) {
		f.write("d/file", ten)
		c := f.dial()
		defer c.close()
		for prefix, want := range map[string]string{"/a": "/a", "/a/b/": "/a/b", "/": "", "": "/base", "/a, /b": "/a", "/a@b/%C3%A9": "/a@b/%C3%A9"} {
			c.ask("GET", "/base/d", "X-Forwarded-Prefix: "+prefix).status(301).has("Location", want+"/d/")
			c.ask("GET", "/base/d").has("Location", "/base/d/")
		}
		f.get("/base/d/no", "X-Forwarded-Prefix: /a", browserAccept).linksToFolder("/a/d/")
		for _, prefix := range []string{
			"a", "//other.test", "https://other.test", `/\other.test`, "/a/..", "/%2e%2E", "/a;b", `/a"b`, "/a?b", "/a b", "/%", "/%0a", "/%2f",
			"/" + strings.Repeat("a", 1024),
		} {
			f.get("/base/d", "X-Forwarded-Prefix: "+prefix).status(400).shows("X-Forwarded-Prefix")
		}
	})
}

func TestRedirectToHTTPSBehindAProxy(t *testing.T) {
	t.Parallel()
	eachTLS(t, func(_ *testing.T, f *fixture) {
		listener, err := conn.Listen("127.0.0.1:0")
		f.must(err)
		f.start(httpx.Config{RedirectHTTPS: true, BasePath: "/base", Conn: trustLoopback}, listener)
		c := f.dialPlain(listener.Addr().String())
		c.ask("GET", "/base/ten", "X-Forwarded-Proto: HTTPS").is(200, ten)
		c.ask("GET", "/base/ten", "X-Forwarded-Proto: http", "X-Forwarded-Host: example.org:80").
			status(301).has("Location", "https://example.org/base/ten")
		c.ask("GET", "/base/ten", "X-Forwarded-Host: test@other.test").mentions("Location", "https://test:")
	})
}

func TestCORSForNamedOrigins(t *testing.T) {
	own := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "https://own.test")
	})
	config := httpx.Config{CORS: []string{"HTTPS://App.test:443/"}, Routes: map[string]http.Handler{"/own": own}}
	serve(t, protectingByField(config, "/private"), func(t *testing.T, f *fixture) {
		const origin, preflight = "Origin: https://app.test", "Access-Control-Request-Method: GET"
		f.write("d/file", ten)
		for target, status := range map[string]int{"/ten": 206, "/d": 301, "/d/": 200, "/d/?tar": 206, "/no": 404, "/private/a": 401, "/..": 403} {
			f.get(target, origin, "Range: bytes=1-2").status(status).has("Access-Control-Allow-Origin", "https://app.test").
				has("Access-Control-Allow-Credentials", "true").mentions("Access-Control-Expose-Headers", "Content-Range").mentions("Vary", "Origin")
		}
		c := f.dial()
		defer c.close()
		for _, other := range []string{"Origin: http://app.test", "Origin: https://app.test.other.test", "Origin: null", "X-No: origin"} {
			c.ask("GET", "/ten", origin).has("Vary", "Origin")
			c.ask("GET", "/ten", other).is(200, ten).has("Access-Control-Allow-Origin", "").has("Access-Control-Allow-Credentials", "").has("Vary", "Origin")
			c.ask("OPTIONS", "/ten", other, preflight).has("Access-Control-Allow-Headers", "")
		}
		f.ask("OPTIONS", "/private/a", origin, preflight).status(204).has("Access-Control-Allow-Origin", "https://app.test").
			mentions("Access-Control-Allow-Headers", "If-Range").mentions("Access-Control-Allow-Headers", "Authorization")
		f.ask("OPTIONS", "/ten", origin, "Access-Control-Request-Method: PUT").has("Access-Control-Allow-Methods", "")
		f.get("/own", origin).has("Access-Control-Allow-Origin", "https://own.test").has("Access-Control-Allow-Credentials", "")
	})
}

func TestCORSForAnyOriginAllowsNoCredentials(t *testing.T) {
	serve(t, httpx.Config{CORS: []string{"*"}}, func(t *testing.T, f *fixture) {
		preflight := f.ask("OPTIONS", "/ten", "Origin: https://app.test", "Access-Control-Request-Method: GET", "Access-Control-Request-Headers: authorization")
		for _, r := range []*response{f.get("/ten"), f.get("/ten", "Origin: https://app.test"), f.get("/ten", "If-None-Match: *"), preflight} {
			r.has("Access-Control-Allow-Origin", "*").has("Access-Control-Allow-Credentials", "").has("Vary", "")
		}
		if allowed := preflight.Header.Get("Access-Control-Allow-Headers"); !strings.Contains(allowed, "Range") || strings.Contains(allowed, "Authorization") {
			t.Errorf("a preflight allows %q", allowed)
		}
	})
}

func TestBadURLSettingsAreRefused(t *testing.T) {
	for want, config := range map[string]httpx.Config{
		"base path":          {BasePath: "files"},
		"not an origin":      {CORS: []string{"https://app.test/page"}},
		`"null"`:             {CORS: []string{"null"}},
		"*.app.test":         {CORS: []string{"https://*.app.test"}},
		"style":              {Style: "https://other.test/a.css"},
		"200 is not":         {ErrorPages: map[int]string{200: "/a"}},
		"error page for 404": {ErrorPages: map[int]string{404: "/../a"}},
	} {
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
