package main

import "testing"

func TestAPlainCloseKillsASilentProgram(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.script("silent", cgiFamily+"exec sleep 600")
		c := f.gateway("--cgi-timeout=10m", "--idle-timeout=10m").serve().dial()
		_, pids := c.request("/cgi/silent").family()
		f.must(c.stream.Close()) // All that was sent has been read, so this sends no reset.
		f.awaitExits(pids)
	})
}
