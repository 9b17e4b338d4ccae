package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestAPUTOutlastsReloadsAndAnUpgrade(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const part = 1 << 20
		content := noise()[:4*part]
		configure := func(maxUpload string) {
			f.replace("c.toml", "root = 'root'\nupload = ['/up']\nopen-upload = true\nmin-free = '0'\nmax-upload = '"+maxUpload+"'\n", 0o600)
		}
		f.must(os.MkdirAll(f.path("root/up"), 0o755))
		configure("1GiB")
		p := f.program(f.install(), "out", "--config", f.path("c.toml"), "--listen=127.0.0.1:0", "--engine", f.engine).serve()
		first, changes := p.serving(), 0
		c := p.dial().send(fmt.Sprintf("PUT /up/file HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n", len(content)))
		awaitStaged := func(count int) {
			testenv.Eventually(t, fmt.Sprint(count, " files are staged"), func() bool {
				names, _ := filepath.Glob(f.path("root/up/.ringserve-upload-*"))
				return len(names) == count
			})
		}
		change := func(signal syscall.Signal) {
			c.send(content[changes*part:][:part])
			changes++
			p.signal(signal)
			testenv.Eventually(t, "the change is done", func() bool { return strings.Count(p.stderr.String(), " done, in ") == changes })
			p.get("/up/file", 404, "")
			p.put(fmt.Sprint("/up/after", changes), "new", 201)
			awaitStaged(1)
		}
		awaitStaged(1)
		change(syscall.SIGHUP)

		// A new process removes this, and must leave the upload that the old one is writing.
		f.write("root/up/.ringserve-upload-tmp-LEFT", "part")
		f.install()
		change(syscall.SIGUSR2)

		configure("1KiB") // The upload keeps the limit that it began with.
		change(syscall.SIGHUP)
		p.dial().send("PUT /up/large HTTP/1.1\r\nHost: test\r\nContent-Length: 2000\r\n\r\n").expect(413, "")

		c.send(content[changes*part:]).expect(201, "")
		p.get("/up/file", 200, content)
		awaitStaged(0)
		testenv.Eventually(t, "the first process has gone", func() bool { return !alive(first) })
	})
}
