package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const lockInfo = `<?xml version="1.0" encoding="utf-8"?><D:lockinfo xmlns:D="DAV:"><D:lockscope><D:exclusive/></D:lockscope>
<D:locktype><D:write/></D:locktype><D:owner><D:href>a &amp; b</D:href></D:owner></D:lockinfo>`

const webDAVRules = `root = "root"
webdav = true
auth = ["ada:secret", "lin:secret"]
upload = ["/up", "/again"]
mount = ["/again=root/up"]
open-upload = true
min-free = "0"
max-upload = "1KiB"
secret-file = "secret"
protect = ["/private"]

[[rule]]
prefix = "/up/team/lin"
read = ["lin"]

[[rule]]
prefix = "/unlisted"
listing = false

[[rule]]
prefix = "/"
hide = ["*.bak"]
`

func (f *fixture) serveWebDAV() *process {
	f.path("root/up/x")
	f.write("secret", linkSecret)
	for _, name := range []string{"private/file", "unlisted/file", "up/team/lin/file"} {
		f.write("root/"+name, ten)
	}
	return f.ringserve("--config", f.write("dav.toml", webDAVRules)).serve()
}

// dav sends one request, and returns the answer's fields and body.
func (p *process) dav(method, target, body string, status int, fields ...string) (http.Header, string) {
	p.t.Helper()
	if !slices.Contains(fields, "Transfer-Encoding: chunked") {
		fields = append(fields, fmt.Sprint("Content-Length: ", len(body)))
	}
	c := p.dial()
	defer c.stream.Close()
	response := c.send(method + " " + target + " HTTP/1.1\r\nHost: test\r\n" + strings.Join(fields, "\r\n") + "\r\n\r\n" + body).response()
	got, err := io.ReadAll(response.Body)
	p.must(err)
	if response.StatusCode != status {
		p.t.Errorf("%s %s: got %d %.200q, want %d", method, target, response.StatusCode, got, status)
	}
	return response.Header, string(got)
}

// lock returns the If field that submits the new lock.
func (p *process) lock(target string, status int, fields ...string) (ifField, lockToken string) {
	p.t.Helper()
	header, _ := p.dav("LOCK", target, lockInfo, status, fields...)
	return "If: (" + header.Get("Lock-Token") + ")", "Lock-Token: " + header.Get("Lock-Token")
}

type davResource struct {
	Href     string `xml:"href"`
	Size     string `xml:"propstat>prop>getcontentlength"`
	ETag     string `xml:"propstat>prop>getetag"`
	Type     string `xml:"propstat>prop>getcontenttype"`
	Modified string `xml:"propstat>prop>getlastmodified"`
}

// expectFound compares the hrefs of a PROPFIND, unless want is empty.
func (p *process) expectFound(target, want string, fields ...string) []davResource {
	p.t.Helper()
	var answer struct {
		Resources []davResource `xml:"response"`
	}
	_, body := p.dav("PROPFIND", target, "", 207, append(fields, "Depth: 1")...)
	p.must(xml.Unmarshal([]byte(body), &answer))
	var hrefs []string
	for _, r := range answer.Resources {
		hrefs = append(hrefs, r.Href)
	}
	if got := strings.Join(hrefs, " "); want != "" && got != want {
		p.t.Errorf("PROPFIND %s: got %s, want %s", target, got, want)
	}
	return answer.Resources
}

func (f *fixture) expectMissing(name string) {
	f.t.Helper()
	if _, err := os.Lstat(f.dir + "/" + name); err == nil {
		f.t.Errorf("%s exists", name)
	}
}

