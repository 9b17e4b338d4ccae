package httpx_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

func (f *fixture) replace(name, content string) {
	f.t.Helper()
	f.write("../next", content)
	f.must(os.Rename(f.path("../next"), f.path(name)))
}

func TestEverySizeArrivesIntact(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for shift := range 22 {
			// Just under a buffer's size, the body fits but the head and body together do not.
			for _, size := range []int{max(1<<shift-230, 0), 1<<shift - 1, 1 << shift, 1<<shift + 1} {
				f.replace("file", noise()[shift:shift+size])
				c.ask("GET", "/file").is(200, noise()[shift:shift+size]).has("Accept-Ranges", "bytes")
			}
		}
	})
}

func TestChangesAreSeenAtOnce(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{Loops: 1}}, func(t *testing.T, f *fixture) {
		c := f.dial()
		for i := 0; i < 50 && !t.Failed(); i++ {
			c.ask("GET", "/file").status(404)
			f.write("file", fmt.Sprint("made ", i))
			c.ask("GET", "/file").is(200, fmt.Sprint("made ", i))
			f.writeAt("file", 0, "edit")
			c.ask("GET", "/file").is(200, fmt.Sprint("edit ", i))
			f.replace("file", fmt.Sprint("replaced ", i))
			c.ask("GET", "/file").is(200, fmt.Sprint("replaced ", i))
			f.must(os.Remove(f.path("file")))
		}
	})
}

// There is one loop, so that the later requests could share the first one's descriptor.
func TestDownloadFinishesTheOldFile(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{Loops: 1}}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		_, old := f.stall("/big")
		f.replace("big", noise()[1:]+"x")
		f.get("/big").is(200, noise()[1:]+"x")
		f.must(os.Remove(f.path("big")))
		f.get("/big").status(404)
		old.finish().is(200, noise())
	})
}

func TestGrowingFileKeepsItsAnnouncedLength(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{Loops: 1}}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		c, r := f.stall("/big")
		f.writeAt("big", int64(len(noise())), "appended")
		f.get("/big", "Range: bytes=-8").is(206, "appended")
		r.finish().is(200, noise())
		c.expectUsable()
	})
}

func TestShrinkingFileEndsTheConnection(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		const left = 10 << 20 // This is more than is in flight, which truncation could still alter.
		for _, cached := range []bool{true, false} {
			f.replace("big", noise())
			if !cached {
				f.evict("big", 0)
			}
			_, r := f.stall("/big")
			f.must(os.Truncate(f.path("big"), left))
			if got := r.expectCut(); !strings.HasPrefix(noise(), got) {
				t.Errorf("cached %v: the %d bytes that came are not the file's", cached, len(got))
			}
		}
	})
}

func TestUncachedFiles(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		c := f.dial()
		for _, cachedBelow := range []int64{0, 5 << 20} {
			f.evict("big", cachedBelow)
			c.ask("GET", "/big").is(200, noise())
		}
		end := len(noise()) - 1
		for _, s := range []span{{1, 1}, {4095, 4097}, {511, 3<<20 + 1}, {1<<20 - 1, 2 << 20}, {7_000_001, end}, {end, end}} {
			f.evict("big", 0)
			c.ask("GET", "/big", rangeField(s)).is(206, noise()[s.first:s.last+1])
		}
		f.evict("big", 0)
		f.expectParts("/big", noise(), span{3, 70_000}, span{5_000_001, 7_100_000}, span{end - 5, end})

		f.evict("ten", 0)
		c.expectUsable()
	})
}

func TestUncachedDownloadsShareASmallPool(t *testing.T) {
	serve(t, httpx.Config{Conn: conn.Config{BufferMemory: 2 << 20}}, func(t *testing.T, f *fixture) {
		const clients, size = 12, 6 << 20
		var downloads []*response
		for i := range clients {
			name := fmt.Sprint("file", i)
			f.write(name, noise()[i:i+size])
			f.evict(name, 0)
			_, r := f.stall("/" + name)
			downloads = append(downloads, r)
		}
		// The last download must not need a buffer that the stalled ones hold.
		for i := clients - 1; i >= 0; i-- {
			downloads[i].finish().is(200, noise()[i:i+size])
		}
	})
}

func TestMediaTypes(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for name, want := range map[string]string{
			"a.html":   "text/html",
			"a.TXT":    "text/plain; charset=utf-8",
			"a.css":    "text/css; charset=utf-8",
			"a.mjs":    "text/javascript; charset=utf-8",
			"a.JpG":    "image/jpeg",
			"a.wasm":   "application/wasm",
			"a.m3u8":   "application/vnd.apple.mpegurl",
			"a.mpd":    "application/dash+xml",
			"a.avif":   "image/avif",
			"a.zst":    "application/zstd",
			"a.tar.gz": "application/gzip",
			"a.what":   "application/octet-stream",
			"html":     "application/octet-stream",
			"d.css/b":  "application/octet-stream",
		} {
			f.write(name, "<html>")
			f.get("/"+name, "Accept-Encoding: gzip, zstd").status(200).
				has("Content-Type", want).has("X-Content-Type-Options", "nosniff").has("Content-Encoding", "")
		}
		f.write("a.iso", "")
		f.get("/a.iso").mentions("Content-Type", "iso")
	})
}

func TestAddedMediaTypes(t *testing.T) {
	types, err := httpx.ReadMediaTypes(strings.NewReader(
		"# A comment\n\napplication/x-one\tone UNO # two\ntext/x-note note\nimage/x-mine png\napplication/x-bare\n"))
	if err != nil {
		t.Fatal(err)
	}
	serve(t, httpx.Config{MediaTypes: types}, func(t *testing.T, f *fixture) {
		for name, want := range map[string]string{
			"a.one": "application/x-one", "a.uno": "application/x-one", "a.two": "application/octet-stream",
			"a.note": "text/x-note; charset=utf-8", "a.png": "image/x-mine", "a.gif": "image/gif",
		} {
			f.write(name, "")
			f.get("/"+name).has("Content-Type", want)
		}
	})
}
