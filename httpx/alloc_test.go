package httpx_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

// AllocsPerRun counts every goroutine, so this runs alone and its client allocates nothing.
func TestCachedFilesAllocateNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector allocates")
	}
	requests := map[string]string{
		"small":         head("GET", "/ten"),
		"large":         head("GET", "/large"),
		"range":         head("GET", "/large", "Range: bytes=5-70000"),
		"conditional":   head("GET", "/ten", "If-None-Match: *"),
		"precompressed": head("GET", "/a.js", "Accept-Encoding: gzip"),
		"missing":       head("GET", "/missing", "Accept: */*"),
		"other origin":  head("GET", "/ten", "Origin: https://app.test"),
		"index":         head("GET", "/"),
		"pipelined":     head("GET", "/ten") + head("HEAD", "/large") + head("GET", "/ten"),
	}
	eachEngine(t, func(t *testing.T, f *fixture) {
		if f.cert != nil {
			t.Skip("crypto/tls allocates")
		}
		testenv.LocalDisk(t, f.root)
		f.write("large", noise()[:300_000])
		f.write("index.html", "page")
		f.write("a.js", "script")
		f.write("a.js.gz", "smaller")
		f.write("last", "THE END")
		f.start(httpx.Config{AccessLog: io.Discard, CORS: []string{"https://app.test"}, Conn: conn.Config{Loops: 1}})
		stream, buffer, end := f.dial().stream, make([]byte, 1<<20), []byte("THE END")

		for name, request := range requests {
			batch := []byte(request + head("GET", "/last"))
			exchange := func() {
				_, err := stream.Write(batch)
				var n int
				for got := 0; err == nil && !bytes.HasSuffix(buffer[:got], end); got += n {
					n, err = stream.Read(buffer[got:])
				}
				f.must(err)
			}
			if n := testing.AllocsPerRun(200, exchange); n != 0 {
				t.Errorf("%s: %v allocations a request", name, n)
			}
		}
	})
}