func TestPropfindShowsWhatAListingDoes(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"<&>\x01\xff.txt", "a.svgz", "index.html", ".dot", "a.bak", ".ringserve-upload-kept-X"} {
			f.write("root/d/"+name, ten)
		}
		f.must(os.Symlink("../private/file", f.path("root/d/link")))
		p := f.serveWebDAV()
		for _, r := range p.expectFound("/d", "/d/ /d/%3C%26%3E%01%FF.txt /d/a.svgz /d/index.html")[1:] {
			got := p.get(r.Href, 200, ten)
			if want := (davResource{r.Href, "10", got.Get("ETag"), got.Get("Content-Type"), got.Get("Last-Modified")}); r != want {
				t.Errorf("got %v, but GET has %v", r, want)
			}
		}
		if found := p.expectFound("/d/", "", asAda); len(found) != 5 {
			t.Errorf("a user does not see the link to what is protected: %v", found)
		}
		p.expectFound("/up/team/", "/up/team/", asAda)
		p.expectFound("/unlisted/file", "/unlisted/file")
		for target, status := range map[string]int{
			"/unlisted/": 403, "/d/.dot": 403, "/d/a.bak": 404, "/d/link": 401, "/ten/": 404, "/none": 404, "/private/none": 401, "/d/../ten": 403,
		} {
			p.dav("PROPFIND", target, "", status, "Depth: 0", "Accept: text/html", "Sec-Fetch-Mode: navigate")
		}
		p.dav("PROPFIND", "/d/", "", 401, "Depth: 1", "Authorization: Basic YWRhOng=")
		p.dav("PROPFIND", "/d/", "", 400, "Depth: 2")
		p.dav("PROPFIND", "/d/", "<a>", 400, "Depth: 0")
		_, body := p.dav("PROPFIND", "/d/", "", 403)
		expectParts(t, body, "propfind-finite-depth")

		out := f.ringserve("sign", "--secret-file", f.path("secret"), "/private/file")
		out.succeed()
		link := strings.TrimSpace(out.stdout.String())
		p.get(link, 200, ten)
		p.dav("PROPFIND", link, "", 401, "Depth: 0")
		p.dav("COPY", link, "", 401, "Destination: /up/taken")
	})
}

func TestWebDAVIsReadOnlyWithoutUploads(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.ringserve().serve().dav("PROPFIND", "/", "", 501, "Depth: 0")
	f.withFlagsAndVariables([]string{"--webdav", "--base-path=/a%20b", "--trusted-proxy=127.0.0.1"}, func(p *process) {
		for _, target := range []string{"*", "/", "/a%20b", "/a%20b/ten"} {
			if got, _ := p.dav("OPTIONS", target, "", 200); got.Get("DAV") != "1" || !slices.Equal(got["Allow"], []string{"GET, HEAD, OPTIONS, PROPFIND"}) {
				t.Errorf("OPTIONS %s: %v", target, got)
			}
		}
		p.expectFound("/a%20b", "/a%20b/ /a%20b/ten")
		p.expectFound("/a%20b/", "/out/ /out/ten", "X-Forwarded-Prefix: /out")
		for _, method := range []string{"PUT", "MKCOL", "DELETE", "MOVE", "COPY", "LOCK", "UNLOCK", "PROPPATCH"} {
			p.dav(method, "/a%20b/ten", "", 405)
		}
	})
}

