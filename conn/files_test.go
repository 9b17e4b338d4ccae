package conn_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/testenv"
)

func openRoot(t *testing.T, dir string, symlinks conn.Symlinks) *conn.Root {
	t.Helper()
	root, err := conn.OpenRoot(dir, symlinks)
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

// withFile makes a handler that opens the file named by the first byte of input.
func withFile(root *conn.Root, use func(*conn.Conn, *conn.File)) serving {
	return func(c *conn.Conn) {
		if len(c.Input()) == 0 {
			echo(c)
			return
		}
		file, err := c.Open(root, c.Input()[:1])
		if errors.Is(err, conn.ErrPending) {
			return
		}
		c.Consume(1)
		if err != nil {
			fmt.Fprint(c, err)
			return
		}
		use(c, file)
		file.Close()
	}
}

func TestSpansKeepTheirPlaceAmongBytes(t *testing.T) {
	dir := t.TempDir()
	sizes := map[string]int{"s": 1000, "l": 3<<20 + 1}
	for name, size := range sizes {
		must(t, os.WriteFile(filepath.Join(dir, name), noise()[:size], 0o644))
	}
	eachServer(t, func(t *testing.T, f *fixture) {
		f.serve(withFile(openRoot(t, dir, ""), func(c *conn.Conn, file *conn.File) {
			fmt.Fprint(c, "<")
			c.SendFile(file, 7, file.Size()-7)
			c.SendFile(file, file.Size(), 0)
			c.SendFile(file, 1, 2)
			fmt.Fprint(c, ">")
		}))
		c := f.dial().send("sl?s")
		answer := func(name string) string { return fmt.Sprintf("<%s%s>", noise()[7:sizes[name]], noise()[1:3]) }
		c.expect(answer("s")).expect(answer("l")).expect(unix.ENOENT.Error()).expect(answer("s"))
	})
}

// startWithFewFiles lowers the limit only while the server divides it up.
func (f *fixture) startWithFewFiles(handler serving) {
	var limit unix.Rlimit
	must(f.t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(f.t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(f.t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	f.config.Loops = 1
	f.serve(handler)
}

func TestFileBeyondMaxFilesWaits(t *testing.T) {
	const size = 1 << 30 // Sparse, and more than any socket takes.
	eachServer(t, func(t *testing.T, f *fixture) {
		dir := t.TempDir()
		f.startWithFewFiles(withFile(openRoot(t, dir, ""), func(c *conn.Conn, file *conn.File) { c.SendFile(file, 0, file.Size()) }))
		ask := func(name string, size int64) client {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
			must(t, os.Truncate(filepath.Join(dir, name), size))
			return f.dial().send(name)
		}
		limit := f.server.Info().MaxFiles
		for i := range limit {
			name := string(rune('a' + i))
			ask(name, size).expect(name)
		}
		late := ask("L", 100_000)
		testenv.Eventually(t, "the request waits", func() bool { return f.server.Stats().Busy == limit+1 })
		late.expectSilence()
		ask("S", 1).expect("S")        // A small file does not count against the limit.
		f.dial().send("b").expect("b") // Nor does a file that is already open.

		f.clients[0].Close()
		late.expect("L" + strings.Repeat("\x00", 99_999))
	})
}

func TestRootOpen(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "root")
	must(t, os.MkdirAll(dir+"/folder", 0o755))
	must(t, os.WriteFile(dir+"/folder/file", []byte("inside"), 0o644))
	must(t, os.WriteFile(top+"/outside", []byte("outside"), 0o644))
	must(t, unix.Mkfifo(dir+"/fifo", 0o644))
	for link, target := range map[string]string{"in": "folder/file", "out": "../outside", "absolute": dir + "/folder/file", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for _, test := range []struct {
		symlinks                conn.Symlinks
		name, content, realName string
		err                     error
	}{
		{conn.SymlinksBeneath, "folder/file", "inside", "folder/file", nil},
		{conn.SymlinksBeneath, "in", "inside", "folder/file", nil},
		{conn.SymlinksFollow, "absolute", "inside", "folder/file", nil},
		{conn.SymlinksFollow, "out", "outside", top + "/outside", nil},
		{symlinks: conn.SymlinksBeneath, name: "out", err: conn.ErrSymlink},
		{symlinks: conn.SymlinksBeneath, name: "absolute", err: conn.ErrSymlink},
		{symlinks: conn.SymlinksBeneath, name: "folder/../folder/file", err: unix.EINVAL},
		{symlinks: conn.SymlinksFollow, name: "../outside", err: unix.EINVAL},
		{symlinks: conn.SymlinksNever, name: "in", err: conn.ErrSymlink},
		{symlinks: conn.SymlinksBeneath, name: top + "/outside", err: unix.ENOENT},
		{symlinks: conn.SymlinksBeneath, name: "loop", err: unix.ELOOP},
		{symlinks: conn.SymlinksBeneath, name: "missing", err: unix.ENOENT},
		{symlinks: conn.SymlinksBeneath, name: "fifo", err: conn.ErrSpecialFile},
	} {
		file, realName, err := openRoot(t, dir, test.symlinks).Open(test.name)
		var content []byte
		if err == nil {
			content, err = io.ReadAll(file)
			file.Close()
		}
		if string(content) != test.content || realName != test.realName || !errors.Is(err, test.err) {
			t.Errorf("got %q in %q, error %v; want %+v", content, realName, err, test)
		}
	}
}
