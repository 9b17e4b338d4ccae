package site

import (
	"errors"
	"net/http"
	"testing"
)

func TestASiteNamesTheReadersOfARouteOnEveryHost(t *testing.T) {
	routes := map[string]http.Handler{"/app/": namedRoute(""), "/status": namedRoute("")}
	for _, c := range []struct{ prefix, match, name string }{
		{"/app", "", "app/admin"},
		{"/app", "/**/admin", "app/admin"},
		{"", "/app", "app/admin"},
		{"/status", "", "status"},
	} {
		own := SiteConfig{Hosts: []string{"a.example"}, Root: t.TempDir(), Rules: []Rule{{Prefix: c.prefix, Match: c.match, Read: []string{"ada"}}}}
		set := mustNew(t, Config{Root: t.TempDir(), Sites: []SiteConfig{own}, Routes: routes, Authorize: admitNobody})
		for _, host := range []string{"a.example", "other.example"} {
			v, target := View{Site: set.ForHost([]byte(host))}, &Target{Name: []byte(c.name)}
			stranger, lin, ada := v.Check(Read, target), v.as("lin").Check(Read, target), v.as("ada").Check(Read, target)
			if !errors.Is(stranger, ErrProtected) || !errors.Is(lin, ErrNotListed) || ada != nil {
				t.Errorf("%+v on %s: a stranger gets %v, another user %v, and the reader %v", c, host, stranger, lin, ada)
			}
		}
	}
}
