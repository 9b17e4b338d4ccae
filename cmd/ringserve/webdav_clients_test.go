package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestLitmus(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.path("root/up/x")
		p := f.ringserve("--webdav", "--upload=/up", "--auth=ada:secret", "--min-free=0").serve()
		litmus := f.tool("litmus", "--keep-going", p.url("/up/"), "ada", "secret").with("TESTS=basic copymove locks http")
		litmus.succeed()
		report := litmus.stdout.String()
		expectParts(t, report, "`basic': of 16 tests run: 16 passed", "`copymove': of 13 tests run: 13 passed",
			"`locks': of 41 tests run: 38 passed", "`http': of 4 tests run: 4 passed")
		expectNoParts(t, report, "WARNING", "SKIPPED")
		// Each of these sets a property of its own, which would have to be stored.
		if failed := regexp.MustCompile(`owner_modify\.+ FAIL \(PROPPATCH .*403 Forbidden`).FindAllString(report, -1); len(failed) != 3 {
			t.Errorf("other tests fail than the three of owner_modify:\n%s", report)
		}
	})
}

func TestRcloneCopiesATreeThereAndBack(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		tree, when := f.writeTree("semi;colon", "back\\slash", "trailing ", "%41", "e\u0301"), time.Unix(1_500_000_000, 0)
		f.must(os.Remove(f.path("root/d/.hidden")))
		f.must(os.Chtimes(f.path("root/d/a b"), when, when))
		f.path("root/up/x")
		p := f.ringserve("--webdav", "--upload=/up", "--auth=ada:secret", "--protect=/", "--min-free=0", "--base-path=/files").serve()
		for _, ends := range [][2]string{{f.path("root/d"), ":webdav:up/d"}, {":webdav:up/d", "back"}} {
			f.tool("rclone", "--config=/dev/null", "--retries=1", "--webdav-vendor=owncloud", "--webdav-url", p.url("/files"),
				"--header", asAda, "copy", "--create-empty-src-dirs", ends[0], ends[1]).succeed()
		}
		f.expectTree("root/up/d", tree)
		f.expectTree("out/back", tree)
		f.expectModified("out/back/a b", when)
		_, err := os.Stat(f.dir + "/out/back/void")
		f.must(err)
	})
}

func (f *fixture) expectModified(name string, when time.Time) {
	f.t.Helper()
	info, err := os.Stat(f.path(name))
	f.must(err)
	if info.ModTime().Unix() != when.Unix() {
		f.t.Errorf("%s was modified at %v, want %v", name, info.ModTime(), when)
	}
}

// Finder makes an empty file, locks it, and sends the content in chunks. It does the same for a file's attributes.
func TestFindersRequests(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const quota = `<D:propfind xmlns:D="DAV:"><D:prop><D:quota-available-bytes/><D:quota-used-bytes/><D:quota/><D:quotaused/></D:prop></D:propfind>`
		const chunked, content = "Transfer-Encoding: chunked", "2\r\nne\r\n1\r\nw\r\n0\r\n\r\n"
		p := f.serveWebDAV()
		if got, _ := p.dav("OPTIONS", "/up/", "", 200); got.Get("DAV") != "1, 2" || !strings.Contains(got.Get("Allow"), " LOCK") {
			t.Errorf("the mount would be read-only: %v", got)
		}
		if _, body := p.dav("PROPFIND", "/up/", quota, 207, asAda, "Depth: 0"); !regexp.MustCompile(`quota-available-bytes>[1-9]`).MatchString(body) {
			t.Errorf("no free space in %s", body)
		}
		p.dav("MKCOL", "/up/d/", "", 201, asAda)
		for _, target := range []string{"/up/d/file", "/up/d/._file", "/up/d/.DS_Store"} {
			p.dav("PROPFIND", target, "", 404, asAda, "Depth: 0")
			p.dav("PUT", target, "", 201, asAda)
			held, token := p.lock(target, 200, asAda, "Depth: 0", "Timeout: Second-600")
			p.expectFound(target, target, asAda)
			p.dav("GET", target, "", 200, asAda)
			p.dav("PUT", target, content, 204, asAda, held, chunked, "X-Expected-Entity-Length: 3")
			p.dav("LOCK", target, "", 200, asAda, held)
			p.dav("UNLOCK", target, "", 204, asAda, token)
		}
		p.dav("PUT", "/up/d/file", content, 413, asAda, chunked, "X-Expected-Entity-Length: 1025")
		p.dav("PUT", "/up/d/file", "1\r\nx\r\n0\r\n\r\n", 400, asAda, chunked, "X-Expected-Entity-Length: 3")
		p.dav("MOVE", "/up/d/file", "", 400, asAda, "Destination: /up/d/._file")
		p.dav("MOVE", "/up/d/file", "", 201, asAda, "Destination: http://test/up/d/moved")
		p.dav("MOVE", "/up/d/._file", "", 201, asAda, "Destination: http://test/up/d/._moved")
		p.dav("DELETE", "/up/d/._moved", "", 204, asAda)
		p.dav("PROPFIND", "/up/d/._moved", "", 404, asAda, "Depth: 0")
		p.dav("PUT", "/up/d/.Trashes", "", 400, asAda)
		p.dav("PUT", "/up/team/lin/._file", "", 403, asAda)
		p.dav("PUT", "/up/none/file", "", 409, asAda)
		f.expectTree("root/up/d", map[string]string{"moved": "new"})
		f.expectMissing("root/up/none")
	})
}

