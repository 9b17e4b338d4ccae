package httpx_test

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func refuseAll(netip.Addr) bool { return false }

func TestNothingGetsRoundARule(t *testing.T) {
	t.Parallel()
	for title, c := range map[string]struct {
		rule   httpx.Rule
		status int
	}{
		"match":    {httpx.Rule{Match: "/pub/**/*.html", Admits: refuseAll}, 403},
		"hide":     {httpx.Rule{Prefix: "/pub", Hide: []string{"*.html"}}, 404},
		"internal": {httpx.Rule{Prefix: "/pub/in/index.html", Internal: true}, 404},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			eachEngine(t, func(t *testing.T, f *fixture) {
				f.write("pub/in/index.html", "secret")
				f.write("pub/in/index.html.gz", "secret")
				f.write("pub/in/open", "open")
				f.link("file", "pub/in/index.html")
				f.link("copy", "pub/in/index.html.gz")
				f.link("folder", "pub/in")
				f.write("page.txt", "page")
				f.link("page.txt.gz", "pub/in/index.html.gz")
				f.link("../away/out", f.path("pub/in/index.html"))
				f.start(httpx.Config{
					Digests: true, Symlinks: conn.SymlinksFollow,
					Sites: []httpx.Site{
						{Hosts: []string{"test"}, Root: f.root, Rules: []httpx.Rule{c.rule}, Mounts: map[string]string{
							"/inner": f.path("pub/in"), "/outer": f.path(".."), "/away": f.path("../away"), "/one": f.path("pub/in/index.html"),
						}},
						{Hosts: []string{"other"}, Root: f.path("pub/in")},
					},
				})
				for _, path := range []string{
					"/pub/in/index.html", "//pub/./in//index.html", "/pub%2fin/index%2Ehtm%6c", "/pub/in/index.html/", "/pub/in/index.html/.",
					"/pub/in/index.html?sha256", "/pub/in/index.html.gz", "/file", "/file?sha256", "/copy", "/folder/index.html",
					"/inner/index.html", "/inner/index.html.gz", "/outer/root/pub/in/index.html", "/away/out", "/one/index.html",
				} {
					f.getFrom("test", path).status(c.status)
				}
				f.getFrom("other", "/index.html").status(c.status)
				f.getFrom("other", "/open").is(200, "open")
				f.getFrom("test", "/folder/open").is(200, "open")
				f.get("http://test/page.txt", "Accept-Encoding: gzip").is(200, "page")
				for _, target := range []string{
					"test/pub/in/", "test/folder/", "test/inner/?json", "other/", "other/?tar", "test/pub/?tar", "test/?tar", "test/pub/in/missing",
				} {
					r := f.get("http://"+target, "Accept: text/html")
					if strings.Contains(r.body, "secret") || strings.Contains(r.body, "index.html") {
						r.errorf("%s shows the file", target)
					}
				}
				expectMembers(f.getFrom("other", "/?tar"), "files/", "files/open")
			})
		})
	}
}

func TestRulesAct(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{
			"data/.zarray", "data/.git/config", "data/a.tmp", "data/closed/a", "data/closed/open/a", "data/whole/a", ".zarray",
			"logs/a.json.gz", "logs/a.out", "logs/raw/a.out", "docs/index.html", "v2/a.key", "shadow/keys/a.key", "../keys/b", "v3/a",
		} {
			f.write(name, name)
		}
		f.link("closed", "data/closed")
		f.link("latest", "v2")
		f.link("next", "v3")
		f.start(httpx.Config{Mounts: map[string]string{"/shadow/keys": f.path("../keys"), "/all": f.path("shadow")}, Rules: []httpx.Rule{
			{Prefix: "/old", Redirect: "/new place"},
			{Match: "/iso/**/*.iso", Redirect: "https://cdn.test/pub/", RedirectStatus: 307},
			{Prefix: "/old/denied", Admits: refuseAll},
			{Prefix: "/data", DotNames: []string{".z*"}, Hide: []string{"*.tmp"}},
			{Prefix: "/data/closed", Listing: new(false)},
			{Prefix: "/data/closed/open", Listing: new(true)},
			{Prefix: "/data/whole", Archive: new(false)},
			{Prefix: "/logs/raw", Type: "application/x-raw"},
			{Prefix: "/logs", Match: "*.out", Type: "text/csv"},
			{Prefix: "/logs", Match: "*.out", Type: "text/plain"},
			{Match: "/logs/*.gz", Encoding: "gzip"},
			{Match: "*.html", Header: http.Header{"Cache-Control": {"no-cache"}}},
			{Match: "/latest/*.key", Admits: refuseAll},
			{Match: "/next/", Admits: refuseAll},
			{Match: "/shadow/keys/*.key", Admits: refuseAll},
		}})
		f.get("/old/a%20b/%0d%0a/?x=1").status(301).has("Location", "/new%20place/a%20b/%0D%0A/?x=1")
		f.get("/old").status(301).has("Location", "/new%20place")
		f.get("/older").status(404)
		f.get("/old/denied").status(403)
		f.get("/iso/9/a.iso").status(307).has("Location", "https://cdn.test/pub/9/a.iso")

		f.get("/data/.zarray").is(200, "data/.zarray")
		for _, path := range []string{"/.zarray", "/data/.git/config", "/data/.git/.zarray", "/data/closed/", "/data/closed/?json", "/closed/", "/closed/?tar", "/data/whole/?tar"} {
			f.get(path).status(403)
		}
		f.get("/data/closed/a").status(200)
		f.get("/data/closed/open/").status(200)
		if r := f.get("/data/whole/").status(200); strings.Contains(r.body, "?tar") {
			r.errorf("the listing offers an archive")
		}
		expectMembers(f.get("/data/?tar"), "data/", "data/.zarray")

		f.get("/logs/a.out").has("Content-Type", "text/plain; charset=utf-8")
		f.get("/logs/raw/a.out").has("Content-Type", "application/x-raw")
		f.get("/logs/a.json.gz").is(200, "logs/a.json.gz").has("Content-Type", "application/json").has("Content-Encoding", "gzip")
		f.get("/docs/").has("Cache-Control", "no-cache")

		f.get("/v2/a.key").status(403)
		f.get("/v3/a").status(403)
		f.get("/all/keys/a.key").status(200) // The rule's path leads to a mount, and not to this file.
	})
}

func TestARuleForUserAgentsVariesTheResponse(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("pub/a.iso", "image")
		f.link("latest", "pub/a.iso")
		f.write("../disk/b.iso", "image")
		f.link("outside", "../disk/b.iso")
		f.start(httpx.Config{SymlinksInto: []string{f.path("../disk")}, Rules: []httpx.Rule{{Match: "*.iso", UserAgent: []string{"*spider*", "-"}, Admits: refuseAll}}})
		const spider, curl = "User-Agent: Big SPIDER/2", "User-Agent: curl/8"
		varies := func(r *response, want bool) *response {
			t.Helper()
			if slices.Contains(r.Header.Values("Vary"), "User-Agent") != want {
				r.errorf("Vary is %q", r.Header.Values("Vary"))
			}
			return r
		}
		for _, path := range []string{"/pub/a.iso", "/latest", "/outside"} {
			varies(f.get(path, spider).status(403), true)
			varies(f.get(path, curl).is(200, "image"), true)
			f.get(path).status(403)
		}
		varies(f.get("/ten", spider).is(200, ten), false)
		varies(f.get("/pub/", spider), true)
		expectMembers(varies(f.get("/pub/?tar", curl), true), "pub/", "pub/a.iso")
		expectMembers(f.get("/pub/?tar", spider), "pub/")
	})
}
