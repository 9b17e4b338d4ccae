package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// The server is confined, and is not root, whom permissions do not bind.
func TestTheCacheOfAConfinedServerSeesChmod(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		testenv.LocalDisk(t, f.dir)
		p := f.ringserve("--loops=1").unprivileged().serve()
		c := p.dial()
		for _, name := range []string{"a/file", "b"} {
			top := name[:1]
			path := f.write("root/"+top+"/file", noise()[:50_000])
			testenv.Eventually(t, "the idle server keeps the file open", func() bool {
				c.request("/"+top+"/file").expect(200, noise()[:50_000])
				c.request("/missing").expect(404, "")
				return p.hasOpen(path)
			})
			f.must(os.Chmod(f.path("root/"+name), 0))
			c.request("/"+top+"/file").expect(403, "")
			f.must(os.Chmod(f.path("root/"+name), 0o755))
		}
	})
}

func (p *process) hasOpen(path string) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.serving()))
	return slices.ContainsFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target == path
	})
}
