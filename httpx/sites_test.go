package httpx_test

import (
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func (f *fixture) getFrom(host, target string) *response {
	f.t.Helper()
	c := f.dial()
	defer c.close()
	return c.exchange("GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n")
}

func TestSites(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"a", "wild", "deep", "extra"} {
			f.write("../"+name+"/ten", name)
		}
		f.start(httpx.Config{Sites: []httpx.Site{
			{Hosts: []string{"A.test", "exact.w.test", "[::1]"}, Root: f.path("../a"), Mounts: map[string]string{"/x": f.path("../extra")}},
			{Hosts: []string{"*.w.test"}, Root: f.path("../wild")},
			{Hosts: []string{"*.deep.w.test"}, Root: f.path("../deep")},
		}})
		for host, want := range map[string]string{
			"a.test": "a", "A.TEST.:8080": "a", "exact.w.test": "a", "[::1]:80": "a", "b.w.test": "wild", "c.b.w.test": "wild",
			"b.deep.w.test": "deep", "w.test": ten, ".w.test": ten, "xa.test": ten, "": ten,
		} {
			f.getFrom(host, "/ten").is(200, want)
		}
		f.getFrom("other", "http://a.test/x/ten").is(200, "extra")
		f.getFrom("other", "/x/ten").status(404)
	})
}

func TestAHostNeverNamesAPathOutside(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"a.test/ten", "a.test/sub/index.html", "b.test/secret", ".hidden/ten", "../ten"} {
			f.write(name, name)
		}
		f.link("www.a.test", "a.test")
		f.link("up.test", ".")
		f.link("out.test", "..")
		f.link("a.test/own", "sub/../ten")
		f.link("a.test/theirs", "../b.test/secret")
		f.start(httpx.Config{VirtualHosts: true})
		for _, host := range []string{"a.test", "WWW.a.test.:1"} {
			f.getFrom(host, "/ten").is(200, "a.test/ten")
			f.getFrom(host, "/own").is(200, "a.test/ten")
			f.getFrom(host, "/sub/").is(200, "a.test/sub/index.html")
			f.getFrom(host, "/sub").status(301).has("Location", "/sub/")
			f.getFrom(host, "/theirs").status(403)
			f.getFrom(host, "/../b.test/secret").status(403)
			if page := f.getFrom(host, "/").status(200).body; !strings.Contains(page, `"own"`) || strings.Contains(page, "theirs") {
				t.Errorf("the listing is %s", page)
			}
		}
		for _, host := range []string{"", ".", "..", "...", "..:80", "%2e%2e", ".hidden", "a.test/sub", "a.test%2fsub", "ten", "up.test", "out.test", "[..]", "missing", strings.Repeat("a", 300)} {
			for _, target := range []string{"/ten", "/"} {
				f.getFrom(host, target).status(400, 403, 404)
			}
		}
	})
}

func TestRulesAddFields(t *testing.T) {
	own := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Cache-Control", "no-store") })
	serve(t, httpx.Config{Routes: map[string]http.Handler{"/own": own}, Rules: []httpx.Rule{
		{Prefix: "/iso/", Header: http.Header{"cache-control": {"immutable"}, "X-Gone": {""}}},
		{Prefix: "/", Header: http.Header{"Cache-Control": {"max-age=1"}, "Access-Control-Allow-Origin": {"*"}, "X-Gone": {"here"}}},
	}}, func(t *testing.T, f *fixture) {
		f.write("iso/a", "a")
		f.write("isolde", "b")
		f.get("/isolde").has("Cache-Control", "max-age=1").has("X-Gone", "here")
		f.get("//iso/./a").has("Cache-Control", "immutable").has("Access-Control-Allow-Origin", "*").has("X-Gone", "")
		f.get("/iso/a", "If-None-Match: *").status(304).has("Cache-Control", "immutable")
		f.get("/iso/").has("Cache-Control", "immutable")
		f.get("/iso/missing").status(404).has("Cache-Control", "").has("Access-Control-Allow-Origin", "*")
		f.ask("OPTIONS", "/ten").status(204).has("Access-Control-Allow-Origin", "*")
		f.get("/own").has("Cache-Control", "no-store").has("X-Gone", "here")
	})
}

