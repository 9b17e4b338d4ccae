package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

// writeTree writes a tree in root/d, with an empty folder, and returns its files.
func (f *fixture) writeTree(more ...string) map[string]string {
	tree := map[string]string{}
	for i, name := range append([]string{"a b", "a+b", "100%.txt", "q?x", "c:d", "h#x", "a&b", `<i>"'`, "日本語", "sub/deep er/file", "sub/big"}, more...) {
		tree[name] = noise()[i : i+i*i*9_001]
		f.write("root/d/"+name, tree[name])
	}
	f.path("root/d/void/x")
	f.write("root/d/.hidden", "secret")
	return tree
}

func (f *fixture) expectTree(dir string, want map[string]string) {
	f.t.Helper()
	got := map[string]string{}
	f.must(filepath.WalkDir(f.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, f.path(dir)+"/"); err == nil && !entry.IsDir() {
			got[name] = f.read(dir + "/" + name)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		f.t.Errorf("%s holds %q, or other bytes", dir, slices.Sorted(maps.Keys(got)))
	}
}

func TestRcloneAndLftpMirror(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		tree := f.writeTree()
		p := f.ringserve("--digests", "--protect=/private", "--accounts", f.path("users.db")).serve() // These flags give the listing all its features.
		f.tool("rclone", "--config=/dev/null", "--retries=1", "copy", "--http-url", p.url("/d/"), ":http:", "rclone").succeed()
		f.expectTree("out/rclone", tree)
		f.tool("lftp", "--norc", "-c", "set net:max-retries 1; open "+p.url("/d/")+"; mirror . lftp").with("LC_ALL=C.UTF-8").succeed()
		f.expectTree("out/lftp", tree)
	})
}

func TestATarResumesAndUnpacks(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		tree := f.writeTree("latin\xe9", strings.Repeat("long/", 30)+strings.Repeat("n", 200))
		p := f.ringserve().serve()
		f.tool("curl", "-q", "-fsS", "-OJ", p.url("/d/?tar")).succeed()
		whole, random := f.read("out/d.tar"), rand.New(rand.NewPCG(3, 4))
		for range 8 {
			f.write("out/cut.tar", whole[:random.IntN(len(whole))])
			f.tool("curl", "-q", "-fsS", "-C", "-", "-o", "cut.tar", p.url("/d/?tar")).succeed()
			f.expectFile("out/cut.tar", whole)
		}
		for _, program := range []string{"tar", "bsdtar"} {
			f.path("out/" + program + "/x")
			unpack := f.tool(program, "-xf", "d.tar", "-C", program)
			unpack.succeed()
			f.expectTree("out/"+program+"/d", tree)
			if _, err := os.Stat(f.dir + "/out/" + program + "/d/void"); err != nil || unpack.stderr.String() != "" {
				t.Errorf("%s: %v %s", program, err, unpack.stderr.String())
			}
		}
	})
}

func TestAMemberOver8GiB(t *testing.T) {
	const size = 9<<30 + 3
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Truncate(f.write("root/d/huge", ""), size))
		f.write("root/d/last", ten)
		p := f.ringserve().serve()
		// The middle is zeros, so the two ends make the whole archive, in a sparse file.
		archive, err := os.Create(f.path("out/d.tar"))
		f.must(err)
		defer archive.Close()
		for from, span := range map[int64]string{0: "0-99999", size: fmt.Sprint(size, "-")} {
			_, err := io.Copy(io.NewOffsetWriter(archive, from), p.dial().request("/d/?tar", "Range: bytes="+span).response().Body)
			f.must(err)
		}
		for _, program := range []string{"tar", "bsdtar"} {
			expectParts(t, f.tool(program, "-tvf", "d.tar").start().expectExit(0).stdout.String(), fmt.Sprint(" ", size, " "), "d/last")
			expectParts(t, f.tool(program, "-xOf", "d.tar", "d/last").start().expectExit(0).stdout.String(), ten)
		}
	})
}

func TestAnArchiveLeavesOutWhatCannotBeRead(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.must(os.Chmod(f.write("root/secret", "secret"), 0))
		f.must(os.Mkdir(f.path("root/closed"), 0))
		f.must(os.Chmod(filepath.Dir(f.write("root/unsearchable/file", "")), 0o444))
		defer func() { f.must(os.Chmod(f.dir+"/root/unsearchable", 0o755)) }()
		f.must(os.Chmod(f.write("root/.hidden", "not counted"), 0))
		p := f.ringserve().unprivileged().serve()
		if count := p.get("/?tar", 200, "").Get("Unreadable-Entries"); count != "3" {
			t.Errorf("Unreadable-Entries is %q", count)
		}
		p.stderr.await(t, "an archive leaves out")
		f.tool("curl", "-q", "-fsS", "-OJ", p.url("/?tar")).succeed()
		if listed := f.tool("tar", "-tf", "files.tar").start().expectExit(0).stdout.String(); listed != "files/\nfiles/unsearchable/\nfiles/ten\n" {
			t.Errorf("it holds %q", listed)
		}
	})
}

