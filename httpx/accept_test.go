package httpx_test

import (
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestAcceptMayHaveParametersAndEmptyMembers(t *testing.T) {
	t.Parallel()
	eachTransport(t, []string{plain}, func(t *testing.T, f *fixture) {
		f.start(httpx.Config{})
		for accept, want := range map[string]string{
			"text/html;charset=utf-8":                         "text/html",
			"text/html; level=1; Q=0.9, */*;q=0.8":            "text/html",
			", text/html;q=0.9, , */*;q=0.8":                  "text/html",
			"text/html;level=1;q=0":                           "text/plain",
			"application/json;charset=utf-8, text/html;q=0.1": "text/plain",
		} {
			if got := f.get("/missing", "Accept: "+accept).status(404).Header.Get("Content-Type"); !strings.HasPrefix(got, want) {
				t.Errorf("Accept: %s gets %s, want %s", accept, got, want)
			}
		}
	})
}
