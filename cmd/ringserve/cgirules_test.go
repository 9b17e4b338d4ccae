package main

import (
	"os"
	"testing"
)

// The test's client is on loopback, which the first two rules refuse and the third admits.
func TestRulesFollowAProgramThroughLinks(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"refused", "target", "admitted"} {
			f.script(name, plainHead+"echo ran")
		}
		f.relink("root/bin/to-refused", "refused")
		f.relink("root/bin/to-admitted", "admitted")
		config := f.write("rules.toml", `
[[rule]]
prefix = "/cgi/refused"
allow = "192.0.2.0/24"
[[rule]]
prefix = "/cgi/later"
allow = "192.0.2.0/24"
[[rule]]
prefix = "/cgi/admitted"
deny = "192.0.2.0/24"
`)
		p := f.gateway("--config", config).serve()
		for target, status := range map[string]int{"/cgi/refused": 403, "/cgi/to-refused": 403, "/cgi/to-admitted": 200, "/cgi/target": 200} {
			p.get(target, status, "")
		}
		f.must(os.Symlink("target", f.path("root/bin/later")))
		p.get("/cgi/target", 403, "")
	})
}
