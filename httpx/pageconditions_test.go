package httpx_test

import (
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestConditionsApplyToResponsesWithoutValidators(t *testing.T) {
	serve(t, httpx.Config{Digests: true}, func(_ *testing.T, f *fixture) {
		c := f.dial()
		defer c.close()
		for _, target := range []string{"/", "/?json", "/?search=ten", "/ten?sha256"} {
			whole := c.ask("GET", target, "If-Match: *", `If-None-Match: "old"`).status(200)
			c.ask("GET", target, "If-Unmodified-Since: Sat, 01 Jan 2000 00:00:00 GMT").status(200)
			c.ask("GET", target, `If-Match: "old"`, "If-None-Match: *").status(412)
			unchanged := c.ask("GET", target, "If-None-Match: *").is(304, "")
			for _, name := range []string{"Vary", "Cache-Control"} {
				unchanged.has(name, whole.Header.Get(name))
			}
		}
		c.ask("GET", "/missing/", `If-Match: "old"`).status(404)
	})
}
