package httpx_test

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
)

// members reads a whole archive with archive/tar.
func members(r *response) map[string]string {
	r.t.Helper()
	r.status(200).has("Content-Type", "application/x-tar").has("Content-Length", fmt.Sprint(len(r.body))).has("Accept-Ranges", "bytes")
	found, archive := map[string]string{}, tar.NewReader(strings.NewReader(r.body))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			r.t.Fatal(err)
		}
		content, _ := io.ReadAll(archive) // Next repeats an error.
		found[header.Name] = string(content)
	}
}

func expectMembers(r *response, want ...string) {
	r.t.Helper()
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(members(r))); !slices.Equal(got, want) {
		r.errorf("the archive holds %q, want %q", got, want)
	}
}

var published = time.Unix(1_700_000_000, 123)

func (f *fixture) publish(name, content string) {
	f.write(name, content)
	f.touch(name, published)
}

func TestAnArchiveIsTheFolderAndAnyRangeOfIt(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		long := strings.Repeat("long/", 40) + strings.Repeat("n", 255)
		files := map[string]string{"empty": "", "block": noise()[:512], "sub/medium": noise()[:100_001], "sub/big": noise()[:3<<20+1], "index.html": "page", long: "long"}
		for _, name := range awkwardNames {
			files[name] = name
		}
		for name, content := range files {
			f.publish("é d/"+name, content)
			f.publish("copy/é d/"+name, content)
		}
		f.path("é d/void/x")
		f.path("copy/é d/void/x")
		f.evict("é d/sub/big", 0)
		const target = "/%C3%A9%20d/?tar="
		whole := f.get(target).has("Content-Disposition", `attachment; filename="e d.tar"; filename*=utf-8''%C3%A9%20d.tar`).has("Last-Modified", "")
		got := members(whole)
		for name, content := range files {
			if found, ok := got["é d/"+name]; !ok || found != content {
				t.Errorf("%q has %d bytes, want %d", name, len(found), len(content))
			}
		}
		if _, ok := got["é d/void/"]; !ok {
			t.Error("the empty folder is missing")
		}

		tag := whole.Header.Get("ETag")
		f.get("/copy"+target).is(200, whole.body).has("ETag", tag)
		f.get(target, "If-None-Match: "+tag).status(304)
		f.get(target, `If-Range: "other"`, "Range: bytes=1-").status(200)
		f.ask("HEAD", target).has("Content-Length", fmt.Sprint(len(whole.body)))
		f.get("/%C3%A9%20d?tar").status(301).has("Location", "/%C3%A9%20d/?tar")
		c, random := f.dial(), rand.New(rand.NewPCG(1, 2))
		for i := range 40 {
			from := random.IntN(len(whole.body))
			if i%2 == 0 {
				from = len(whole.body) - 1 - random.IntN(30_000) // The range starts among the small members or the trailer.
			}
			to := min(from+random.IntN(20_000), len(whole.body)-1)
			c.ask("GET", target, "If-Range: "+tag, fmt.Sprintf("Range: bytes=%d-%d", from, to)).is(206, whole.body[from:to+1])
		}
		parts := c.ask("GET", target, "Range: bytes=100-700,-1500").status(206).body
		if !strings.Contains(parts, whole.body[100:701]) || !strings.Contains(parts, whole.body[len(whole.body)-1500:]) {
			t.Error("a part is wrong")
		}
	})
}

func TestAnArchivesTagFollowsTheTree(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		seen := map[string]bool{}
		for i, change := range []func(){
			func() { f.publish("d/sub/a", "one") },
			func() { f.publish("d/sub/a", "four") },
			func() { f.touch("d/sub/a", published.Add(1)) },
			func() { f.must(os.Chmod(f.path("d/sub/a"), 0o755)) },
			func() { f.must(os.Rename(f.path("d/sub/a"), f.path("d/sub/b"))) },
			func() { f.path("d/empty/x") },
			func() { f.must(os.Remove(f.path("d/sub/b"))) },
		} {
			change()
			tag := f.ask("HEAD", "/d/?tar").Header.Get("ETag")
			if seen[tag] {
				t.Errorf("change %d left the tag %s", i, tag)
			}
			seen[tag] = true
			f.write("d/.partial", fmt.Sprint(i))
			f.ask("HEAD", "/d/?tar").has("ETag", tag)
		}
	})
}

