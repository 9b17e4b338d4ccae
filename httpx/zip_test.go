package httpx_test

import (
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/testenv"
)

// zipMembers reads a whole zip with archive/zip, which checks each CRC.
func zipMembers(r *response) map[string]string {
	r.t.Helper()
	r.status(200).has("Content-Type", "application/zip").has("Content-Length", fmt.Sprint(len(r.body)))
	archive, err := zip.NewReader(strings.NewReader(r.body), int64(len(r.body)))
	if err != nil {
		r.t.Fatal(err)
	}
	found := map[string]string{}
	for _, member := range archive.File {
		opened, err := member.Open()
		if err != nil {
			r.t.Fatal(err)
		}
		content, err := io.ReadAll(opened)
		if err != nil {
			r.errorf("%s: %v", member.Name, err)
		}
		found[member.Name] = string(content)
	}
	return found
}

func TestAZipIsTheFolderAndAnyRangeOfIt(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		files := map[string]string{"empty": "", "é.txt": ten, "sub/medium": noise()[:100_001], "sub/big": noise()[:1<<20+1], "index.html": "page"}
		publish := func() { // New ctimes make the server forget the checksums.
			for name := range files {
				f.touch("d/"+name, published)
			}
		}
		for name, content := range files {
			f.write("d/"+name, content)
			f.publish("copy/d/"+name, content)
		}
		f.write("d/.hidden", ten)
		publish()
		f.evict("d/sub/big", 0)
		whole := f.get("/d/?zip").has("Content-Disposition", "attachment; filename=d.zip").has("X-Robots-Tag", "noindex, nofollow")
		if got := zipMembers(whole); !maps.Equal(got, members(f.get("/d/?tar"))) || got["d/sub/big"] != files["sub/big"] {
			t.Errorf("the zip differs from the tar, and holds %q", slices.Collect(maps.Keys(got)))
		}
		tag := whole.Header.Get("ETag")
		f.get("/copy/d/?zip").is(200, whole.body).has("ETag", tag)
		f.get("/d/?zip", "If-None-Match: "+tag).status(304)
		f.get("/d/?tar", "If-None-Match: "+tag).status(200)

		// Each range has its own connection, since the check that follows its last byte may see the next change.
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 16 {
			publish()
			from := random.IntN(len(whole.body))
			if i%2 == 0 {
				from = len(whole.body) - 1 - random.IntN(900) // Among the small members, or in the central directory.
			}
			to := min(from+random.IntN(2*(len(whole.body)-from)), len(whole.body)-1)
			f.get("/d/?zip", "If-Range: "+tag, fmt.Sprintf("Range: bytes=%d-%d", from, to)).is(206, whole.body[from:to+1])
		}
		publish()
		parts := f.get("/d/?zip", "Range: bytes=-600,100-700").status(206).body
		if !strings.Contains(parts, whole.body[100:701]) || !strings.Contains(parts, whole.body[len(whole.body)-600:]) {
			t.Error("a part is wrong")
		}
	})
}

// onEachEngine is for what does not depend on the transport.
func onEachEngine(t *testing.T, body func(*testing.T, *fixture)) {
	t.Parallel()
	eachTransport(t, []string{plain}, body)
}

func TestAZipNeverHasAStaleChecksum(t *testing.T) {
	onEachEngine(t, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{})
		f.publish("d/a", noise())
		for _, content := range []string{"first", "other"} {
			f.publish("d/z", content)
			f.awaitSettled("d/z")
			if got := zipMembers(f.get("/d/?zip"))["d/z"]; got != content {
				t.Errorf("the member is %q", got)
			}
		}
		_, download := f.stall("/d/?zip")
		f.publish("d/z", "third")
		download.expectCut()
	})
}

// awaitSettled waits until a file that has just been written is old enough for its checksum to be kept.
func (f *fixture) awaitSettled(name string) {
	written := time.Now()
	testenv.Eventually(f.t, name+" has settled", func() bool { return time.Since(written) > 25*time.Millisecond })
}

