package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestListsOfNetworksComeFromFiles(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	var long strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&long, "10.%d.%d.%d\r\n", i>>16, i>>8&255, i&255)
	}
	f.write("etc/the list", "\uFEFF# Crawlers\r\n\r\n"+long.String()+"; More\r 127.0.1.0/24 ; 127.0.0.1\n::FFFF:127.0.2.1, 127.0.2.2; # 127.0.0.1")
	f.write("etc/staff", "127.0.3.1")
	f.write("root/staff/ten", ten)
	p := f.controlled("--config", f.write("etc/c.toml",
		"deny = '@the list'\nexempt = ['@staff']\nclient-requests = '9/24h'\n[[rule]]\nprefix = '/staff'\nallow = ['127.0.4.1', '@staff']"))
	expectParts(t, p.stderr.String(), "deny=[100003 networks] exempt=[127.0.3.1/32]")
	for _, address := range []string{"127.0.1.9", "127.0.2.1", "127.0.2.2"} {
		p.from(address).request("/ten").expect(403, "")
	}
	p.get("/ten", 200, ten)
	p.get("/staff/ten", 403, "")
	p.from("127.0.4.1").request("/staff/ten").expect(200, ten)
	for range 10 {
		p.from("127.0.3.1").request("/staff/ten").expect(200, ten)
	}
	expectParts(t, f.ctl("reload"), "in the same serving process")

	f.write("etc/the list", "# Nobody")
	expectParts(t, f.ctl("reload"), "in a new serving process", "lists no networks")
	p.from("127.0.1.9").request("/ten").expect(200, ten)
}

func TestABadListOfNetworksIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	bad, empty := f.write("bad", "# One\r\n\r\n10.0.0.1\r\n10.0.0.256\r\n"), f.write("empty", "# Nobody\n")
	f.ringserve("--deny", "@"+bad).expectError(1, "--deny", bad+":4:", "10.0.0.256")
	f.ringserve("socket", "echo", "--allow", "@"+empty).expectError(1, "--allow", empty, "no networks")
	f.ringserve("--exempt", "@missing").expectError(1, "--exempt", "missing")
	f.ringserve("--config", f.write("c.toml", "root = 'root'\n[[rule]]\nprefix = '/a'\ndeny = '@bad'")).expectError(1, "c.toml:4: deny:", "bad:4:")
	f.ringserve("--network-prefix", "24,96").expectError(1, "--network-prefix", "--client-prefix")
	f.ringserve("--client-requests", "100").expectError(2, "--client-requests", "100/s")
}

func TestARestartWithoutAListRefusesWhomItMightRefuse(t *testing.T) {
	t.Parallel()
	for flag, list := range map[string]string{"--allow": "127.0.0.1", "--deny": "10.0.0.1"} {
		f := newFixture(t, "auto")
		path := f.write("list", list)
		p := f.controlled(flag, "@"+path)
		p.get("/ten", 200, ten)
		f.must(os.Remove(path))
		f.must(syscall.Kill(p.serving(), syscall.SIGKILL))
		p.stderr.await(t, "restarted with something missing")
		p.get("/ten", 403, "")
	}
}

func TestLimitsOnRequestsAndRepeatsChangeAndOutlastAnUpgrade(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	image := noise()[:1<<20]
	f.write("root/image", image)
	p := f.controlled("--config", f.write("c.toml", "file-repeats = '1/d'\nnetwork-prefix = [24, 48]"))
	expectParts(t, p.stderr.String(), "file-repeats=1/24h0m0s network-prefix=24,48")
	c := p.dial()
	c.request("/image").expect(200, image)
	c.request("/image").expect(429, "")
	f.ctl("upgrade")
	p.get("/image", 429, "")

	expectParts(t, f.ctl("set", "file-repeats=none", "client-requests=1/h"), "slots=none client-requests=1/1h0m0s\n")
	p.get("/image", 200, image)
	p.get("/ten", 429, "")

	f.write("c.toml", "file-repeats = '1/2d'\nnetwork-prefix = [24, 48]")
	expectParts(t, f.ctl("reload"), "in the same serving process")
	p.get("/ten", 200, ten)
	p.get("/image", 429, "")
}
