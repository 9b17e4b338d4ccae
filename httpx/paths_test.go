package httpx_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
)

var awkwardNames = []string{
	"a+b", "a b", "100%.txt", "%41", "%2e%2e", "q?x", "h#x", "c:d", "a&amp;b", `<i>"'`, `back\slash`, "semi;colon",
	"new\nline", "tab\t", "日本語", "caf\u00e9", "cafe\u0301", "\xff\xfe", "a..b", "end.", "UPPER", "upper", "-", "~", "*",
	strings.Repeat("n", 255),
}

func encodeEveryByte(name string) string {
	var encoded strings.Builder
	for _, b := range []byte(name) {
		fmt.Fprintf(&encoded, "%%%02x", b)
	}
	return encoded.String()
}

func (f *fixture) expectStatus(status int, targets ...string) {
	f.t.Helper()
	for _, target := range targets {
		f.get(target).status(status)
	}
}

func TestAnyNameIsServed(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, name := range awkwardNames {
			f.write(name, name)
		}
		for _, name := range awkwardNames {
			f.get("/"+encodeEveryByte(name)).is(200, name)
			f.get("/"+strings.ToUpper(encodeEveryByte(name))+"?x=%zz/../y").is(200, name)
		}
		for _, name := range []string{"a+b", "c:d", "日本語", "\xff\xfe", "semi;colon"} {
			f.get("/"+name).is(200, name)
		}
		f.expectStatus(404, "/q?x", "/%41", "/Ten", "/%2574en")
	})
}

func TestTargetsAreDecodedThenSplit(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("repo/Release", "release")
		for _, target := range []string{
			"//repo/Release", "/repo/./Release", "/./repo///Release", "/repo/%2e/Release", "/repo%2FRelease",
		} {
			f.get(target).is(200, "release")
		}
		f.expectStatus(400, "/%zz", "/%", "/ten%4", "/ten%00", "/%00/ten", "ten", "./ten", "?ten")
	})
}

var climbs = []string{
	"/..", "/../outside", "/dir/../ten", "/dir/..", "/%2e%2e/outside", "/.%2E/outside", "/..%2foutside",
	"/dir%2f..%2f..%2foutside", "//../outside", "/.well-known/../ten", "http://test/../outside",
}

func TestDotNamesAreForbidden(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, name := range []string{"../outside", ".env", "dir/.git/config", ".well-known/token", ".well-known/.x", ".well-knownx/a"} {
			f.write(name, name)
		}
		f.expectStatus(403, climbs...)
		f.expectStatus(403, "/.env", "/%2eenv", "/dir/.git/config", "/dir/.git/", "/dir/.git", "/.missing", "/...",
			"/.well-known/.x", "/.well-knownx/a")
		f.get("/.well-known/token").is(200, ".well-known/token")
	})
}

func TestHiddenLiftsOnlyTheRuleOnDotNames(t *testing.T) {
	serve(t, httpx.Config{Hidden: true}, func(t *testing.T, f *fixture) {
		f.write("../outside", "secret")
		for _, name := range []string{".env", "dir/.git/config", "...", "..a"} {
			f.write(name, name)
			f.get("/"+name).is(200, name)
		}
		f.expectStatus(403, climbs...)
	})
}

func TestFolderWithoutSlashRedirects(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, folder := range []string{"pub/sub", "a b?#%", `\host`, "x\r\ny"} {
			f.write(folder+"/file", "")
		}
		for target, location := range map[string]string{
			"/pub":            "/pub/",
			"//pub?a=b":       "/pub/?a=b",
			"/%2fpub":         "/pub/",
			"/pub/sub?%20&?":  "/pub/sub/?%20&?",
			"/a%20b%3F%23%25": "/a%20b%3F%23%25/",
			`/\host`:          "/%5Chost/", // Browsers would read /\host as //host.
			"/x%0D%0Ay":       "/x%0D%0Ay/",
			"http://test/pub": "/pub/",
		} {
			f.get(target).status(301).has("Location", location)
		}
	})
}

func TestFolderGivesIndexElseListing(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.write("site/index.html", "<p>home")
		f.get("/site/").is(200, "<p>home").has("Content-Type", "text/html")
		f.get("/site/", "Range: bytes=3-").is(206, "home")
		f.get("/site").status(301)

		f.write("odd/index.html/file", "")
		expectLinks(f.get("/odd/"), "index.html/")
	})
}

func TestOwnIndexNameAndNoListing(t *testing.T) {
	serve(t, httpx.Config{Index: "start.txt", NoListing: true}, func(t *testing.T, f *fixture) {
		f.write("a/start.txt", "start")
		f.write("b/index.html", "other")
		f.get("/a/").is(200, "start").mentions("Content-Type", "text/plain")
		f.expectStatus(403, "/", "/b/")
		f.expectStatus(404, "/missing/")
	})
}

func TestRootIsOneFile(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("big one.txt", "content")
		f.write("big one.txt.gz", "a neighbour")
		f.write("dir/file", "")
		f.start(httpx.Config{Root: f.path("big one.txt")})

		f.get("/big%20one.txt", "Accept-Encoding: gzip").is(200, "content")
		f.get("/big%20one.txt", "Range: bytes=-4").is(206, "tent")
		f.get("/").status(301, 302, 307).has("Location", "/big%20one.txt")
		f.expectStatus(404, "/ten", "/dir", "/dir/", "/dir/file", "/big%20one.txt.gz", "/big%20one.txt/")

		f.replace("big one.txt", "newer")
		f.get("/big%20one.txt").is(200, "newer")
	})
}

func TestWhatIsNotAFile(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		f.expectStatus(404, "/missing", "/missing/", "/missing/ten", "/ten/", "/ten/more",
			"/"+strings.Repeat("n", 256), strings.Repeat("/"+strings.Repeat("n", 200), 30))

		f.must(unix.Mkfifo(f.path("fifo"), 0o644))
		f.must(unix.Mkfifo(f.path("dir/index.html"), 0o644))
		f.must(unix.Mknod(f.path("socket"), unix.S_IFSOCK|0o644, 0))
		f.link("loop", "loop")
		f.link("dangling", "missing")
		targets := []string{"/fifo", "/fifo/", "/socket", "/loop", "/loop/a", "/dangling"}
		if unix.Mknod(f.path("zero"), unix.S_IFCHR|0o644, int(unix.Mkdev(1, 5))) == nil { // Only root may make a device.
			targets = append(targets, "/zero")
		}
		for _, target := range targets {
			f.get(target).status(403, 404)
		}
		f.get("/dir/").status(200, 403)
	})
}

func TestMounts(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"../one/a", "../one/.env", "../one/sub/b", "../two/a", "iso/shadowed", "isolated"} {
			f.write(name, name)
		}
		f.link("../one/inside", "sub/b")
		f.link("../one/leaving", "../root/ten")
		f.start(httpx.Config{Mounts: map[string]string{"/iso": f.path("../one"), "/iso/deep/er/": f.path("../two")}})

		for target, file := range map[string]string{
			"/iso/a": "../one/a", "//%69so/./a": "../one/a", "/iso/inside": "../one/sub/b",
			"/iso/deep/er/a": "../two/a", "/isolated": "isolated",
		} {
			f.get(target).is(200, file)
		}
		f.get("/iso").status(301).has("Location", "/iso/")
		f.get("/iso/sub").status(301).has("Location", "/iso/sub/")
		expectLinks(f.get("/iso/sub/"), "b")
		f.expectStatus(403, "/iso/.env", "/iso/leaving", "/iso/../ten")
		f.expectStatus(404, "/iso/shadowed", "/iso/ten", "/a")
	})
}
