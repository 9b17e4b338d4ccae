package main

import (
	"io"
	"net/url"
	"os"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/fusetest"
)

// TestStatusPage shares a browser between its steps, since starting one costs more than they do.
func TestStatusPage(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const markup = `/<img src=x onerror="alert('1')">&amp;<b>`
		for _, name := range []string{"/stalled", "/paced", markup} {
			f.must(os.Truncate(f.write("root"+name, ""), 1<<30))
		}
		p := f.controlled("--admin=127.0.0.1:0", "--rate=8MiB/s", "--client-rate=2MiB/s", "--slots=2", "--idle-timeout=1h", "--h2c")
		b := f.browser().open(p.adminURL("/"))
		b.await("#transfers-empty", "No transfers under way. Downloads of files over 16 KiB appear here.")
		b.await("#cap", "--rate 8 MiB/s")
		b.screenshot("status-empty")

		p.from("127.0.0.2").request("/stalled").response()
		go io.Copy(io.Discard, p.from("127.0.0.3").request("/paced").response().Body) //nolint:errcheck // It ends with the test.
		f.awaitStatus("both slots are taken", func(now status.Status) bool { return now.Queue.Running == 2 })
		p.from("127.0.0.4").request((&url.URL{Path: markup}).EscapedPath()).response()
		b.await("#transfers :is(.verdict, .path, .address)",
			"client or network", "/stalled", "127.0.0.2",
			"limit", "/paced", "127.0.0.3",
			"queue", markup, "127.0.0.4")
		b.await("#transfers .path *")
		b.await("#verdicts b", "0", "1", "1", "1")
		b.await("#queue, #queue-detail", "1 waiting", "2 of 2 slots running")
		b.screenshot("status")

		b.click("#verdicts [data-held=limit]")
		b.await("#transfers .path", "/paced")
		b.click("#verdicts [data-held=disk]")
		b.await("#transfers .path, #transfers-empty", "No transfer is held back by the disk.")
		b.click("#show-all")
		b.await("#transfers .path", "/stalled", "/paced", markup)

		f.ctl("ban", "127.0.9.0/24", "1h")
		f.ctl("upgrade")
		b.await("#bans td:first-child", "127.0.9.0/24")
		b.await("#processes td:nth-child(2)", "replaced, draining", "serving")

		b.emulate(360, 740, "dark")
		if over := b.eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"); over != "0" {
			t.Errorf("the page is %s pixels too wide for a phone", over)
		}
		b.screenshot("status-phone")

		for range 1000 {
			p.dial().request("/stalled")
		}
		b.await("#transfers-cut", "Only the 1,000 oldest of 1,003 transfers are listed. The counts, the filters and the search cover them all.")

		// The newest is beyond the cut in every order.
		const newest = "/100%\u00a0last"
		f.must(os.Truncate(f.write("root"+newest, ""), 1<<30))
		p.dial().request((&url.URL{Path: newest}).EscapedPath(), "Range: bytes=1048576-").response()
		b.click("#verdicts [data-held=queue]")
		b.eval(`search.value = "100% LAST", search.dispatchEvent(new Event("input"))`)
		b.await("#transfers :is(.verdict, .path, .content)", "queue", "/100%25%C2%A0last", "range from 1 MiB of 1 GiB")

		f.must(os.Truncate(f.write("root/stream", ""), 1<<30))
		p.dialHTTP2("http").get("/stream")
		b.eval(`search.value = "/stream", search.dispatchEvent(new Event("input"))`)
		b.await("#transfers :is(.path, .content)", "/stream", "HTTP/2")
		expectParts(t, b.texts("#connections-detail")[0], "allowed · 1 stream")

		p.signal(syscall.SIGTERM)
		b.await("#state, #notice", "Draining", "The server is stopping. Downloads under way may finish, and new connections are refused.")
		expectParts(t, f.ctl("status"), "draining: downloads under way may finish")
		b.screenshot("status-draining")
		b.expectOnlyRequestsTo(p.adminURL("/"))
	})
}

func TestStatusPageBlamesAHungDisk(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Mkdir(f.path("root/fuse"), 0o755))
		fs := fusetest.Mount(t, f.path("root/fuse"), map[string]string{"big": noise()})
		p := f.ringserve("--admin=127.0.0.1:0", "--idle-timeout=1h").serve()
		fs.Hang(fusetest.Read)
		download := p.dial().request("/fuse/big")
		b := f.browser().open(p.adminURL("/status"))
		b.await("#transfers :is(.verdict, .path)", "disk", "/fuse/big")
		b.await("#verdicts b", "1", "0", "0", "0")

		fs.Recover()
		download.expect(200, noise())
		b.await("#transfers .path")
	})
}

func TestStatusPageRecoversFromAPauseAndAnOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.ringserve("--admin=127.0.0.1:0").serve()
	b := f.browser().open(p.adminURL("/status"))
	b.await("#state, #outage strong", "Live")

	// A headless tab is never hidden.
	b.eval(`Object.defineProperty(document, "hidden", {value: true, configurable: true})`)
	b.await("#state", "Paused")
	b.eval(`delete document.hidden && document.dispatchEvent(new Event("visibilitychange"))`)
	b.await("#state", "Live")

	serving := p.serving()
	f.freeze(serving)
	func() {
		defer syscall.Kill(serving, syscall.SIGCONT) //nolint:errcheck // The next wait would tell.
		b.await("#state, #outage strong", "Not answering", "The server is not answering.")
		b.screenshot("status-outage")
	}()
	b.await("#state, #outage strong", "Live")

	b.allowError("/status.json")
	p.stop()
	b.await("#state, #outage strong", "Not answering", "The server is not answering.")
}
