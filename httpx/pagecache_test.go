package httpx_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
	"github.com/ringserve/ringserve/internal/testenv"
)

// Such files are first read with RWF_NOWAIT. Linux 5.10 gives 0 for that at the
// page that would start the next read-ahead, and 9p refuses it.
func TestShortFilesThatArePartlyCached(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for _, size := range []int{12_000, 100_000} {
			f.replace("short", noise()[:size])
			for _, alreadyRead := range []int{0, 1} {
				f.evict("short", 0)
				file, err := os.Open(f.path("short"))
				f.must(err)
				_, err = file.Read(make([]byte, alreadyRead))
				f.must(errors.Join(err, file.Close()))
				c.ask("GET", "/short").is(200, noise()[:size])
			}
		}
	})
}

func (f *fixture) counter(name string) uint64 { return private.Get(f.Server).Counters()[name] }

// sendfile queues the cache's own pages, and truncation zeroes the rest of the
// page that it cuts. So the response must not end while the socket holds such pages.
func TestShrinkingFileThatTheSocketAlreadyHolds(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const size = 150_000 // The server's socket takes all of it, and the client's does not.
		f.write("file", noise()[:size])
		c := f.dialWith(8 << 10)
		c.send(head("GET", "/file"))
		r := c.readHead("GET")
		testenv.Eventually(t, "the socket has all but the last byte", func() bool {
			return f.counter(control.SentBy+"sendfile")+f.counter(control.SentBy+"copy") >= size-1
		})
		f.must(os.Truncate(f.path("file"), size-1000))
		got, err := io.ReadAll(r.Body)
		if err == nil && string(got) != noise()[:size] {
			t.Errorf("the response was whole, and ended with %d zeros", len(got)-len(bytes.TrimRight(got, "\x00")))
		}
	})
}

// overlayRoot makes the root the lower layer of an overlay, as a container's image is.
func (f *fixture) overlayRoot() {
	testenv.Root(f.t, "mount a file system")
	testenv.LocalDisk(f.t, f.root)
	layers := "lowerdir=" + f.root + ",upperdir=" + f.t.TempDir() + ",workdir=" + f.t.TempDir()
	if err := unix.Mount("overlay", f.root, "overlay", 0, layers); err != nil {
		testenv.Missing(f.t, "needs to mount an overlay: %v", err)
	}
	f.t.Cleanup(func() { f.must(unix.Unmount(f.root, unix.MNT_DETACH)) })
}

func TestOverlaySchedulesOnlyUncachedFiles(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		cached, cold := noise()[:200_000], noise()[:3<<20]
		f.write("cached", cached)
		f.write("cold", cold)
		f.evict("cold", 0) // Through the overlay, a lower file cannot be synced.
		f.overlayRoot()
		f.start(httpx.Config{})
		scheduled := func(target, content string) uint64 {
			before := f.counter(control.DiskBytes)
			f.get(target).is(200, content)
			return f.counter(control.DiskBytes) - before
		}

		if read := scheduled("/cold", cold); read < uint64(len(cold))/2 {
			t.Errorf("the scheduler read only %d bytes of a file that was not cached", read)
		}
		// A send that a busy machine delays counts as a miss, so one download proves nothing.
		testenv.Eventually(t, "a cached file is sent without the scheduler", func() bool {
			_, err := os.ReadFile(f.path("cached"))
			f.must(err)
			return scheduled("/cached", cached) == 0
		})
	})
}
