package main

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// engines lists the engines that every test runs on.
var engines = []string{"uring", "epoll"}

const (
	ten         = "0123456789"     // What the file "ten" holds.
	waitTimeout = 30 * time.Second // It bounds each wait, and is long because emulated machines are slow.
)

// noise returns data that is larger than a socket's buffers, has an unaligned length and never
// repeats.
var noise = sync.OnceValue(func() string {
	data := make([]byte, 12<<20+4321)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
})

// fixture is a folder that any user can read. Servers run in its "root", which holds "ten".
type fixture struct {
	t      *testing.T
	engine string
	dir    string
}

// eachEngine runs body once for each engine, beside other tests.
func eachEngine(t *testing.T, body func(*testing.T, *fixture)) {
	t.Parallel()
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			if engine == "uring" {
				testenv.Ring(t)
			}
			body(t, newFixture(t, engine))
		})
	}
}

func newFixture(t *testing.T, engine string) *fixture {
	dir, err := publicTempDir()
	f := &fixture{t, engine, dir}
	f.must(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	f.write("root/ten", ten)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// path returns the path of a name in the fixture, and creates its folder.
func (f *fixture) path(name string) string {
	f.t.Helper()
	path := filepath.Join(f.dir, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (f *fixture) write(name, content string) (path string) {
	f.t.Helper()
	f.must(testenv.WriteFile(f.path(name), content))
	return f.path(name)
}

// read gives "" for a file that is missing.
func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f *fixture) expectFile(name, content string) {
	f.t.Helper()
	file, err := os.Open(f.path(name))
	f.must(err)
	defer file.Close()
	if got, err := testenv.Compare(file, content); err != nil || !got.Equal() {
		f.t.Errorf("%q has %v; error %v", name, got, err)
	}
}

// evict drops a file from the page cache.
func (f *fixture) evict(name string) {
	f.t.Helper()
	file, err := os.Open(f.path(name))
	f.must(err)
	defer file.Close()
	f.must(file.Sync())
	f.must(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// cache brings all of a file into the page cache.
func (f *fixture) cache(name string) {
	f.t.Helper()
	file, err := os.Open(f.path(name))
	f.must(err)
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	f.must(err)
}

// fullPipe returns a pipe on which any write blocks.
func (f *fixture) fullPipe() (r, w *os.File) {
	f.t.Helper()
	r, w, err := os.Pipe()
	f.must(err)
	f.t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	size, err := unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0)
	f.must(err)
	_, err = w.Write(make([]byte, size))
	f.must(err)
	return r, w
}
