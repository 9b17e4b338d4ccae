package httpx_test

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func TestASiteHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"pages/index.html", "pages/start.txt", "dir/file", "../one/file", "../two/file"} {
			f.write(name, name)
		}
		f.links(map[string]string{"inside": "ten", "one": f.path("../one/file"), "two": f.path("../two/file")})
		on := func(host string, s httpx.Site) httpx.Site {
			s.Hosts, s.Root = []string{host}, f.root
			return s
		}
		f.start(httpx.Config{NoArchive: true, SymlinksInto: []string{f.path("../one")}, Sites: []httpx.Site{
			on("same", httpx.Site{}),
			on("closed", httpx.Site{Index: "start.txt", NoListing: new(true), Symlinks: conn.SymlinksNever}),
			on("open", httpx.Site{NoArchive: new(false), Symlinks: conn.SymlinksFollow}),
			on("ruled", httpx.Site{NoListing: new(true), Rules: []httpx.Rule{{Prefix: "/dir", Listing: new(true), Archive: new(true)}}}),
			on("beneath", httpx.Site{Symlinks: conn.SymlinksBeneath}),
			on("two", httpx.Site{SymlinksInto: []string{f.path("../two")}}),
		}})
		targets := []string{"/dir/", "/dir/?tar", "/inside", "/one", "/two"}
		for host, statuses := range map[string][]int{
			"other":   {200, 403, 200, 200, 403},
			"same":    {200, 403, 200, 200, 403},
			"closed":  {403, 403, 403, 403, 403},
			"open":    {200, 200, 200, 200, 200},
			"ruled":   {200, 200, 200, 200, 403},
			"beneath": {200, 403, 200, 403, 403},
			"two":     {200, 403, 200, 403, 200},
		} {
			for i, target := range targets {
				f.getFrom(host, target).status(statuses[i])
			}
		}
		f.getFrom("same", "/pages/").is(200, "pages/index.html")
		f.getFrom("closed", "/pages/").is(200, "pages/start.txt")
	})
}

func TestASiteProtectsItsOwnPrefixes(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"private/file", "../a/private/file", "../a/common/file", "../a/open"} {
			f.write(name, ten)
		}
		f.start(httpx.Config{Authorize: byName, Protect: []string{"/common"}, Sites: []httpx.Site{
			{Hosts: []string{"a"}, Root: f.path("../a"), Protect: []string{"/private"}},
			{Hosts: []string{"b"}, Root: f.root, Mounts: map[string]string{"/a": f.path("../a")}},
		}})
		f.expectTen("/private/file")
		f.getFrom("a", "/open").is(200, ten)
		f.getFrom("a", "/private/file").status(401)
		f.getFrom("a", "/common/file").status(401)
		f.getFrom("a\r\n"+friend, "/private/file").is(200, ten)
		expectLinks(f.getFrom("a", "/"), "open", "private/", "common/")
		f.getFrom("b", "/a/private/file").status(401)
		expectMembers(f.getFrom("b", "/a/?tar"), "a/", "a/open")
	})
}

func TestARefusedClientIsInItsSitesLog(t *testing.T) {
	t.Parallel()
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		var own logBuffer
		f.start(httpx.Config{
			Sites: []httpx.Site{{Hosts: []string{"own"}, Root: f.root, AccessLog: &own}},
			Conn:  conn.Config{Sharing: conn.Sharing{Deny: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}},
		})
		f.getFrom("own", "/ten").status(403)
		own.awaitLine(t, `"GET /ten HTTP/1.1" 403`)
	})
}

func TestASiteHasItsOwnLog(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		var common, own logBuffer
		f.start(httpx.Config{AccessLog: &common, Sites: []httpx.Site{
			{Hosts: []string{"same"}, Root: f.root},
			{Hosts: []string{"json"}, Root: f.root, LogFormat: httpx.LogJSON},
			{Hosts: []string{"own"}, Root: f.root, AccessLog: &own, LogFormat: httpx.LogExtended},
			{Hosts: []string{"quiet"}, Root: f.root, NoAccessLog: true},
		}})
		for _, host := range []string{"quiet", "other", "same", "json", "own"} {
			f.getFrom(host, "/ten?"+host).is(200, ten)
		}
		parseCombined(t, common.awaitLine(t, "?other"))
		parseCombined(t, common.awaitLine(t, "?same"))
		common.awaitLine(t, `"host":"json"`)
		extended := regexp.MustCompile(`^127\.0\.0\.1 - - \[.+\] "GET /ten\?own (HTTP/...)" 200 10 "-" "-" "own" \d+\.\d{3} "(.+)"$`)
		if m := extended.FindStringSubmatch(own.awaitLine(t, "?own")); m == nil || m[1] != m[2] {
			t.Errorf("%q is not in the extended format", own.String())
		}
		f.stop()
		if strings.Count(common.String(), "\n") != 3 || strings.Count(own.String(), "\n") != 1 {
			t.Errorf("the logs are %q and %q", common.String(), own.String())
		}
	})
}
