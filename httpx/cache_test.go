package httpx_test

import (
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

// cache asks for target until the server's one loop answers it without opening anything.
func (f *fixture) cache(c *client, target, content string) {
	f.t.Helper()
	testenv.Eventually(f.t, target+" is cached", func() bool {
		before := f.counter(control.Lookups)
		c.ask("GET", target).is(200, content)
		return f.counter(control.Lookups) == before
	})
}

// startCaching returns a client of a server with one loop.
func (f *fixture) startCaching(config httpx.Config) *client {
	testenv.LocalDisk(f.t, f.root)
	config.Conn = conn.Config{Loops: 1}
	f.start(config)
	return f.dial()
}

func TestTheCacheIsNeverStale(t *testing.T) {
	t.Parallel()
	eachTransport(t, []string{plain, behindNetHTTP, overH2C}, func(t *testing.T, f *fixture) {
		c := f.startCaching(httpx.Config{Rules: []httpx.Rule{{Prefix: "/refused", Admits: func(netip.Addr) bool { return false }}}})
		count := 0
		for _, size := range []int{100, 300_000} {
			old, changed := noise()[:size], noise()[1:][:size]
			// Each change is given the top folder of a/b/file, and returns the status and body to expect.
			for title, change := range map[string]func(top string) (int, string){
				"replace": func(top string) (int, string) {
					f.write(top+"/new", changed)
					f.rename(top+"/new", top+"/a/b/file")
					return 200, changed
				},
				"exchange": func(top string) (int, string) {
					f.write(top+"/new", changed)
					f.must(unix.Renameat2(unix.AT_FDCWD, f.path(top+"/new"), unix.AT_FDCWD, f.path(top+"/a/b/file"), unix.RENAME_EXCHANGE))
					return 200, changed
				},
				"append": func(top string) (int, string) {
					f.writeAt(top+"/a/b/file", int64(size), "more")
					return 200, old + "more"
				},
				"write through another name": func(top string) (int, string) {
					f.writeAt(top+"/hard", 0, changed+"more")
					return 200, changed + "more"
				},
				"write through a mapping": func(top string) (int, string) {
					f.writeMapped(top+"/hard", changed)
					return 200, changed
				},
				"truncate": func(top string) (int, string) {
					f.must(os.Truncate(f.path(top+"/a/b/file"), 50))
					return 200, old[:50]
				},
				"delete": func(top string) (int, string) {
					f.must(os.Remove(f.path(top + "/a/b/file")))
					return 404, ""
				},
				"rename": func(top string) (int, string) {
					f.rename(top+"/a/b/file", top+"/a/b/other")
					return 404, ""
				},
				"rename the parent": func(top string) (int, string) {
					f.rename(top+"/a/b", top+"/a/c")
					return 404, ""
				},
				"replace the top folder": func(top string) (int, string) {
					f.rename(top, top+".old")
					f.write(top+"/a/b/file", changed)
					return 200, changed
				},
				"move a folder behind a rule, and link to it": func(top string) (int, string) {
					f.rename(top, "refused/"+top)
					f.link(top, "refused/"+top)
					return 403, ""
				},
			} {
				count++
				top := strconv.Itoa(count)
				f.write(top+"/a/b/file", old)
				f.must(os.Link(f.path(top+"/a/b/file"), f.path(top+"/hard")))
				f.cache(c, "/"+top+"/a/b/file", old)
				status, body := change(top)
				if got := c.ask("GET", "/"+top+"/a/b/file"); got.StatusCode != status || status == 200 && got.body != body {
					t.Errorf("%s, %d bytes: status %d with %d bytes, want %d with the new content", title, size, got.StatusCode, len(got.body), status)
				}
			}
		}
	})
}

func TestAPipelinedRequestSeesWhatTheOneBeforeItChanged(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("file", "old")
		change := func(http.ResponseWriter, *http.Request) { f.write("file", "new") }
		c := f.startCaching(httpx.Config{Routes: map[string]http.Handler{"/change": http.HandlerFunc(change)}})
		f.cache(c, "/file", "old")
		c.send(head("GET", "/file") + head("PUT", "/change", "Content-Length: 0") + head("GET", "/file"))
		c.read("GET").is(200, "old")
		c.read("PUT").status(200)
		c.read("GET").is(200, "new")
	})
}

