package httpx_test

import (
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestWebDAVMeetsTheGuardsOfAGet(t *testing.T) {
	config := httpx.Config{WebDAV: true, Protect: []string{"/private"}, Rules: []httpx.Rule{{Prefix: "/store", Internal: true}}}
	serveUploads(t, config, []string{plain, overHTTP2, behindNetHTTP}, func(f *fixture) {
		ask := func(method, target string, fields ...string) *response {
			c := f.dial()
			defer c.close()
			return c.exchange(head(method, target, fields...))
		}
		f.write("private/file", "protected")
		f.write("store/file", "internal")
		ask("PROPFIND", "/private/file").status(401)
		ask("PROPFIND", "/private/file", asWriter).status(207)
		ask("PROPFIND", "/store/file", asWriter).status(404)

		const to = "Destination: /up/copy"
		ask("COPY", "/private/file", to).status(401)
		ask("COPY", "/store/file", to, asWriter).status(404)
		ask("COPY", "/private/file", to, asWriter, "Sec-Fetch-Site: cross-site").status(403)
		ask("COPY", "/private/file", to, asWriter).status(201)
		f.get("/up/copy").is(200, "protected")
	})
}
