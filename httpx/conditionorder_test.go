package httpx_test

import (
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestTheConditionsOfAWriteDoNotApplyToItsAccelRedirect(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(_ *testing.T, f *fixture) {
		f.startRedirecting()
		for _, condition := range []string{`If-Match: "old"`, "If-None-Match: *", "If-Unmodified-Since: Sat, 01 Jan 2000 00:00:00 GMT"} {
			f.put("/app", "hi", "To: /store/link", condition).is(200, ten)
		}
		f.get("/app", "To: /store/link", `If-Match: "old"`).status(412)
	})
}

func TestAMkcolThatWouldFailAnywayIgnoresItsConditions(t *testing.T) {
	serveUploads(t, httpx.Config{}, onlyPlain, func(f *fixture) {
		f.write("up/folder/file", ten)
		for target, status := range map[string]int{"/up/folder": 405, "/up/folder/file": 405, "/up/missing/new": 409, "/up/new": 412} {
			f.ask("MKCOL", target, asWriter, "If-Match: *").status(status)
		}
	})
}
