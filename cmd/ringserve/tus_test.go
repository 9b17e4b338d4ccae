package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestTusClientResumesAfterAKill(t *testing.T) {
	t.Parallel()
	node := testenv.Program(t, "node")
	if exec.Command(node, "-e", `require.resolve("tus-js-client")`).Run() != nil {
		testenv.Missing(t, "needs the npm package tus-js-client in NODE_PATH")
	}
	f := newFixture(t, "auto")
	f.path("root/up/file")
	content, flags := noise()[:450_000], []string{"--upload=/up", "--auth=ada:secret", "--min-free=0", "--access-log=" + f.path("log")}
	first := f.ringserve(flags...).serve()
	script, err := filepath.Abs("testdata/tus-upload.js")
	f.must(err)
	client := f.program(node, "client", script, "http://"+first.address+"/up/", f.write("source", content)).with("NODE_PATH=" + os.Getenv("NODE_PATH"))
	input, err := client.cmd.StdinPipe()
	f.must(err)
	client.start().stdout.await(t, "PATCH 200000\n")

	first.signal(syscall.SIGKILL)
	first.expectExit(-1)
	f.must(input.Close())
	client.stdout.await(t, "HEAD")
	_, port, _ := net.SplitHostPort(first.address)
	testenv.Eventually(t, "the kernel has released the port", func() bool {
		listener, err := net.Listen("tcp", first.address)
		return err == nil && listener.Close() == nil
	})
	second := f.ringserve(append(flags, "--port="+port)...).serve()
	client.expectExit(0)
	second.stop()

	f.expectFile("root/up/sets/größe.bin", content)
	requests := client.stdout.String()
	if strings.Count(requests, "POST") != 1 || !strings.HasSuffix(requests, "HEAD -\nPATCH 200000\nPATCH 300000\nPATCH 400000\n") {
		t.Errorf("the client did not resume:\n%s", requests)
	}
	expectParts(t, f.read("log"), "PATCH /up/.ringserve-upload-v1.REDACTED HTTP")
}

// During an upgrade, the old process still holds the PATCH whose connection has died.
func TestTusUploadMovesToAnotherProcess(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Chmod(filepath.Dir(f.path("root/up/file")), 0o777))
		start := func() *process {
			return f.ringserve("--upload=/up", "--open-upload", "--min-free=0").unprivileged().serveConfined()
		}
		old, next := start(), start()
		const fields = " HTTP/1.1\r\nHost: test\r\nTus-Resumable: 1.0.0\r\nContent-Type: application/offset+octet-stream\r\n"
		url := old.dial().send("POST /up/"+fields+"Upload-Length: 6\r\nUpload-Metadata: filename ZmlsZQ==\r\n\r\n").expect(201, "").Get("Location")
		patch := func(p *process, offset int) *client {
			return p.dial().send(fmt.Sprintf("PATCH %s%sUpload-Offset: %d\r\nContent-Length: %d\r\n\r\nabc", url, fields, offset, 6-offset))
		}
		dead := patch(old, 0)
		testenv.Eventually(t, "the old process has written the start", func() bool {
			kept, _ := filepath.Glob(f.path("root/up/.ringserve-upload-kept-*"))
			content, _ := os.ReadFile(strings.Join(kept, ""))
			return string(content) == "abc"
		})
		patch(next, 3).expect(204, "")
		dead.expect(409, "")
		f.expectFile("root/up/file", "abcabc")
	})
}
