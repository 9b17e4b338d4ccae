package httpx_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

func newSigner(t *testing.T) *httpx.Signer {
	signer, err := httpx.NewSigner([]byte(strings.Repeat("s", 32)))
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

func TestSignerAuthorizesItsLinks(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, f *fixture) {
		signer := newSigner(t)
		sign := func(link httpx.Link) string {
			link.Expires = time.Now().Add(time.Hour)
			text, err := signer.Sign(link)
			f.must(err)
			return text
		}
		f.write("private/dir/file", ten)
		f.write("private/other", ten)
		f.link("private/dir/out", "../other")
		f.start(httpx.Config{Protect: []string{"/private"}, Authorize: signer.Authorize})

		f.get("/private/other").status(403)
		named := sign(httpx.Link{Path: "/private/other", Name: `é "1".iso`})
		f.get(named, "Range: bytes=4-").is(206, ten[4:]).has("Content-Disposition", `attachment; filename="e _1_.iso"; filename*=utf-8''%C3%A9%20%221%22.iso`)
		f.ask("DELETE", named).status(403)
		f.get(sign(httpx.Link{Path: "/private/missing", Name: "a"})).status(404).has("Content-Disposition", "")
		f.get(sign(httpx.Link{Path: "/private/dir", Archive: true, Name: "b.tar"})).status(200).has("Content-Disposition", "attachment; filename=b.tar")

		_, query, _ := strings.Cut(sign(httpx.Link{Path: "/private/dir", Recursive: true}), "?")
		f.get("/private/dir/file?"+query).is(200, ten)
		f.get("/private/dir/out?" + query).status(403)
	})
}

func TestSignerRefusesBadInput(t *testing.T) {
	if _, err := httpx.NewSigner(make([]byte, 31)); err == nil {
		t.Error("a short secret was taken")
	}
	now := time.Now()
	for _, link := range []httpx.Link{
		{Path: "/a"}, {Path: "/a/../b", Expires: now}, {Path: "/a", Expires: now, Recursive: true, Archive: true},
		{Path: "/a", Expires: now, Recursive: true, Name: "a"}, {Path: "/a/", Expires: now, Name: "a"}, {Path: ".", Expires: now, Name: "a"},
		{Path: "/a", Expires: now, Name: "a/b"}, {Path: "/a", Expires: now, Name: "a\r\nb"}, {Path: "/a", Expires: now, Name: strings.Repeat("a", 256)},
	} {
		if text, err := newSigner(t).Sign(link); err == nil {
			t.Errorf("%+v gives %s", link, text)
		}
	}
}

func TestServeFileOutsideARouteNamesNoFile(t *testing.T) {
	w := httptest.NewRecorder()
	httpx.ServeFile(w, httptest.NewRequest(http.MethodGet, "/", nil), "/store/a")
	if w.Code != http.StatusInternalServerError || w.Header().Get(accelField) != "" {
		t.Errorf("got %d with %v", w.Code, w.Header())
	}
}
