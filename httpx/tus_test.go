package httpx_test

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

const (
	asTus  = "Tus-Resumable: 1.0.0"
	asPart = "Content-Type: application/offset+octet-stream"
)

func filenameField(name string) string {
	return "Upload-Metadata: filename " + base64.StdEncoding.EncodeToString([]byte(name))
}

func checksumField(content string) string {
	sum := sha1.Sum([]byte(content))
	return "Upload-Checksum: sha1 " + base64.StdEncoding.EncodeToString(sum[:])
}

// tus sends a request, whose every answer must name the protocol.
func (f *fixture) tus(method, target, body string, fields ...string) *response {
	f.t.Helper()
	c := f.dial()
	defer c.close()
	return c.exchange(head(method, target, append(fields, asTus, fmt.Sprint("Content-Length: ", len(body)))...)+body).has("Tus-Resumable", "1.0.0")
}

func (f *fixture) post(folder, name string, length int64, fields ...string) *response {
	f.t.Helper()
	return f.tus("POST", folder, "", append(fields, filenameField(name), fmt.Sprint("Upload-Length: ", length))...)
}

func (f *fixture) create(name string, length int64, fields ...string) (url string) {
	f.t.Helper()
	return f.post("/up/", name, length, fields...).status(201).Header.Get("Location")
}

func (f *fixture) patch(url string, offset int, content string, fields ...string) *response {
	f.t.Helper()
	return f.tus("PATCH", url, content, append(fields, asPart, fmt.Sprint("Upload-Offset: ", offset))...)
}

// stallPatch sends the start of a longer body, and waits until the kept file in "up" has that size.
func (f *fixture) stallPatch(url string, offset, length int, start string, fields ...string) *client {
	f.t.Helper()
	c := f.dial()
	c.send(head("PATCH", url, append(fields, asTus, asPart, fmt.Sprint("Upload-Offset: ", offset), fmt.Sprint("Content-Length: ", length))...) + start)
	testenv.Eventually(f.t, "the start is written", func() bool {
		kept, _ := filepath.Glob(filepath.Join(f.root, "up/.ringserve-upload-kept-*"))
		info, err := os.Stat(strings.Join(kept, ""))
		return err == nil && info.Size() == int64(offset+len(start))
	})
	return c
}

func TestTusUploadsInParts(t *testing.T) {
	serveUploads(t, httpx.Config{MaxUpload: 1 << 20, Hidden: true}, []string{plain, overHTTP2, behindNetHTTP}, func(f *fixture) {
		f.ask("OPTIONS", "/up/").has("Tus-Version", "1.0.0").has("Tus-Max-Size", "1048576").
			mentions("Tus-Extension", "termination").mentions("Tus-Checksum-Algorithm", "sha1")
		f.ask("OPTIONS", "/ten").has("Tus-Version", "")

		content := noise()[:300<<10]
		url := f.create("a/b/c.bin", int64(len(content)), asWriter)
		f.patch(url, 0, content[:5], asWriter).status(204).has("Upload-Offset", "5").mentions("Upload-Expires", "GMT")
		f.patch(url, 0, "other", asWriter).status(409)
		f.patch(url, 5, "wrong", asWriter, checksumField("right")).status(460)
		f.tus("POST", url, content[5:9], asWriter, asPart, "Upload-Offset: 5", "X-HTTP-Method-Override: PATCH", checksumField(content[5:9])).status(204)
		f.tus("HEAD", url, "", asWriter).status(200).has("Upload-Offset", "9").has("Upload-Length", "307200").
			has("Upload-Metadata", "filename YS9iL2MuYmlu").mentions("Cache-Control", "no-store")
		for _, target := range []string{url, "/up/a/b/c.bin", "/up/.ringserve-upload-state/"} {
			f.get(target, asWriter).status(404)
		}
		for _, target := range []string{"/up/", "/up/a/b/", "/up/?tar", "/up/?zip", "/up/?search=upload&json"} {
			f.get(target).status(200).omits(".ringserve-upload-")
		}
		tag := f.patch(url, 9, content[9:], asWriter).status(204).has("Upload-Offset", "307200").Header.Get("ETag")
		f.get("/up/a/b/c.bin").is(200, content).has("ETag", tag)
		f.tus("HEAD", url, "", asWriter).status(200).has("Upload-Offset", "307200")
		f.tus("DELETE", url, "", asWriter).status(204)
		f.tus("HEAD", url, "", asWriter).status(404).has("Upload-Offset", "")
		f.get("/up/a/b/c.bin").status(200)

		f.create("empty", 0, asWriter)
		f.get("/up/empty").is(200, "")
		f.tus("POST", "/up/a", "one", asWriter, asPart, filenameField("whole"), "Upload-Length: 3").status(201).has("Upload-Offset", "3")
		f.get("/up/a/whole").is(200, "one")
		f.tus("DELETE", f.create("d/e/cancelled", 5, asWriter), "", asWriter).status(204)
		f.get("/up/d/").status(404)
	})
}

