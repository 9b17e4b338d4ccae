package h2_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

// startTogether opens every window at once, when all the streams have their heads.
func (c *client) startTogether(streams ...*stream) {
	c.f.t.Helper()
	for _, s := range streams {
		s.head("200")
	}
	c.setWindows(openWindow)
}

func (c *client) expectOrder(want ...*stream) {
	c.f.t.Helper()
	c.until("all responses end", func() bool { return len(c.ended) == len(want) })
	for i, s := range c.ended {
		if s != want[i] {
			c.f.t.Errorf("stream %d ended in place %d, want stream %d", s.id, i, want[i].id)
		}
	}
}

func TestUrgencyOrdersResponses(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		last, usual := c.get("/ten", "priority: u=7"), c.get("/ten")
		invalid, fifth := c.get("/ten", "priority: u=8"), c.get("/ten", "priority: i, u=4;x=1")
		second, first := c.get("/ten", "priority: i", "priority: u=2"), c.get("/ten", "priority: u=0, i")
		c.startTogether(last, usual, invalid, fifth, second, first)
		c.expectOrder(first, second, usual, invalid, fifth, last)
	})
}

func TestPriorityUpdate(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial(0)
		lowered, usual, raised := c.get("/ten", "priority: u=0"), c.get("/ten"), c.get("/ten", "priority: u=7")
		f.must(c.WritePriorityUpdate(lowered.id, "u=6"))
		f.must(c.WritePriorityUpdate(raised.id, "u=1"))
		f.must(c.WritePriorityUpdate(c.nextID, "u=0"))
		raisedEarly, next := c.get("/ten", "priority: u=7"), c.get("/ten")
		c.startTogether(lowered, usual, raised, raisedEarly, next)
		c.expectOrder(raisedEarly, raised, usual, next, lowered)

		f.must(c.WritePriorityUpdate(lowered.id, "u=0")) // It is closed by now.
		c.expectUsable()
	})
}

func TestUrgentDownloadGoesFirst(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("file", noise())
		c := f.dial(0)
		other, urgent := c.get("/file"), c.get("/file", "priority: u=1")
		c.startTogether(other, urgent)
		urgent.is("200", noise())
		// The other may use the socket while a read of the urgent one is slow.
		if len(other.body) > len(noise())/2 {
			t.Errorf("%d bytes of the other download came first", len(other.body))
		}
		other.is("200", noise())
	})
}

func TestDownloadsTakeTurns(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("file", noise())
		c := f.dial(0)
		streams := []*stream{c.get("/file"), c.get("/file"), c.get("/file")}
		c.startTogether(streams...)
		c.until("one ends", func() bool { return len(c.ended) > 0 })
		if i := slices.IndexFunc(streams, func(s *stream) bool { return len(s.body) < len(noise())/4 }); i >= 0 {
			t.Errorf("download %d had only %d bytes when another ended", i, len(streams[i].body))
		}
		for _, s := range streams {
			s.is("200", noise())
		}
	})
}

// With the default window, the client decides how much can come between a request and its response.
func TestShortFilesDoNotWaitBehindADownload(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dialNarrow(openWindow)
		download := c.get("/huge")
		download.stopsAt(defaultWindow)
		for _, size := range []int{10, 16 << 10, 40_000} {
			name := fmt.Sprint("/", size)
			f.write(name, noise()[:size])
			short := c.get(name).head("200")
			for windows := 0; !short.complete; windows++ {
				if windows == 3 {
					t.Fatalf("a file of %d bytes has waited for %d windows", size, windows)
				}
				want := len(download.body) + len(short.body) + defaultWindow
				c.grant(0, defaultWindow)
				c.until("the window is used", func() bool { return len(download.body)+len(short.body) == want })
			}
			short.is("200", noise()[:size])
		}
	})
}

func TestSmallFileOvertakesADownloadWithOpenWindows(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const socketBuffers = 48 << 20 // More than Linux gives both ends by default.
		c := f.dial(openWindow)
		download := c.get("/huge")
		download.awaitBytes(100_000)
		small := c.get("/ten")
		c.until("the small file comes", func() bool { return small.complete || len(download.body) > socketBuffers })
		if !small.complete {
			t.Error("the small file waits behind the download")
		}
	})
}