func TestWhatAZipReads(t *testing.T) {
	onEachEngine(t, func(t *testing.T, f *fixture) {
		const size = 70 << 20
		f.sparse("d/a", size)
		f.awaitSettled("d/a")
		f.start(httpx.Config{Conn: conn.Config{Tuning: conn.Tuning{Body: conn.BodyCopy}}}) // Every read is then counted.

		c, refused := f.stall("/d/?zip", "Range: bytes=-100")
		refused.status(200)
		_, err := io.CopyN(io.Discard, refused.Body, 8<<20)
		f.must(err)
		c.reset()
		f.awaitIdle()

		// The download that was cut has left a checksum, so the rest is now within the bound.
		before := f.counter(control.DiskBytes)
		f.get("/d/?zip", "Range: bytes=-100").status(206)
		read := f.counter(control.DiskBytes)
		if read < size || read-before > size-7<<20 {
			t.Errorf("%d bytes were read, %d of them before the cut", read, before)
		}
		f.get("/d/?zip", "Range: bytes=-100").status(206)
		if again := f.counter(control.DiskBytes) - read; again != 0 {
			t.Errorf("%d bytes were read again", again)
		}
	})
}

func TestAZipsUnsentBytesCountAgainstTheQuotaAndNotTheRate(t *testing.T) {
	onEachEngine(t, func(_ *testing.T, f *fixture) {
		f.sparse("d/a", 8<<20)
		f.start(httpx.Config{Conn: conn.Config{Sharing: conn.Sharing{Quota: 4 << 20, QuotaPeriod: time.Hour, ClientRate: 32 << 10}}})
		f.get("/d/?zip", "Range: bytes=-100").status(206)
		f.get("/ten").status(429)
	})
}

func TestWhatTurnsOffATarOrAListingTurnsOffZipAndSearch(t *testing.T) {
	onEachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"open/x", "unarchived/x", "unlisted/x", "unlisted/site/index.html"} {
			f.write(name, "page")
		}
		f.start(httpx.Config{Rules: []httpx.Rule{{Prefix: "/unarchived", Archive: new(false)}, {Prefix: "/unlisted", Listing: new(false)}}})
		for _, target := range []string{"/unarchived/?zip", "/unlisted/?zip", "/unlisted/?search=x", "/unlisted/?search=x&json"} {
			f.get(target).status(403)
		}
		f.get("/unlisted/site/?zip").is(200, "page")
		f.get("/unlisted/site/?search=x&json").is(200, "page")
		f.get("/unarchived/").shows(`name="search"`).omits(`name="zip"`)
		if got := zipMembers(f.get("/?zip")); !maps.Equal(got, map[string]string{"files/": "", "files/open/": "", "files/open/x": "page", "files/ten": ten}) {
			t.Errorf("the zip holds %q", got)
		}
		expectFound(f.get("/?search=x&json"), "", "open/x", "unarchived/x")
	})
}