func TestTusLaterRequestEndsTheEarlier(t *testing.T) {
	serveUploads(t, httpx.Config{}, onlyPlain, func(f *fixture) {
		url := f.create("file", 10, asWriter)
		dead := f.stallPatch(url, 0, 10, ten[:3], asWriter)
		defer dead.close()
		f.tus("HEAD", url, "", asWriter).has("Upload-Offset", "3")
		dead.read("PATCH").status(409)

		unverified := f.stallPatch(url, 3, 7, "xx", asWriter, checksumField(ten[3:]))
		defer unverified.close()
		f.patch(url, 3, ten[3:], asWriter).status(204)
		f.get("/up/file").is(200, ten)
	})
}

func TestTusRefusals(t *testing.T) {
	serveUploads(t, httpx.Config{MaxUpload: 1 << 60, OpenUpload: true}, onlyPlain, func(f *fixture) {
		f.write("up/folder/old", "old")
		for _, name := range []string{"", "../out", "/a", "a/", "a/.b", "a\nb"} {
			f.post("/up/", name, 1).status(400)
		}
		for _, field := range []string{"Upload-Metadata: name YQ==", "Upload-Metadata: filename !", "Upload-Metadata: filename YQ==,filename Yg=="} {
			f.tus("POST", "/up/", "", "Upload-Length: 1", field).status(400)
		}
		f.post("/up/", "a", -1).status(400)
		f.post("/up/", "a", 1<<60+1).status(413)
		f.post("/up/", "new/a", 1<<60).status(507)
		f.post("/up/", "folder", 1).status(409)
		f.post("/up/", "folder/old", 1).status(401)
		f.post("/up/", "folder/old", 1, "If-None-Match: *").status(412)
		f.post("/up/", "a", 1, asWriter, "Origin: http://other.example").status(403)
		f.ask("POST", "/up/", "Tus-Resumable: 0.2.2").status(412).has("Tus-Version", "1.0.0")
		f.ask("POST", "/", asTus).status(405)
		f.awaitNames("up", "folder", "folder/old")

		url := f.create("a", 2)
		f.tus("PATCH", url, "a", "Upload-Offset: 0").status(415)
		f.patch(url, 0, "abc").status(413)
		f.patch(url, 0, "a", "Upload-Checksum: crc32 AAAAAA==").status(400)
		f.patch(url, 0, "a", "Sec-Fetch-Site: cross-site").status(403)
		f.tus("HEAD", url, "").has("Upload-Offset", "0")

		// Conditions and rights hold when the file is published.
		onlyNew := f.create("a", 2, asWriter, "If-None-Match: *")
		tag := f.put("/up/a", "first").status(201).Header.Get("ETag")
		first, second := f.create("a", 2, asWriter, "If-Match: "+tag), f.create("a", 2, asWriter, "If-Match: "+tag)
		f.patch(url, 0, "no").status(401)
		f.patch(onlyNew, 0, "no", asWriter).status(412)
		f.patch(first, 0, "ok", asWriter).status(204)
		f.patch(second, 0, "no", asWriter).status(412)
		f.tus("HEAD", second, "", asWriter).status(404)
		f.get("/up/a").is(200, "ok")

		paused := f.create("folder/paused", 2)
		f.ask("DELETE", "/up/folder/", asWriter).status(204)
		f.tus("HEAD", paused, "").status(404)
	})
}

func TestTusUploadBelongsToItsUser(t *testing.T) {
	t.Parallel()
	eachTransport(t, onlyPlain, func(t *testing.T, f *fixture) {
		var removed atomic.Bool
		f.path("up/file")
		f.start(httpx.Config{
			Upload: []string{"/up"}, BasePath: "/my%20files", Conn: trustLoopback,
			Authorize: func(r *http.Request) (string, http.Handler) {
				if user := r.Header.Get("Authorization"); user != "" && !removed.Load() {
					return user, nil
				}
				return "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
			},
		})
		const folder, ada, bob = "/my%20files/up/", "Authorization: ada", "Authorization: bob"
		f.post(folder, "file", 2).status(401)
		f.post(folder, "empty", 0, ada, "X-Forwarded-Prefix: /outer").mentions("Location", "/outer/up/.")
		url := f.post(folder, "file", 2, ada).mentions("Location", folder+".").Header.Get("Location")
		for _, method := range []string{"HEAD", "PATCH", "DELETE"} {
			f.tus(method, url, "").status(401)
			f.tus(method, url, "", bob).status(404)
		}
		c := f.dial()
		c.send(head("PATCH", url, ada, asTus, asPart, "Upload-Offset: 0", "Content-Length: 2", "Expect: 100-continue"))
		c.readHead("PATCH").status(100)
		removed.Store(true)
		c.endPut("ab").status(401)
		f.get(folder + "file").status(404)
	})
}
