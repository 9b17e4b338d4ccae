package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

const hostRules = `root = "root"
vhosts = true
base-path = "/base"
h2c = true
webdav = true
auth = ["ada:secret", "bob:secret"]
upload = ["/up"]
min-free = "0"

[[rule]]
prefix = "/up/{user}"
read = ["{user}"]
`

func TestWebDAVOverHTTP2WithVirtualHosts(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/a.test/up/ada/file", ofAda)
		f.write("root/a.test/up/bob/own", ten)
		f.write("root/b.test/up/ada/file", ten)
		f.relink("root/a.test/other", "../b.test/up/ada/file")
		p := f.ringserve("--config", f.write("hosts.toml", hostRules)).serve()
		transport := &http.Transport{Protocols: new(http.Protocols)}
		transport.Protocols.SetUnencryptedHTTP2(true)
		defer transport.CloseIdleConnections()
		ask := func(method, host, path, body string, status int, fields ...string) (http.Header, string) {
			t.Helper()
			request, err := http.NewRequestWithContext(t.Context(), method, "http://"+p.address+"/base"+path, strings.NewReader(body))
			f.must(err)
			request.Host = host
			for _, field := range fields {
				name, value, _ := strings.Cut(field, ": ")
				request.Header.Set(name, value)
			}
			response, err := transport.RoundTrip(request)
			f.must(err)
			defer response.Body.Close()
			got, err := io.ReadAll(response.Body)
			f.must(err)
			if response.StatusCode != status {
				t.Errorf("%s %s%s: got %d %.200q, want %d", method, host, path, response.StatusCode, got, status)
			}
			return response.Header, string(got)
		}
		_, found := ask("PROPFIND", "a.test", "/up/", "", 207, asAda, "Depth: 1")
		expectParts(t, found, "/base/up/ada/")
		expectNoParts(t, found, "bob")
		ask("PROPFIND", "a.test", "/up/ada/file", "", 401)
		ask("PROPFIND", "a.test", "/up/ada/file", "", 403, asBob)

		ask("COPY", "a.test", "/up/ada/file", "", 403, asBob, "Destination: /base/up/bob/taken")
		ask("COPY", "a.test", "/other", "", 403, asAda, "Destination: /base/up/ada/taken")
		ask("COPY", "a.test", "/up/ada/file", "", 502, asAda, "Destination: http://b.test/base/up/ada/copy")
		ask("COPY", "a.test", "/up/ada/file", "", 201, asAda, "Destination: /base/up/ada/copy")
		f.expectFile("root/a.test/up/ada/copy", ofAda)
		f.expectMissing("root/b.test/up/ada/copy")

		const patch = `<propertyupdate xmlns="DAV:"><set><prop><lastmodified>1000000000</lastmodified></prop></set></propertyupdate>`
		ask("PROPPATCH", "a.test", "/up/ada/file", patch, 403, asBob)
		ask("PROPPATCH", "a.test", "/up/ada/file", patch, 207, asAda)

		ask("LOCK", "a.test", "/up/ada/file", lockInfo, 403, asBob)
		header, _ := ask("LOCK", "a.test", "/up/ada/file", lockInfo, 200, asAda)
		ask("PUT", "a.test", "/up/ada/file", "new", 423, asAda)
		ask("PUT", "b.test", "/up/ada/file", "new", 204, asAda)
		ask("UNLOCK", "a.test", "/up/ada/file", "", 204, asAda, "Lock-Token: "+header.Get("Lock-Token"))
		ask("DELETE", "a.test", "/up/ada/file", "", 204, asAda)
		ask("MKCOL", "unknown.test", "/up/ada", "", 404, asAda)
	})
}
