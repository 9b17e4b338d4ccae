package httpx_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

const asWriter = "Authorization: yes"

// serveUploads runs body against a server whose folder "up" takes uploads from asWriter.
func serveUploads(t *testing.T, config httpx.Config, transports []string, body func(*fixture)) {
	t.Parallel()
	config.Upload = append(config.Upload, "/up")
	eachTransport(t, transports, func(_ *testing.T, f *fixture) {
		f.path("up/file")
		f.start(protectingByField(config, config.Protect...))
		body(f)
	})
}

var onlyPlain = []string{plain}

func (f *fixture) put(target, content string, fields ...string) *response {
	f.t.Helper()
	c := f.dial()
	defer c.close()
	return c.exchange(head("PUT", target, append(fields, fmt.Sprint("Content-Length: ", len(content)))...) + content)
}

// beginPut sends a head, and waits until the server asks for the body.
func (f *fixture) beginPut(target string, length int, fields ...string) *client {
	f.t.Helper()
	c := f.dial()
	c.send(head("PUT", target, append(fields, "Expect: 100-continue", fmt.Sprint("Content-Length: ", length))...))
	c.readHead("PUT").status(100)
	return c
}

func (c *client) endPut(content string) *response {
	defer c.close()
	c.send(content)
	return c.read("PUT")
}

func (f *fixture) namesIn(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(filepath.Join(f.root, folder)), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	return names[1:]
}

func (f *fixture) awaitNames(folder string, want ...string) {
	f.t.Helper()
	testenv.Eventually(f.t, fmt.Sprint(folder, " holds only ", want), func() bool { return slices.Equal(f.namesIn(folder), want) })
}

