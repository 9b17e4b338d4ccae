package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func (p *process) put(target, content string, status int) {
	p.t.Helper()
	c := p.dial()
	defer c.stream.Close()
	c.send(fmt.Sprintf("PUT %s HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", target, len(content), content)).expect(status, "")
}

func TestUploadsInTheSandbox(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		left := f.write("root/up/d/.ringserve-upload-tmp-LEFT", "part")
		for _, path := range []string{left, f.path("root/up/d"), f.path("root/up")} {
			f.must(os.Chmod(path, 0o777))
		}
		p := f.ringserve("--upload=/up", "--open-upload", "--min-free=0", "--access-log=up/log").unprivileged().serveConfined()
		expectParts(t, p.stderr.String(), "--upload widens it to writing in "+filepath.Dir(f.path("root/up/file")))
		p.put("/up/a/file", "new", 201)
		p.put("/up/a/file", "other", 403)
		p.put("/file", "outside", 405)
		f.expectFile("root/up/a/file", "new")
		p.get("/up/log", 403, "")
		testenv.Eventually(t, "what a killed process left is removed", func() bool {
			_, err := os.Stat(left)
			return err != nil
		})
	})
}

func TestUploadFlags(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.path("root/up/file")
	f.ringserve("--upload=/up", "--open-upload", "--min-free=1EiB").serve().put("/up/file", "new", 507)
	f.ringserve("--upload=/up").expectError(exitFailure, "--upload: ", "--open-upload")
	f.ringserve("--open-upload").expectError(exitFailure, "--open-upload: ", "add --upload")
	f.must(os.Chmod(f.path("root/up"), 0o555))
	f.ringserve("--upload=/up", "--open-upload").unprivileged().expectError(exitFailure, "--upload: ", "cannot write in")
}
