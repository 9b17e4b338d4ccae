package main

import "testing"

func TestAReloadOfAnEmptiedFileKeepsItsRestrictions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.controlled("--config", f.write("c.toml", "deny = '127.0.0.1'"), ".")
	f.write("c.toml", "")
	f.ctlCommand("reload").expectError(exitFailure, "c.toml")
	p.get("/ten", 403, "")

	f.write("c.toml", "quiet = true")
	f.ctl("reload")
	p.get("/ten", 200, ten)
}

func TestAnEmptiedFileIsRefusedAlsoForTheDefaultRoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.controlled("--config", f.write("c.toml", "deny = '127.0.0.1'"))
	f.write("c.toml", "")
	f.ctlCommand("reload").expectError(exitFailure, "c.toml")
	p.get("/ten", 403, "")
}