func TestAChangeMidwayAbortsAnArchive(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, change := range []func(){
			func() { f.write("d/z", "other") },
			func() { f.must(os.Remove(f.path("d/z"))) },
			func() { f.writeAt("d/a", 0, "in what is being sent") },
		} {
			f.publish("d/a", noise())
			f.publish("d/z", "first")
			_, download := f.stall("/d/?tar")
			_, err := io.CopyN(io.Discard, download.Body, 2000)
			f.must(err)
			change()
			download.expectCut()
		}
		f.errorLog.awaitLine(t, "aborted an archive")
	})
}

func TestAnArchiveHoldsOnlyWhatCanBeFetched(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"d/file", "d/.env", "d/who", "d/key", "d/m/hidden by the mount", "other/x", "../outside", "../disk2/iso"} {
			f.write(name, name)
		}
		for name, target := range map[string]string{"in": "../ten", "folder": "../other", "env": ".env", "out": "../../outside", "self": ".", "dangling": "none", "tokey": "key"} {
			f.link("d/"+name, target)
		}
		f.start(httpx.Config{
			Mounts: map[string]string{"/d/m": f.path("../disk2")}, Withhold: []string{f.path("d/key")},
			Routes: map[string]http.Handler{"/d/who": http.NotFoundHandler()},
		})
		expectMembers(f.get("/d/?tar"), "d/", "d/file", "d/in", "d/folder/", "d/folder/x", "d/m/", "d/m/iso")
		f.get("/d/tokey").status(403)
		if root := members(f.get("/?tar").has("Content-Disposition", "attachment; filename=files.tar")); root["files/d/m/iso"] != "../disk2/iso" {
			t.Errorf("the root's archive holds %q", root)
		}
	})
}

func TestArchivesCanBeTurnedOff(t *testing.T) {
	for name, config := range map[string]httpx.Config{"archive": {NoArchive: true}, "listing": {NoListing: true}} {
		t.Run(name, func(t *testing.T) {
			serve(t, config, func(t *testing.T, f *fixture) {
				f.write("site/index.html", "page")
				f.get("/?tar").status(403)
				f.get("/site/?tar").is(200, "page")
				if config.NoListing {
					f.get("/?json").status(403)
				} else if strings.Contains(f.get("/").status(200).body, `name="tar"`) {
					t.Error("the listing offers an archive")
				}
			})
		})
	}
}

func TestAnArchiveOfSmallFilesWaitsForASlotAndCountsAgainstAQuota(t *testing.T) {
	sharing := conn.Sharing{Slots: 1, Quota: int64(len(noise())) + 1<<20, QuotaPeriod: time.Hour}
	serve(t, httpx.Config{Conn: conn.Config{Sharing: sharing}}, func(t *testing.T, f *fixture) {
		f.write("big", noise())
		for i := range 100 {
			f.write(fmt.Sprint("d/", i), noise()[:15_000])
		}
		_, running := f.stall("/big")
		_, queued := f.stall("/d/?tar")
		arrived := make(chan int64)
		go func() {
			n, _ := io.Copy(io.Discard, queued.Body)
			arrived <- n
		}()
		select {
		case <-arrived:
			t.Fatal("the archive passed the queue")
		case <-time.After(brief):
		}
		f.get("/ten").status(429)
		running.finish()
		if n := await(t, "the archive comes", arrived); n != queued.ContentLength {
			t.Errorf("%d bytes of %d came", n, queued.ContentLength)
		}
	})
}
