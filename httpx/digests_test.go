package httpx_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/testenv"
)

func hexDigest(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func reprDigest(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "sha-256=:" + base64.StdEncoding.EncodeToString(sum[:]) + ":"
}

func TestDigests(t *testing.T) {
	serve(t, httpx.Config{Digests: true}, func(t *testing.T, f *fixture) {
		for name, content := range map[string]string{"big": noise(), "a.js": "plain", "a.js.gz": "packed", "a\\b\nc": "", "listed/file": "listed"} {
			f.publish(name, content)
		}
		f.get("/big?sha256").is(200, hexDigest(noise())+"  big\n")
		f.get("/big", "Range: bytes=1-2").status(206).has("Repr-Digest", reprDigest(noise()))
		f.get("/a%5Cb%0Ac?sha256").is(200, `\`+hexDigest("")+`  a\\b\nc`+"\n")
		f.get("/a.js?sha256", "Accept-Encoding: gzip").is(200, hexDigest("plain")+"  a.js\n")
		f.get("/missing?sha256").status(404)
		testenv.Eventually(t, "a download and a listing lead to digests", func() bool {
			return f.get("/a.js", "Accept-Encoding: gzip").Header.Get("Repr-Digest") == reprDigest("packed") &&
				strings.Contains(f.get("/listed/?json").body, `"sha256":"`+hexDigest("listed"))
		})
		if !strings.Contains(f.get("/listed/").body, hexDigest("listed")) {
			t.Error("the page lacks the digest")
		}

		f.publish("a.js", "PLAIN") // The same size, inode and mtime.
		if got := f.get("/a.js").Header.Get("Repr-Digest"); got != "" && got != reprDigest("PLAIN") {
			t.Errorf("after an edit the digest is %s", got)
		}
		f.get("/a.js?sha256").is(200, hexDigest("PLAIN")+"  a.js\n")
	})
}

func TestWithoutDigestsABareQueryIsRefused(t *testing.T) {
	serve(t, httpx.Config{}, func(t *testing.T, f *fixture) {
		for _, query := range []string{"sha256", "sha256=", "a=1&sha256"} {
			f.get("/ten?"+query).is(404, "404 Not Found: this server does not compute digests.\n")
		}
		for _, query := range []string{"sha256=abc", "a=sha256", "sha256sum"} {
			f.get("/ten?"+query).is(200, ten).has("Repr-Digest", "")
		}
	})
}
