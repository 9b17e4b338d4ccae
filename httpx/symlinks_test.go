package httpx_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// makeLinks returns targets that all lead to the text ten, grouped by how.
func (f *fixture) makeLinks() (inside, leaving, hidden []string) {
	for _, name := range []string{"dir/file", "../outside/file", ".env", ".git/config"} {
		f.write(name, ten)
	}
	for name, target := range map[string]string{
		"plain": "ten", "chain": "plain", "dir/up": "../ten", "folder": "dir", "site/index.html": "../ten",

		"out": "../outside/file", "outdir": "../outside", "absolute": f.path("ten"), "back": "../root/ten", "relay": "out",

		"env": ".env", "git": ".git", "dir/config": "../.git/config", "second": "env",
	} {
		f.link(name, target)
	}
	return []string{"/plain", "/chain", "/dir/up", "/folder/file", "/folder/up", "/site/"},
		[]string{"/out", "/outdir/file", "/absolute", "/back", "/relay"},
		[]string{"/env", "/git/config", "/dir/config", "/second"}
}

func (f *fixture) expectTen(targets ...string) {
	f.t.Helper()
	for _, target := range targets {
		f.get(target).is(200, ten)
	}
}

func TestSymlinksBeneath(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		inside, leaving, hidden := f.makeLinks()
		f.expectTen(inside...)
		f.get("/folder").status(301).has("Location", "/folder/")
		f.expectStatus(403, leaving...)
		f.errorLog.awaitLine(t, "--symlinks")
		f.expectStatus(403, hidden...)
		f.expectStatus(403, "/outdir/", "/git/", "/outdir/missing", "/git/missing")
	})
}

func TestSymlinksToHiddenNamesFollowTheHiddenSetting(t *testing.T) {
	serve(t, httpx.Config{Hidden: true}, func(t *testing.T, f *fixture) {
		_, leaving, hidden := f.makeLinks()
		f.expectTen(hidden...)
		f.expectStatus(403, leaving...)
	})
}

func TestSymlinksNever(t *testing.T) {
	serve(t, httpx.Config{Symlinks: conn.SymlinksNever, NoListing: true}, func(t *testing.T, f *fixture) {
		inside, leaving, hidden := f.makeLinks()
		f.expectTen("/ten", "/dir/file")
		f.expectStatus(403, inside...)
		f.expectStatus(403, leaving...)
		f.expectStatus(403, hidden...)
		f.errorLog.awaitLine(t, "--symlinks")
	})
}

func TestSymlinksFollow(t *testing.T) {
	serve(t, httpx.Config{Symlinks: conn.SymlinksFollow}, func(t *testing.T, f *fixture) {
		inside, leaving, _ := f.makeLinks()
		f.expectTen(inside...)
		f.expectTen(leaving...)
		expectLinks(f.get("/outdir/"), "file")
		f.expectStatus(403, "/.env", "/../outside/file")
	})
}

func TestRootMayItselfBeALink(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("../.releases/1/ten", ten)
		f.link("../.releases/1/alias", "ten")
		f.link("../current", ".releases/1")
		f.start(httpx.Config{Root: f.path("../current")})
		f.expectTen("/ten", "/alias")
	})
}

func TestFilesServedInPlaceOfOthersAreConfinedToo(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("a.js", "plain")
		f.write("../outside", "secret")
		f.write(".env", "secret")
		f.link("a.js.gz", "../outside")
		f.link("a.js.br", ".env")
		f.link("out/index.html", "../../outside")
		f.link("env/index.html", "../.env")
		f.get("/a.js", "Accept-Encoding: gzip, br").is(200, "plain")
		for _, target := range []string{"/out/", "/env/"} {
			if r := f.get(target).status(200, 403); strings.Contains(r.body, "secret") {
				r.errorf("the link was followed")
			}
		}
	})
}

func TestRacingRenameCannotEscape(t *testing.T) {
	for name, forbidden := range map[string]string{"outside": "../outside", "hidden": ".hidden"} {
		t.Run(name, func(t *testing.T) {
			serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
				f.write("dir/file", ten)
				f.write(forbidden+"/file", "secret")
				f.write(forbidden+"/secret", "")
				f.link("spare", forbidden)
				f.link("alias", "dir/file")
				defer f.keepSwapping("dir", "spare")()

				c := f.dial()
				seen := make(map[int]int)
				testenv.Eventually(t, "both sides of the race are seen often", func() bool {
					for range 30 {
						for _, target := range []string{"/dir/file", "/alias", "/dir/"} {
							r := c.ask("GET", target).status(200, 403, 404, 503)
							if strings.Contains(r.body, "secret") {
								r.errorf("escaped")
							}
							seen[r.StatusCode]++
						}
					}
					return t.Failed() || seen[200] > 200 && seen[403] > 200
				})
			})
		})
	}
}

func (f *fixture) keepSwapping(a, b string) (stop func()) {
	a, b = f.path(a), f.path(b)
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !stopped.Load() {
			if err := unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE); err != nil {
				f.t.Error(err)
				return
			}
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 1}, nil) // This leaves the server some CPU time on a small machine.
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}