func TestLocksBelongToTheirUser(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.serveWebDAV()
		p.lock("/up/d", 401)
		p.lock("/up/team", 403, asAda) // It holds a folder of lin's.
		p.dav("MKCOL", "/up/d", "", 201, asAda)
		tus := []string{asLin, "Tus-Resumable: 1.0.0", "Upload-Length: 3", "Upload-Metadata: filename Zg==", "Content-Type: application/offset+octet-stream"}
		paused, _ := p.dav("POST", "/up/d/", "n", 201, tus...)

		held, token := p.lock("/up/d/f", 201, asAda)
		p.lock("/up/d", 423, asLin)
		for _, target := range []string{"/up/d/f", "/again/d/f"} {
			p.dav("PUT", target, "lin", 423, asLin, held)
			p.dav("PUT", target, "ada", 423, asAda)
			p.dav("PUT", target, "ada", 204, asAda, held)
		}
		p.dav("POST", "/up/d/", "new", 423, tus...)
		p.dav("PATCH", paused.Get("Location"), "ew", 423, append(tus, "Upload-Offset: 1")...)
		p.dav("DELETE", "/up/d", "", 423, asLin)
		p.dav("COPY", "/ten", "", 423, asLin, "Destination: /up/d/f")
		p.dav("UNLOCK", "/up/d/f", "", 403, asLin, token)
		_, seen := p.dav("PROPFIND", "/up/d/f", "", 207, asLin)
		expectParts(t, seen, "<D:activelock>")
		expectNoParts(t, seen, "opaquelocktoken", "a &amp; b")
		f.expectFile("root/up/d/f", "ada")

		p.dav("UNLOCK", "/up/d/f", "", 204, asAda, token)
		p.dav("PUT", "/up/d/f", "late", 412, asAda, held)
		progress, _ := p.dav("POST", paused.Get("Location"), "", 200, append(tus, "X-HTTP-Method-Override: HEAD")...)
		offset, _ := strconv.Atoi(progress.Get("Upload-Offset"))
		p.dav("PATCH", paused.Get("Location"), "new"[offset:], 204, append(tus, fmt.Sprint("Upload-Offset: ", offset))...)
		f.expectFile("root/up/d/f", "new")
	})
}

func TestALockIsTakenAgainInANewProcess(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.serveWebDAV()
	written, _ := p.lock("/up/written", 201, asAda)
	refreshed, _ := p.lock("/up/refreshed", 201, asAda)
	lost, _ := p.lock("/up/lost", 201, asAda)
	_, token := p.lock("/up/released", 201, asAda)
	p.stop()

	p = f.serveWebDAV()
	p.lock("/up/lost", 200, asLin)
	p.dav("PUT", "/up/lost", "new", 412, asAda, lost)
	p.dav("PUT", "/up/other", "new", 412, asAda, written)
	p.dav("PUT", "/up/written", "new", 204, asAda, written)
	p.dav("LOCK", "/up/refreshed", "", 200, asAda, refreshed)
	p.dav("UNLOCK", "/up/released", "", 204, asAda, token)
	for target, status := range map[string]int{"/up/written": 423, "/up/refreshed": 423, "/up/released": 204} {
		p.dav("PUT", target, "lin", status, asLin)
	}
}

func TestCopyChecksAllBeforeItChangesAnything(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"d/sub/file", "d/.dot", "d/a.bak", "up/old/file", "large/a"} {
			f.write("root/"+name, ten)
		}
		f.write("root/large/b", noise()[:1025])
		f.must(os.Symlink("..", f.path("root/d/sub/loop")))
		f.must(os.Symlink("../up/old/file", f.path("root/linked/file")))
		p := f.serveWebDAV()
		for source, status := range map[string]int{
			"/up/team": 403, "/unlisted": 403, "/large": 413, "/d/.dot": 404, "/d/a.bak": 404, "/none": 404,
			"/up/old/file": 403, "/again/old": 403, "/up": 403, "/linked": 403,
		} {
			p.dav("COPY", source, "", status, asAda, "Destination: /up/old")
			f.expectFile("root/up/old/file", ten)
		}
		p.dav("COPY", "/ten", "", 401, "Destination: /up/new")
		for destination, status := range map[string]int{"/new": 403, "/up/.new": 400, "/up/none/new": 409, "/up/team/lin/new": 403} {
			p.dav("COPY", "/ten", "", status, asAda, "Destination: "+destination)
		}
		p.dav("COPY", "/d/", "", 204, asAda, "Destination: http://test/up/old/")
		f.expectTree("root/up/old", map[string]string{"sub/file": ten})
		p.dav("COPY", "/private/file", "", 201, asAda, "Destination: /up/new")
		f.expectFile("root/up/new", ten)
	})
}