// Windows names folders without a slash, and sets a file's times while it holds the lock.
func TestWindowsRequests(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const times = `<?xml version="1.0" encoding="utf-8" ?><D:propertyupdate xmlns:D="DAV:" xmlns:Z="urn:schemas-microsoft-com:"><D:set><D:prop>
<Z:Win32CreationTime>Fri, 14 Jul 2017 02:39:00 GMT</Z:Win32CreationTime><Z:Win32LastAccessTime>Fri, 14 Jul 2017 02:41:00 GMT</Z:Win32LastAccessTime>
<Z:Win32LastModifiedTime>Fri, 14 Jul 2017 02:40:00 GMT</Z:Win32LastModifiedTime><Z:Win32FileAttributes>00000020</Z:Win32FileAttributes>
</D:prop></D:set></D:propertyupdate>`
		p := f.serveWebDAV()
		if got, _ := p.dav("OPTIONS", "/", "", 200, "translate: f"); got.Get("MS-Author-Via") != "DAV" {
			t.Errorf("OPTIONS has %v", got)
		}
		if got, _ := p.dav("PROPFIND", "/private", "", 401, "Depth: 0"); !strings.HasPrefix(got.Get("WWW-Authenticate"), "Basic ") {
			t.Errorf("no challenge in %v", got)
		}
		p.dav("PROPFIND", "/up", "", 207, asAda, "Depth: 0")
		p.dav("PROPFIND", "/up/desktop.ini", "", 404, asAda, "Depth: 0")
		p.dav("MKCOL", "/up/New%20folder", "", 201, asAda)
		p.dav("MOVE", "/up/New%20folder", "", 201, asAda, "Destination: http://test/up/d", "Overwrite: F")
		p.dav("PUT", "/up/d/file", "", 201, asAda)
		held, token := p.lock("/up/d/file", 200, asAda, "Timeout: Second-3600")
		p.dav("PUT", "/up/d/file", "new", 204, asAda, held)
		for target, fields := range map[string][]string{"/up/d/file": {asAda, held}, "/up/d": {asAda}} {
			_, body := p.dav("PROPPATCH", target, times, 207, fields...)
			if statuses := regexp.MustCompile(`HTTP/1.1 \d+`).FindAllString(body, -1); !slices.Equal(statuses, []string{"HTTP/1.1 200"}) {
				t.Errorf("PROPPATCH %s: %s", target, body)
			}
			f.expectModified("root"+target, time.Unix(1_500_000_000, 0))
		}
		p.dav("UNLOCK", "/up/d/file", "", 204, asAda, token)
		f.expectFile("root/up/d/file", "new")
		p.dav("DELETE", "/up/d", "", 204, asAda)
		f.expectMissing("root/up/d")
	})
}
