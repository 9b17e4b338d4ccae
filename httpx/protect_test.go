package httpx_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

const friend = "Authorization: ada"

func byName(r *http.Request) (string, http.Handler) {
	if user := r.Header.Get("Authorization"); user != "" {
		return user, nil
	}
	return "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
}

func TestNothingGivesProtectedContentToAnAnonymousClient(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"private/secret", "private/sub/secret", "private/a.js.gz", "data/secret", "../disk2/staff/secret"} {
			f.write(name, "secret")
		}
		f.write("pub/a.js", "public")
		f.touch("pub/a.js", published)
		for name, target := range map[string]string{
			"pub/file": "../private/secret", "pub/folder": "../private", "pub/up": "..", "pub/a.js.gz": "../private/a.js.gz", "page/index.html": "../private/secret",
			"pub/absolute": f.path("private/secret"), "pub/disk": f.path("../disk2"), "alias": "data",
		} {
			f.link(name, target)
		}
		f.start(httpx.Config{
			Protect: []string{"/private", "/iso/staff", "/alias"}, Authorize: byName, Digests: true, Symlinks: conn.SymlinksFollow,
			Mounts: map[string]string{"/iso": f.path("../disk2"), "/again": f.path("private/sub")},
			Sites:  []httpx.Site{{Hosts: []string{"inner"}, Root: f.path("private")}, {Hosts: []string{"outer"}, Root: f.path("..")}},
			Rules:  []httpx.Rule{{Prefix: "/", Header: http.Header{"Cache-Control": {"public"}}}},
		})
		for _, target := range []string{
			"/private/secret", "//private//secret", "/./private/./secret", "/%70rivate%2Fsecret", "/private/secret?sha256", "/private/", "/private/?json", "/private/?tar",
			"/pub/file", "/pub/file?sha256", "/pub/folder/", "/pub/folder/secret", "/pub/folder/?tar", "/pub/up/private/secret", "/pub/absolute", "/page/",
			"/iso/staff/secret", "/pub/disk/staff/secret", "/pub/disk/staff/", "/again/secret", "/again/", "/alias/secret", "/data/secret",
			"http://inner/secret", "http://inner/?tar", "http://outer/root/private/secret", "http://outer/disk2/staff/secret",
		} {
			f.get(target).status(401)
			f.get(target, friend).status(200).has("Cache-Control", "private, no-store")
		}
		for _, target := range []string{"/private", "/private/missing", "/pub/folder/missing", "/pub/disk/staff/missing", "http://inner/missing"} {
			f.get(target).status(401)
		}
		f.get("/pub/../private/secret").status(403)
		f.get("/pub/a.js", "Accept-Encoding: gzip").is(200, "public").has("Cache-Control", "public")
		for _, target := range []string{"/?tar", "/pub/?tar", "/iso/?tar", "http://outer/?tar"} {
			if strings.Contains(f.get(target).status(200).body, "secret") || !strings.Contains(f.get(target, friend).has("Cache-Control", "private, no-store").body, "secret") {
				t.Errorf("%s is wrong for an anonymous client or for a user", target)
			}
		}
		expectLinks(f.get("/pub/"), "a.js", "up/", "disk/")
		expectLinks(f.get("/pub/", friend), "a.js", "a.js.gz", "up/", "disk/", "file", "folder/", "absolute")
		if listed := f.get("/?json").body; !strings.Contains(listed, `{"name":"private","href":"private/","type":"directory","size":0,"mtime":null,"protected":true}`) {
			t.Errorf("the root lists as %s", listed)
		}
	})
}

func TestProtectionWithVirtualHosts(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("sites/a/private/secret", "secret")
		f.link("a.test", "sites/a")
		f.start(httpx.Config{VirtualHosts: true, Protect: []string{"/private"}, Authorize: byName})
		f.write("later.test/private/secret", "secret")
		f.link("later.test/link", "private/secret")
		for _, target := range []string{"http://a.test/private/secret", "http://sites/a/private/secret", "http://later.test/link"} {
			f.get(target).status(401)
			f.get(target, friend).is(200, "secret")
		}
	})
}

func TestAGrantedRequestGoesOnAsItWas(t *testing.T) {
	t.Parallel()
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, httpx.User(r)+":"+string(body))
	})
	eachEngine(t, func(t *testing.T, f *fixture) {
		var log logBuffer
		f.write(".well-known/acme-challenge/token", "token")
		f.write("big", noise())
		f.start(httpx.Config{
			Protect: []string{"/"}, Authorize: byName, SignInPath: "/own/login", AccessLog: &log,
			Routes: map[string]http.Handler{"/echo": echo, "/own/login": echo, "/own/logout": echo},
		})
		c := f.dial()
		c.exchange(head("POST", "/echo", friend, "Content-Length: 4")+"body").is(200, "ada:body")
		c.send(head("GET", "/ten", friend) + head("GET", "/ten") + head("GET", "/big", friend, "Range: bytes=5-"))
		c.read("GET").is(200, ten)
		c.read("GET").status(401)
		c.read("GET").is(206, noise()[5:])
		if r := c.exchange(head("POST", "/echo", "Content-Length: 4") + "body").status(401); !f.isHTTP2() {
			r.closes()
		}
		f.get("/own/logout").is(200, ":")
		f.get("/own/other").status(401)
		f.get("/.well-known/acme-challenge/token").is(200, "token")
		for _, target := range []string{"/echo/.well-known/acme-challenge/token", "/x.well-known/acme-challenge/token", "/.well-known/acme-challenge/a/b", "/.well-known/acme-challenge/"} {
			f.get(target).status(401)
		}
		f.link(".well-known/acme-challenge/link", "../../ten")
		f.get("/.well-known/acme-challenge/link").status(401)
		f.ask("OPTIONS", "/ten").status(204)
		log.awaitLine(t, "127.0.0.1 - ada [")
	})
	if err := (httpx.Config{Protect: []string{"/a"}}).Check(); err == nil {
		t.Error("Protect is accepted without Authorize")
	}
}
