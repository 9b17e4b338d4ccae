package main

import (
	"strings"
	"testing"
)

const applicationRights = `auth = ["ada:secret", "lin:secret", "bob:secret"]
secret-file = "secret"
webdav = true
upload = ["/"]
min-free = "0"

[[rule]]
prefix = "/app"
read = ["ada", "lin"]

[[rule]]
prefix = "/app/admin"
read = ["ada"]

[[rule]]
prefix = "/store"
internal = true
read = ["bob"]
`

func TestRightsOfApplications(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/store/file", ofAda)
	config := f.write("app.toml", strings.Replace(applicationRights, `"secret"`, `"`+f.write("secret", linkSecret)+`"`, 1))
	p := f.ringserve("--proxy=/app="+f.startApplication(), "--config", config).serve()
	p.expectStatuses("/app/page", 401, 200, 200, 403)
	p.expectStatuses("/app//admin/./page", 401, 200, 403, 403)
	p.expectStatuses("/app/download", 401, 200, 200, 403)
	p.expectStatuses("/store/file", 404, 404, 404, 404)
	expectParts(t, p.body("/app/download", asLin), ofAda)
	expectParts(t, p.body("/app/page", asLin), "X-Forwarded-User: lin")
	expectNoParts(t, p.body("/app/page", asLin), "Authorization")
	for _, method := range []string{"POST", "PUT", "DELETE", "PROPFIND", "COPY"} {
		p.expectWrite(method, "/app/admin/page", 403, asLin)
		p.expectWrite(method, "/app/admin/page", 200, asAda)
	}
	p.expectWrite("PUT", p.signed("/app/page", "--upload"), 403)
	_, folderQuery, _ := strings.Cut(p.signed("/app/", "--recursive"), "?")
	p.get("/app/download?"+folderQuery, 403, "")
	for _, method := range []string{"COPY", "MOVE"} {
		p.expectWrite(method, "/store/file", 404, asBob, "Destination: /taken")
		p.expectWrite(method, "/ten", 404, asBob, "Destination: /store/file")
		p.expectWrite(method, "/ten", 403, asAda, "Destination: /app/page")
	}
}