func TestOnlyAFolderLinkGivesZipAndSearch(t *testing.T) {
	onEachEngine(t, func(t *testing.T, f *fixture) {
		signer := newSigner(t)
		queryOf := func(link httpx.Link) string {
			link.Expires = time.Now().Add(time.Hour)
			text, err := signer.Sign(link)
			f.must(err)
			_, query, _ := strings.Cut(text, "?")
			return strings.TrimPrefix(query, "tar&")
		}
		f.write("private/d/sub/x", ten)
		f.write("private/x", ten)
		f.link("private/d/x-out", "../x")
		f.start(httpx.Config{Protect: []string{"/private"}, Authorize: signer.Authorize})
		for _, path := range []string{"/private/d/", "/"} {
			for _, link := range []httpx.Link{{Path: path}, {Path: path, Archive: true}, {Path: path, Archive: true, Name: "a.tar"}} {
				query := queryOf(link)
				f.get(path + "?zip&" + query).status(403)
				f.get(path + "?%74ar&zip&" + query).status(403)
				f.get(path+"?%74ar&search=x&"+query).omits("private/x", "sub/x")
				f.get(path+"?search=x&json&"+query).omits("private/x", "sub/x")
			}
			f.get(path + "?search=x&" + queryOf(httpx.Link{Path: path})).status(403).shows("no search")
		}
		f.get("/private/d/?tar&zip&"+queryOf(httpx.Link{Path: "/private/d/", Archive: true})).has("Content-Type", "application/x-tar")
		f.get("/private/d/?"+queryOf(httpx.Link{Path: "/private/d/"})).status(200).omits(`name="zip"`, `name="search"`)

		query := queryOf(httpx.Link{Path: "/private/d/", Recursive: true})
		f.get("/private/d/?"+query).shows(`name="zip"`, `name="search"`)
		expectFound(f.get("/private/d/?search=x&json&"+query), "", "sub/x?"+query)
		if got := zipMembers(f.get("/private/d/?zip&" + query)); !maps.Equal(got, map[string]string{"d/": "", "d/sub/": "", "d/sub/x": ten}) {
			t.Errorf("the zip holds %q", got)
		}
	})
}

// The zip is fetched as two ranges, and the zeros between them are left as a hole. The server still reads
// them all for the checksum, which bsdtar verifies.
func TestUnzipAndBsdtarOpenAZipWithAMemberOver4GiB(t *testing.T) {
	testenv.Long(t, "computes the checksum of 4 GiB twice")
	unzip, bsdtar := testenv.Program(t, "unzip"), testenv.Program(t, "bsdtar")
	t.Parallel()
	const size, resumeAt = 4<<30 + 5, 4<<30 - 130<<20
	f := &fixture{t: t, engine: conn.Epoll, root: t.TempDir()}
	f.sparse("d/large", size)
	f.writeAt("d/large", 0, "first")
	f.writeAt("d/large", size-4, "last")
	f.publish("d/next", ten)
	f.must(os.Chmod(f.path("d/next"), 0o700))
	f.start(httpx.Config{})

	f.write("d.zip", f.get("/d/?zip", "Range: bytes=0-999").status(206).body)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+f.address+"/d/?zip", nil)
	f.must(err)
	request.Close, request.Header["Range"] = true, []string{fmt.Sprintf("bytes=%d-", resumeAt)}
	rest, err := http.DefaultClient.Do(request)
	f.must(err)
	defer rest.Body.Close()
	_, err = io.CopyN(io.Discard, rest.Body, 4<<30-resumeAt)
	f.must(err)
	end, err := io.ReadAll(io.LimitReader(rest.Body, 4096))
	f.must(err)
	f.writeAt("d.zip", 4<<30, string(end))

	run := func(program string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Errorf("%s %q: %v: %s", program, args, err, output)
		}
		return string(output)
	}
	path := f.path("d.zip")
	if listed := run(unzip, "-l", path) + run(bsdtar, "-tvf", path); strings.Count(listed, fmt.Sprint(size, " ")) != 2 {
		t.Errorf("they list\n%s", listed)
	}
	if got := run(unzip, "-p", path, "d/next") + run(bsdtar, "-xOf", path, "d/next"); got != ten+ten {
		t.Errorf("the member beyond 4 GiB is %q", got)
	}
	if err := exec.CommandContext(t.Context(), bsdtar, "-xOf", path, "d/large").Run(); err != nil {
		t.Errorf("bsdtar cannot extract the large member: %v", err)
	}
	archive, err := zip.OpenReader(path)
	f.must(err)
	defer archive.Close()
	if next := archive.File[2]; next.Mode() != fs.FileMode(0o755) || next.Modified.Unix() != published.Unix() {
		t.Errorf("%s has the mode %v and the time %v", next.Name, next.Mode(), next.Modified)
	}
}