func TestAHugeFolderIsListedWholeInLittleMemory(t *testing.T) {
	entries := 100_000
	if testing.Short() {
		entries = 5000
	}
	t.Parallel()
	f := newFixture(t, "auto")
	for i := range entries {
		if name := fmt.Sprintf("root/package-%d.deb", i); i%1000 == 0 {
			f.write(name, "")
		} else {
			f.must(os.Link(fmt.Sprintf("%s/root/package-%d.deb", f.dir, i/1000*1000), f.dir+"/"+name))
		}
	}
	for _, engine := range []string{"auto", "epoll"} {
		p := f.ringserve("--engine", engine).serve()
		var readers sync.WaitGroup
		for range 16 {
			c := p.dial().request("/")
			readers.Go(func() {
				response, err := http.ReadResponse(c.in, nil)
				if err != nil {
					t.Error(err)
					return
				}
				links, lines := 0, bufio.NewScanner(response.Body)
				lines.Buffer(make([]byte, 64<<10), math.MaxInt)
				for lines.Scan() {
					links += bytes.Count(lines.Bytes(), []byte(`href="package-`))
				}
				if links != entries || lines.Err() != nil {
					t.Errorf("a page has %d links, want %d; error %v", links, entries, lines.Err())
				}
			})
		}
		p.get("/ten", 200, ten)
		readers.Wait()
		// Without sharing, each reader would cost about 13 MiB.
		if peak := statusNumber(p.proc("status"), "VmHWM") >> 10; peak > 128 {
			t.Errorf("the peak is %d MiB", peak)
		}
		p.stop()
	}
}

func TestDigestsAreComputedOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/big", noise())
		f.write("out/big", noise())
		p := f.ringserve("--digests").serve()
		f.tool("curl", "-q", "-fsS", "-o", "sums", p.url("/big?sha256")).succeed()
		f.tool("sha256sum", "--strict", "-c", "sums").succeed()
		p.stop()
		expectParts(t, f.ringserve("--digests").serve().get("/big", 200, noise()).Get("Repr-Digest"), "sha-256=:")

		p = f.ringserve("--digests", "--digest-file=kept", "--config", f.write("root/c.toml", "")).serve()
		p.get("/kept", 403, "")
		p.get("/c.toml", 403, "")
		f.ringserve("--digests", "--digest-file=ten").expectError(exitFailure, "not a file of digests")
		f.expectFile("root/ten", ten)
	})
}

func TestAListingInChromium(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const markup, folder = `<img src=x onerror="alert('x')">.txt`, `pub/<b>"it's"`
		for i, name := range []string{"v1.10.iso", "v1.9.iso", "Éclair.txt", markup, "old/x"} {
			when := time.Unix(1_700_000_000+int64(i%3)*86400+int64(i), 0)
			f.must(os.Chtimes(f.write("root/"+folder+"/"+name, noise()[:(5-i)*300_000]), when, when))
		}
		p := f.ringserve().serve()
		b := f.browser()
		b.allowError("favicon.ico")
		b.open(p.url("/pub/")).click("tbody a")
		b.await("h1 > *", "/", "pub/", `<b>"it's"/`)
		b.await("tbody a", "old/", markup, "Éclair.txt", "v1.9.iso", "v1.10.iso")
		b.click("th:nth-child(2) button")
		b.await("tbody a", "old/", "v1.10.iso", "v1.9.iso", "Éclair.txt", markup)
		b.press("m")
		b.await("tbody a", "old/", "Éclair.txt", "v1.9.iso", markup, "v1.10.iso")
		b.press("/ISO 1.1")
		b.await("tbody a", "v1.10.iso")
		b.await("#summary", "1 of 5 shown")
		b.press(kb.Escape + "/ecl")
		b.await("tbody a", "Éclair.txt")
		b.press(kb.Escape + kb.ArrowDown + kb.ArrowDown)
		b.await("a:focus", "Éclair.txt")

		b.emulate(360, 700, "dark")
		if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
			t.Error("the page is wider than a phone")
		}
		b.press(kb.ArrowLeft)
		b.await("h1 > *", "/", "pub/")
		b.expectOnlyRequestsTo(p.url("/"))
		b.click(`button[name="tar"]`)
		p.stdout.await(t, `GET /pub/?tar= HTTP/1.1" 200`)
		b.click(`button[name="zip"]`)
		p.stdout.await(t, `GET /pub/?zip= HTTP/1.1" 200`)

		b.press(`/<IMG "` + kb.Enter) // Nothing in this folder matches, so its subfolders are searched.
		b.await("tbody a", `<b>"it's"/`+markup)
		b.await("#results bdi", `<IMG "`)
		b.click("#results a")
		b.await("tbody a", `<b>"it's"/`)
	})
}

func TestProtectionAcrossAReloadAndInPublicArchives(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/v1/s", "one")
	f.write("root/v2/s", "two")
	f.relink("root/current", "v1")
	f.write("root/pub/file", ten)
	p := f.ringserve("--protect=/current", "--secret-file", f.write("secret", noise()[:40]), "--digests", "--control", f.path("control")).
		with("CACHE_DIRECTORY=" + f.path("root/cache")).serve()
	p.get("/v2/s", 200, "two")
	f.relink("root/current", "v2")
	f.ctl("reload")
	if status := p.dial().request("/v2/s").response().StatusCode; status == http.StatusOK {
		t.Error("the new target is public")
	}
	p.get("/v1/s", 200, "one")
	p.get("/cache/digests", 403, "")

	const expired = "?tar&expires=1&signature=v1.00"
	p.get("/?tar", 200, "")
	p.get("/"+expired, 403, "")
	p.get("/pub/"+expired, 200, "")
}