func TestPutStoresWholeFiles(t *testing.T) {
	serveUploads(t, httpx.Config{}, []string{plain, overHTTP2, behindNetHTTP}, func(f *fixture) {
		large := noise()[:300<<10]
		f.put("/up/a/b/large", large, asWriter).status(201)
		f.get("/up/a/b/large").is(200, large)

		tag := f.put("/up/file", "one", asWriter, "If-None-Match: *").status(201).Header.Get("ETag")
		for range 4 { // The file is then in the cache.
			f.get("/up/file").is(200, "one").has("ETag", tag)
		}
		f.put("/up/file", "two", asWriter, "If-None-Match: *").status(412)
		f.put("/up/file", "two", asWriter, "If-Unmodified-Since: Sat, 01 Jan 2000 00:00:00 GMT").status(412)
		f.put("/up/new/file", "two", asWriter, "If-Match: *").status(412)
		f.put("/up/file", "two", asWriter, "If-Match: "+tag).status(204)
		f.put("/up/file", "six", asWriter, "If-Match: "+tag).status(412)
		f.get("/up/file").is(200, "two")

		c := f.dial()
		c.exchange(head("PUT", "/up/file", asWriter, "Transfer-Encoding: chunked") + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n").status(204)
		c.close()
		f.get("/up/file").is(200, "abc")
		f.put("/up/empty", "", asWriter).status(201)
		f.awaitNames("up", "a", "a/b", "a/b/large", "empty", "file")
	})
}

func TestPutRefusesBadInput(t *testing.T) {
	serveUploads(t, httpx.Config{MaxUpload: 10, Hidden: true, CORS: []string{"https://friend.example"}}, onlyPlain, func(f *fixture) {
		f.write("up/old", "old")
		f.link("up/link", "..")
		sum := sha256.Sum256([]byte("new"))
		digest := "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
		for _, c := range []struct {
			target, field string
			status        int
			cause         string
		}{
			{"/up/.htaccess", "A: b", 400, "dot"},
			{"/up/a%0Ab", "A: b", 400, "control"},
			{"/up/%ff", "A: b", 400, "UTF-8"},
			{"/up/" + strings.Repeat("n", 256), "A: b", 400, "255"},
			{"/up/../ten", "A: b", 400, ".."},
			{"/up/folder/", "A: b", 400, "slash"},
			{"/up/old", "Content-Range: bytes 0-2/9", 400, "Content-Range"},
			{"/up/old", "Content-Digest: " + digest, 400, "does not match"},
			{"/up/made/for/it", "Repr-Digest: " + digest, 400, "does not match"},
			{"/up/old", "Repr-Digest: sha-256=", 400, "BASE64"},
			{"/up/old", "Repr-Digest: crc32c=:AAAA:", 400, "sha-256"},
			{"/up/old", "Origin: https://friend.example", 403, "another site"},
			{"/up/old", "Sec-Fetch-Site: same-site", 403, "another site"},
			{"/up/link/ten", "A: b", 403, "links"},
			{"/up/link", "A: b", 403, "links"},
			{"/up/old/child", "A: b", 409, "is a file"},
			{"/ten", "A: b", 405, "nothing may be written"},
		} {
			f.put(c.target, "bad", asWriter, c.field).status(c.status).shows(c.cause)
		}
		f.put("/up/old", "bad").status(401)
		f.ask("PUT", "/up/old", asWriter, "Content-Length: 11", "Expect: 100-continue").status(413)
		c := f.dial()
		c.exchange(head("PUT", "/up/old", asWriter, "Transfer-Encoding: chunked") + "b\r\n0123456789a\r\n0\r\n\r\n").status(413)
		c.close()
		f.beginPut("/up/old", 10, asWriter).close()
		f.awaitNames("up", "link", "old")
		f.get("/up/old").is(200, "old")
		f.put("/up/old", "new", asWriter, "Content-Digest: md5=:AA==:, "+digest).status(204)
		f.ask("OPTIONS", "/up/old").mentions("Allow", "PUT, DELETE, MKCOL, MOVE")
		f.ask("OPTIONS", "/ten").has("Allow", "GET, HEAD, OPTIONS")
	})
}

func TestUnfinishedUploadsAreOutOfReach(t *testing.T) {
	serveUploads(t, httpx.Config{Hidden: true, OpenUpload: true}, onlyPlain, func(f *fixture) {
		stranger := f.beginPut("/up/d/file", 3)
		staged := "/up/" + f.namesIn("up")[1]
		f.get(staged).status(404)
		f.get("/up/d/").status(200).omits("ringserve-upload")
		f.get("/up/?tar").status(200).omits("ringserve-upload")
		f.ask("DELETE", staged, asWriter).status(404)
		f.ask("DELETE", "/up/d/", asWriter).status(409)
		f.ask("MOVE", "/up/d/", asWriter, "Destination: /up/e/").status(409)

		// Rights and conditions are tested again when the name is given.
		tag := f.put("/up/d/file", "one").status(201).Header.Get("ETag")
		stranger.endPut("two").status(401)
		late := f.beginPut("/up/d/file", 3, asWriter, "If-Match: "+tag)
		f.put("/up/d/file", "new", asWriter).status(204)
		late.endPut("old").status(412)
		f.ask("DELETE", "/up/d/file").status(401)
		f.get("/up/d/file").is(200, "new")
	})
}

func TestFoldersAreMadeMovedAndDeleted(t *testing.T) {
	config := httpx.Config{
		BasePath: "/b", Routes: map[string]http.Handler{"/up/app/": http.NotFoundHandler()},
		Rules: []httpx.Rule{{Prefix: "/up", Hide: []string{"*.key"}}, {Prefix: "/up/far/x", Admits: func(netip.Addr) bool { return false }}},
	}
	serveUploads(t, config, onlyPlain, func(f *fixture) {
		move := func(from, to string, fields ...string) *response {
			return f.ask("MOVE", "/b/up/"+from, append(fields, asWriter, "Destination: "+to)...)
		}
		f.ask("MKCOL", "/b/up/d/", asWriter).status(201)
		f.ask("MKCOL", "/b/up/d/", asWriter).status(405)
		f.ask("MKCOL", "/b/up/no/d", asWriter).status(409)
		f.write("up/d/x", "x")
		f.write("up/e/y", "y")
		f.write("up/keys/a.key", "k")
		move("d/x", "/b/up/e/y", "Overwrite: F").status(412)
		move("d/", "/b/up/d/in").status(403)
		move("d/x", "/b/up/d").status(403)
		move("d/", "/b/up/far").status(403)
		move("d/", "/b/up/app").status(403)
		move("d/", "/b/up/keys").status(403)
		move("d/x", "/b/ten").status(403)
		move("d/x", "/b/up/.x").status(400)
		move("d/x", "/b/up/no/x").status(409)
		move("d/x", "/up/z").status(502)
		move("d/x", "http://elsewhere.example/b/up/z").status(502)
		move("none", "/b/up/z").status(404)
		move("d/x", "/b/up/d/a%20b").status(201)
		move("d/", "/b/up/e/").status(204)
		f.awaitNames("up", "e", "e/a b", "keys", "keys/a.key")
		f.put("/b/up/b.key", "k", asWriter).status(404)
		f.ask("DELETE", "/b/up/keys/", asWriter).status(403)
		f.ask("DELETE", "/b/up/", asWriter).status(405)
		f.ask("DELETE", "/b/up/e/", asWriter, "Depth: 0").status(400)
		f.ask("DELETE", "/b/up/e/", asWriter).status(204)
		f.ask("DELETE", "/b/up/e/", asWriter).status(404)
		f.awaitNames("up", "keys", "keys/a.key")
	})
}

func TestUploadsAreHarmlessWhenServed(t *testing.T) {
	config := httpx.Config{Rules: []httpx.Rule{{Prefix: "/up", Header: http.Header{"Content-Security-Policy": {"default-src *"}}}}}
	serveUploads(t, config, onlyPlain, func(f *fixture) {
		f.link("alias", "up")
		for _, name := range []string{"index.html", "a.txt", "a.txt.gz"} {
			f.put("/up/"+name, "content of "+name, asWriter).status(201)
		}
		for _, folder := range []string{"/up/", "/alias/"} {
			f.get(folder).status(200).omits("content of")
			f.get(folder+"a.txt", "Accept-Encoding: gzip").is(200, "content of a.txt")
			f.get(folder+"index.html").has("Content-Security-Policy", "sandbox").has("X-Content-Type-Options", "nosniff")
		}
		f.get("/ten").has("Content-Security-Policy", "")
		f.put("/alias/new", "x", asWriter).status(405)
	})
}

func TestUploadsWithVirtualHostsAndMounts(t *testing.T) {
	t.Parallel()
	eachTransport(t, onlyPlain, func(t *testing.T, f *fixture) {
		f.path("a.example/up/file")
		f.path("b.example/file")
		mounts := map[string]string{"/up/disk": t.TempDir(), "/drop": t.TempDir()}
		f.start(httpx.Config{VirtualHosts: true, Mounts: mounts, Upload: []string{"/up", "/drop"}, OpenUpload: true})
		f.put("http://a.example/up/x.html", "x").status(201)
		f.put("http://a.example/up/x.html", "y").status(403)
		f.get("http://a.example/up/x.html").is(200, "x").has("Content-Security-Policy", "sandbox")
		f.put("http://b.example/up/x", "x").status(404)
		f.put("http://a.example/up/disk/x", "x").status(405)
		f.put("http://b.example/drop/x", "x").status(201)
		f.get("http://a.example/drop/x").is(200, "x")
	})
}

func TestUnsafeUploadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	f := &fixture{t: t, root: t.TempDir()}
	f.write("up/a.css", "")
	f.link("link", "up")
	for cause, config := range map[string]httpx.Config{
		"needs Authorize": {Upload: []string{"/up"}},
		"no folder":       {Upload: []string{"/none"}, OpenUpload: true},
		"symbolic link":   {Upload: []string{"/link"}, OpenUpload: true},
		"dot":             {Upload: []string{"/.well-known"}, OpenUpload: true},
		"style sheet":     {Upload: []string{"/up"}, OpenUpload: true, Style: "/link/a.css"},
		"error page":      {Upload: []string{"/up"}, OpenUpload: true, ErrorPages: map[int]string{404: "/up/404.html"}},
	} {
		config.Root = f.root
		if err := config.Check(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