func TestBadRulesAndSites(t *testing.T) {
	dir := t.TempDir()
	for want, config := range map[string]httpx.Config{
		"server's own":   {Rules: []httpx.Rule{{Prefix: "/", Header: http.Header{"content-length": {"1"}}}}},
		"does not allow": {Rules: []httpx.Rule{{Prefix: "/", Header: http.Header{"A": {"b\r\nC: d"}}}}},
		"slash":          {Rules: []httpx.Rule{{Prefix: "private"}}},
		"without a port": {Sites: []httpx.Site{{Hosts: []string{"a.test:80"}, Root: dir}}},
		"another site":   {Sites: []httpx.Site{{Hosts: []string{"a.test"}, Root: dir}, {Hosts: []string{"A.test."}, Root: dir}}},
	} {
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

var loopback = conn.Proxies{Trusted: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("10.0.0.0/8")}}

func TestARuleHoldsForWhereANameLeads(t *testing.T) {
	friend := func(client netip.Addr) bool { return client.String() == "192.0.2.1" }
	serve(t, httpx.Config{Conn: conn.Config{Proxies: loopback}, Rules: []httpx.Rule{
		{Prefix: "/private", Admits: friend}, {Prefix: "/pub/a.js.gz", Admits: friend}, {Prefix: "/page/index.html", Admits: friend},
		{Prefix: "/private/open", Admits: func(netip.Addr) bool { return true }},
	}}, func(t *testing.T, f *fixture) {
		for _, name := range []string{"private/file", "private/open/file", "pub/a.js", "pub/a.js.gz", "page/index.html", "privateer"} {
			f.write(name, name)
		}
		f.link("pub/link", "../private/file")
		f.link("pub/folder", "../private")
		for _, target := range []string{"/private/file", "//%70rivate/./file", "/private/", "/private/open/file", "/pub/link", "/pub/folder/", "/pub/folder/file", "/page/"} {
			f.get(target).status(403)
			f.get(target, "X-Forwarded-For: 192.0.2.1").status(200)
		}
		f.get("/private/missing").status(403)
		f.get("/pub/folder/missing").status(403)
		f.get("/privateer").status(200)
		f.get("/pub/a.js", "Accept-Encoding: gzip").is(200, "pub/a.js")
		if page := f.get("/pub/").body + f.get("/").body; strings.Contains(page, `"link"`) || strings.Contains(page, "folder/") || strings.Contains(page, "private/") {
			t.Errorf("the listings show too much: %s", page)
		}
	})
}

var whoAmI = map[string]http.Handler{"/who": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, netip.MustParseAddrPort(r.RemoteAddr).Addr().String())
})}

func TestForwardedFor(t *testing.T) {
	serve(t, httpx.Config{Routes: whoAmI, Conn: conn.Config{Proxies: loopback}}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for value, want := range map[string]string{
			"192.0.2.1": "192.0.2.1", "6.6.6.6, 192.0.2.1,10.0.0.1": "192.0.2.1", "10.0.0.2, 10.0.0.1": "10.0.0.2",
			"6.6.6.6\r\nx-forwarded-for: 192.0.2.2": "192.0.2.2", "192.0.2.3:99": "192.0.2.3", "[2001:db8::1]:99": "2001:db8::1",
			"[::ffff:192.0.2.4]": "192.0.2.4", "6.6.6.6, unknown": "127.0.0.1", "": "127.0.0.1",
		} {
			c.ask("GET", "/who", "X-Forwarded-For: "+value).is(200, want)
		}
	})
}

func TestUntrustedPeersCannotForwardAnAddress(t *testing.T) {
	proxies := conn.Proxies{Trusted: loopback.Trusted[1:], Unix: true, Protocol: true}
	serve(t, httpx.Config{Routes: whoAmI, Conn: conn.Config{Proxies: proxies}}, func(t *testing.T, f *fixture) {
		f.get("/who", "X-Forwarded-For: 192.0.2.1").is(200, "127.0.0.1")
		f.dial().exchange("PROXY TCP4 192.0.2.1 127.0.0.1 1 2\r\n" + head("GET", "/who")).status(400)
	})
}

func TestLimitsFollowTheForwardedClient(t *testing.T) {
	sharing := conn.Sharing{ClientConns: 1, Quota: 15, QuotaPeriod: waitTimeout, Deny: []netip.Prefix{netip.MustParsePrefix("6.6.6.6/32")}}
	serve(t, httpx.Config{Conn: conn.Config{Proxies: loopback, Sharing: sharing}}, func(t *testing.T, f *fixture) {
		f.get("/ten", "X-Forwarded-For: 6.6.6.6").status(403)
		first, second := f.dial(), f.dial()
		first.ask("GET", "/ten", "X-Forwarded-For: 192.0.2.1").is(200, ten)
		second.ask("GET", "/ten", "X-Forwarded-For: 192.0.2.1").is(200, ten) // The first connection is idle, so it does not count for the client.
		first.ask("GET", "/ten", "X-Forwarded-For: 192.0.2.2").is(200, ten)
		first.ask("GET", "/ten", "X-Forwarded-For: 192.0.2.1").status(429)
	})
}
