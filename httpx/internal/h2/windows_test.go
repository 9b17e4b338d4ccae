package h2_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

func TestWindowsLimitABody(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dialNarrow(1000)
		s := c.get("/big")
		s.stopsAt(1000)
		c.grant(s.id, bigSize)
		s.stopsAt(defaultWindow)
		c.grant(0, bigSize-defaultWindow-1)
		s.stopsAt(bigSize - 1)
		c.grant(0, 1)
		s.is("200", big())
	})
}

func TestNegativeWindow(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dial(30_000)
		s := c.get("/big")
		s.stopsAt(30_000)
		c.setWindows(10_000)
		c.grant(s.id, 20_000)
		s.stopsAt(30_000)
		c.grant(s.id, 500)
		s.stopsAt(30_500)
		c.setWindows(openWindow)
		s.is("200", big())
	})
}

func TestSettingsCannotOverflowAWindow(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		c.grant(c.post("/huge").id, 1<<31-1)
		c.setWindows(1000)
		c.expectFailure(http2.ErrCodeFlowControl)
	})
}

func (f *fixture) writeCold(name, content string) {
	f.t.Helper()
	testenv.LocalDisk(f.t, f.root)
	f.write(name, content)
	file, err := os.Open(filepath.Join(f.root, name))
	f.must(err)
	defer file.Close()
	f.must(file.Sync())
	f.must(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func TestClosedWindowHoldsNoBufferAndCostsNoRead(t *testing.T) {
	servePlain(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.writeCold("cold", noise())
		c := f.dial(0)
		s := c.get("/cold").head("200")
		s.stopsAt(0)
		if reads, used := f.counter(control.DiskReads), f.control.Snapshot().Disk.PoolUsed; reads > 0 || used > 0 {
			t.Fatalf("%d reads and %d bytes of the pool before the window opened", reads, used)
		}

		c.grant(s.id, 1_500_000)
		s.stopsAt(1_500_000)
		testenv.Eventually(t, "the pool is free", func() bool { return f.control.Snapshot().Disk.PoolUsed == 0 })
		reads := f.counter(control.DiskReads)
		if reads == 0 {
			t.Fatal("the file did not come from the disk")
		}
		for range 10 {
			c.setWindows(0) // This makes the server look at every stream.
			c.expectUsable()
		}
		if more, used := f.counter(control.DiskReads)-reads, f.control.Snapshot().Disk.PoolUsed; more > 0 || used > 0 {
			t.Errorf("%d reads and %d bytes of the pool while the window was closed", more, used)
		}
		c.grant(s.id, openWindow)
		s.is("200", noise())
	})
}

func TestMoreColdStreamsThanThePoolHolds(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(openWindow)
		var streams []*stream
		for i, name := range []string{"/a", "/b", "/c", "/d", "/e", "/f"} {
			f.writeCold(name, noise()[i:][:bigSize])
			streams = append(streams, c.get(name))
		}
		for i, s := range streams {
			s.is("200", noise()[i:][:bigSize])
		}
	})
}

func TestShrinkingFileResetsItsStream(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", big())
		c := f.dial(1000)
		s := c.get("/big")
		s.stopsAt(1000)
		f.must(os.Truncate(filepath.Join(f.root, "big"), 5000))
		c.grant(s.id, bigSize)
		s.expectReset(http2.ErrCodeInternal)
		c.expectUsable()
	})
}
