package httpx_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

func (f *fixture) links(targets map[string]string) {
	f.t.Helper()
	for name, target := range targets {
		f.link(name, target)
	}
}

func TestLinksLeadIntoNamedFoldersAndNowhereElse(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"one/dir/file", "one/dir/.env", "one/dir/key", "one/.git/config", "one-more/file", "disks/two/file", "outside/file"} {
			f.write("../"+name, ten)
		}
		one, two := f.path("../one"), f.path("../alias")
		f.links(map[string]string{
			"../alias": "disks/two", "../unnamed": "one", "../outside/back": one + "/dir/file",

			"absolute": one + "/dir/file", "relative": "../one/dir/file", "dir": one + "/dir/", "top": one, "chain": "absolute",
			"alias": two + "/file", "real": "../disks/./two/file", "../one/across": "../alias/file", "../one/dir/near": "file",

			"out": f.path("../outside/file"), "sibling": one + "-more/file", "above": f.path("../disks"), "slash": "/",
			"dots": one + "/../outside/file", "through": f.path("../outside/back"), "unnamed": f.path("../unnamed") + "/dir/file",
			"self": f.path("ten"), "../one/dir/out": "../../outside", "../one/dir/home": f.root, "../one/dir/up": "../..",
			"env": one + "/dir/.env", "git": one + "/.git", "../one/dir/loop": one + "/dir/loop",
		})
		f.start(httpx.Config{SymlinksInto: []string{one, two}, Withhold: []string{one + "/dir/key"}})

		f.expectTen("/absolute", "/relative", "/dir/file", "/dir/near", "/top/dir/file", "/chain", "/alias", "/real", "/top/across")
		f.expectStatus(404, "/dir/missing")
		f.expectStatus(403, "/out", "/sibling", "/above/", "/slash/", "/dots", "/through", "/unnamed", "/self", "/dir/loop")
		f.expectStatus(403, "/dir/out/file", "/dir/out/missing", "/dir/home/ten", "/dir/up/", "/dir/up/outside/file")
		f.expectStatus(403, "/env", "/dir/.env", "/git/config", "/git/missing", "/dir/key")
		expectLinks(f.get("/"), "ten", "absolute", "relative", "dir/", "top/", "chain", "alias", "real")
		expectMembers(f.get("/dir/?tar"), "dir/", "dir/file", "dir/near")

		for _, content := range []string{"first", "second", "third", "fourth"} {
			f.write("../one/dir/file", content)
			f.get("/absolute").is(200, content)
		}
		f.must(os.Remove(f.path("absolute")))
		f.link("absolute", f.path("../outside/file"))
		f.expectStatus(403, "/absolute")
	})
}

func TestALinkToAnotherFileSystem(t *testing.T) {
	t.Parallel()
	disk, err := os.MkdirTemp("/dev/shm", "ringserve") // It is not on the file system of the root.
	if err != nil {
		testenv.Missing(t, "needs /dev/shm: %v", err)
	}
	t.Cleanup(func() { os.RemoveAll(disk) })
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		large := noise()[:1<<20]
		f.must(testenv.WriteFile(disk+"/large", large))
		f.link("large", disk+"/large")
		f.start(httpx.Config{SymlinksInto: []string{disk}})
		f.get("/large").is(200, large)
	})
}

func TestRulesAndProtectionHoldInNamedFolders(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"open", "private", "staging", "deep", "mounted/closed"} {
			f.write("../disk/"+name+"/file", ten)
		}
		disk := f.path("../disk")
		f.links(map[string]string{
			"all": disk, "private": disk + "/private", "staging": disk + "/staging", "latest": "v2", "v2/deep": disk + "/deep", "old": "v1",
		})
		f.write("v1/file", ten)
		var rules []httpx.Rule
		for _, prefix := range []string{"/staging", "/latest/deep", "/m/closed", "/old"} {
			rules = append(rules, httpx.Rule{Prefix: prefix, Admits: func(netip.Addr) bool { return false }})
		}
		f.start(httpx.Config{
			SymlinksInto: []string{disk}, Mounts: map[string]string{"/m": disk + "/mounted"},
			Rules: rules, Protect: []string{"/private"}, Authorize: byName,
		})
		f.expectTen("/all/open/file", "/v1/file")
		f.expectStatus(401, "/private/file", "/all/private/file", "/all/private/missing")
		f.get("/all/private/file", friend).is(200, ten)
		f.expectStatus(403, "/staging/file", "/all/staging/file", "/all/deep/file", "/all/mounted/closed/file")
		expectMembers(f.get("/all/?tar"), "all/", "all/mounted/", "all/open/", "all/open/file")
	})
}

func TestPatternsAndInternalRulesHoldInNamedFolders(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"a.iso", "a.img", "open", "drafts/file", "kept/file", "zarr/.zarray", "zarr/.env"} {
			f.write("../disk/"+name, ten)
		}
		disk := f.path("../disk")
		f.links(map[string]string{
			"all": disk, "latest": disk + "/a.iso", "top/latest": disk + "/a.img", "work": disk + "/drafts", "kept": disk + "/kept",
		})
		nobody := func(netip.Addr) bool { return false }
		f.start(httpx.Config{SymlinksInto: []string{disk}, Rules: []httpx.Rule{
			{Match: "**/*.iso", Admits: nobody},
			{Match: "/top/*.img", Admits: nobody},
			{Prefix: "/", Hide: []string{"drafts"}, DotNames: []string{".zarray"}},
			{Prefix: "/kept", Internal: true},
		}})
		f.expectTen("/all/open", "/all/a.img", "/all/zarr/.zarray")
		f.expectStatus(403, "/all/a.iso", "/latest", "/top/latest", "/all/zarr/.env")
		f.expectStatus(404, "/work/file", "/all/kept/file")
	})
}

func TestNamedFoldersWithVirtualHosts(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("../disk/b/file", ten)
		f.write("c.test/file", ten)
		disk, gone := f.path("../disk"), f.path("../gone")
		f.links(map[string]string{"a.test/iso": disk + "/b", "a.test/other": "../c.test", "a.test/gone": gone + "/file", "b.test": disk + "/b"})
		config := httpx.Config{VirtualHosts: true, SymlinksInto: []string{disk, gone}}
		private.Set(&config, authz.Hooks{Unavailable: []string{gone}})
		f.start(config)
		f.getFrom("a.test", "/iso/file").is(200, ten)
		f.getFrom("b.test", "/file").is(200, ten)
		f.getFrom("a.test", "/other/file").status(403)
		f.getFrom("a.test", "/gone").status(503)
	})
}

func TestBadSymlinksInto(t *testing.T) {
	dir := t.TempDir()
	for want, config := range map[string]httpx.Config{
		`Symlinks is "never"`:  {Symlinks: conn.SymlinksNever, SymlinksInto: []string{dir}},
		`Symlinks is "follow"`: {Symlinks: conn.SymlinksFollow, Sites: []httpx.Site{{Hosts: []string{"a"}, Root: dir, SymlinksInto: []string{dir}}}},
		"no such file":         {SymlinksInto: []string{dir + "/missing"}},
		"not a directory":      {SymlinksInto: []string{os.Args[0]}},
	} {
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
