package main

import (
	"os"
	"testing"
)

// Such a user has little lockable memory, and cannot ask what is in the page cache.
func TestUnprivilegedServerSendsFilesOfOthers(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		p := f.ringserve("--loops=4").unprivileged().serve()
		p.get("/big", 200, noise())
		f.evict("root/big")
		p.get("/big", 200, noise())
		f.evict("root/big")
		p.dial().request("/big", "Range: bytes=1000001-").expect(206, noise()[1_000_001:])
		p.stop()
	})
}

func TestUnreadableIsForbidden(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"secret", "closed/file", "unlisted/file", "site/index.html", "a.js", "a.js.gz"} {
			f.write("root/"+name, name)
		}
		for name, mode := range map[string]os.FileMode{"secret": 0, "closed": 0, "unlisted": 0o111, "site": 0o111, "a.js.gz": 0} {
			path := f.path("root/" + name)
			f.must(os.Chmod(path, mode))
			t.Cleanup(func() { _ = os.Chmod(path, 0o755) })
		}
		p := f.ringserve().unprivileged().serve()
		c := p.dial()
		for _, target := range []string{"/secret", "/closed/", "/closed/file", "/closed/missing", "/unlisted/"} {
			c.request(target).expect(403, "")
		}
		c.request("/unlisted/file").expect(200, "unlisted/file")
		c.request("/site/").expect(200, "site/index.html")
		c.request("/a.js", "Accept-Encoding: gzip").expect(200, "a.js")
		c.request("/").expect(200, "")
	})
}
