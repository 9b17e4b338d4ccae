package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestStalledUploadsLeaveRoomForOthers(t *testing.T) {
	const put = "PUT /up/%d HTTP/1.1\r\nHost: test\r\nContent-Length: 2\r\n\r\na"
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.path("root/up/file")
		p := f.ringserve("--loops=2", "-q", "-t1h", "-T1h", "--upload=/up", "--open-upload", "--min-free=0").
			through("prlimit", "--nofile=256").serve()
		var stalled []*client
		for i := range p.setting("max-conns") - 2 {
			stalled = append(stalled, p.dial().send(fmt.Sprintf(put, i)))
		}
		testenv.Eventually(t, "uploads have begun", func() bool {
			staged, _ := os.ReadDir(f.path("root/up"))
			return len(staged) >= 4
		})
		p.dial().request("/ten").expect(200, ten)
		p.from("127.0.0.2").send(fmt.Sprintf(put, -1)+"b").expect(201, "")
		for _, c := range stalled {
			c.send("b")
		}
		for _, c := range stalled {
			c.expect(201, "")
		}
	})
}

func TestStalledPropfindsLeaveRoomForListings(t *testing.T) {
	const propfind = "PROPFIND / HTTP/1.1\r\nHost: test\r\nDepth: 0\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n"
	t.Parallel()
	p := newFixture(t, "auto").ringserve("--loops=1", "-q", "-t1h", "-T1h", "--webdav").serve()
	if p.setting("max-conns") < 1100 {
		t.Skip("the limit on open files is too low to fill the pool of listings")
	}
	for range 1050 {
		p.dial().send(propfind)
	}
	p.dial().request("/ten").expect(200, ten)
	if status := p.from("127.0.0.2").request("/").response().StatusCode; status != 200 {
		t.Errorf("another client's listing got %d", status)
	}
}