func (f *fixture) rename(from, to string) {
	f.t.Helper()
	f.must(os.Rename(f.path(from), f.path(to)))
}

func (f *fixture) writeMapped(name, content string) {
	file, err := os.OpenFile(f.path(name), os.O_RDWR, 0)
	f.must(err)
	defer file.Close()
	mapped, err := unix.Mmap(int(file.Fd()), 0, len(content), unix.PROT_WRITE, unix.MAP_SHARED)
	f.must(err)
	copy(mapped, content)
	f.must(unix.Munmap(mapped))
}

func TestALinkThatIsRepointedLeadsToItsNewTarget(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("1/file", "one")
		f.write("2/file", "two")
		f.link("current", "1")
		c := f.startCaching(httpx.Config{})
		f.cache(c, "/1/file", "one")
		for range 10 {
			c.ask("GET", "/current/file").is(200, "one")
		}
		f.link("next", "2")
		f.rename("next", "current")
		c.ask("GET", "/current/file").is(200, "two")
	})
}

func TestTheCacheSeesAMount(t *testing.T) {
	testenv.Root(t, "mount a file system")
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		f.write("disk/file", "beneath")
		c := f.startCaching(httpx.Config{})
		f.cache(c, "/disk/file", "beneath")
		f.must(unix.Mount("tmpfs", f.path("disk"), "tmpfs", 0, ""))
		defer func() { f.must(unix.Unmount(f.path("disk"), unix.MNT_DETACH)) }()
		c.ask("GET", "/disk/file").status(404)
	})
}

func TestTheCacheSurvivesLostNotices(t *testing.T) {
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		f.write("file", "old")
		others := []string{f.path("one"), f.path("two")} // The kernel would merge equal notices in a row.
		f.write("one", "")
		f.write("two", "")
		c := f.startCaching(httpx.Config{})
		f.cache(c, "/file", "old")
		for i := range 20_000 { // The kernel's queue holds 16,384 by default.
			f.must(os.Chmod(others[i%2], 0o644))
		}
		f.write("file", "new")
		c.ask("GET", "/file").is(200, "new")
	})
}

// The loop can find that a handler has ended without being woken for it. Here that happens in a turn
// that has already read the notices of changes.
func TestAHandlerThatEndsInMidTurnLeavesNothingStale(t *testing.T) {
	t.Parallel()
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		paused, resume, change := make(chan struct{}), make(chan struct{}), make(chan struct{})
		pauseLoop := func(netip.Addr) bool {
			paused <- struct{}{}
			<-resume
			return false
		}
		changeFile := func(http.ResponseWriter, *http.Request) {
			change <- struct{}{}
			<-change
			f.write("file", "new")
			change <- struct{}{}
		}
		f.write("file", "old")
		writer := f.startCaching(httpx.Config{
			Routes: map[string]http.Handler{"/change": http.HandlerFunc(changeFile)},
			Rules:  []httpx.Rule{{Prefix: "/pause", Admits: pauseLoop}},
		})
		f.cache(writer, "/file", "old")
		reader := f.dial()
		reader.expectUsable()
		writer.send(head("GET", "/change"))
		await(t, "the handler runs", change)

		// While the loop is paused, both clients' requests arrive for its next turn.
		f.dial().send(head("GET", "/pause", "Connection: close"))
		await(t, "the loop pauses", paused)
		reader.send(head("GET", "/file") + head("GET", "/pause"))
		writer.send(head("GET", "/file"))
		resume <- struct{}{}

		await(t, "the loop pauses after a hit", paused)
		change <- struct{}{}
		await(t, "the file is changed", change)
		time.Sleep(brief / 4) // Nothing shows when the handler has returned. If it has not, the test only proves less.
		resume <- struct{}{}
		writer.read("GET").status(200)
		writer.read("GET").is(200, "new")
	})
}
