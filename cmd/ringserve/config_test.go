package main

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
)

const sampleConfig = `# A mirror.
root = "root"
listen = ["127.0.0.1:0"]
mount = ["/extra=extra"]
hidden = true
symlinks = "never"
max-conns = 77
idle-timeout = "90s"
rate = "20MB/s"
client-quota = "50GiB/24h"
client-prefix = [24, 48]
trusted-proxy = ["10.0.0.0/8", "unix"]
header = ["Cache-Control: public, max-age=60"]

[[rule]]
prefix = "/extra"
allow = ["127.0.0.2"]

[[site]]
hosts = ["a.test", "*.a.test"]
root = "a"
header = "X-Site: a"

[[site.rule]]
prefix = "/ten"
deny = "127.0.0.2"
`

func (f *fixture) sample() string {
	f.write("a/ten", "site a")
	f.write("extra/ten", "extra")
	return f.write("sample.toml", sampleConfig)
}

func (f *fixture) check(args ...string) string {
	f.t.Helper()
	return f.program(binary, "elsewhere", append([]string{"check"}, args...)...).start().expectExit(0).stdout.String()
}

func (c *client) requestOf(host, target string) *client {
	return c.send("GET " + target + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n")
}

func TestConfigFile(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--config", f.sample()).serve()
		expectParts(t, p.stderr.String(), "max-conns=77 ", "idle-timeout=1m30s", "client-prefix=24,48", f.path("a")+" for a.test, *.a.test")
		expectParts(t, p.get("/ten", 200, ten).Get("Cache-Control"), "public, max-age=60")
		p.get("/extra/ten", 403, "")
		p.from("127.0.0.2").request("/extra/ten").expect(200, "extra")
		header := p.dial().requestOf("www.A.test", "/ten").expect(200, "site a")
		expectParts(t, header.Get("X-Site")+header.Get("Cache-Control"), "apublic")
		p.from("127.0.0.2").requestOf("a.test", "/ten").expect(403, "")

		p = f.ringserve("-c9", "../a").with("RINGSERVE_CONFIG="+f.sample(), "RINGSERVE_MAX_CONNS=8", "RINGSERVE_IDLE_TIMEOUT=5s").serve()
		expectParts(t, p.stderr.String(), "max-conns=9 ", "idle-timeout=5s", "client-prefix=24,48")
		p.get("/ten", 200, "site a")
	})
}

func TestSitesLeaveNoDefaultRoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	p := f.ringserve("--config", f.write("c.toml", "[[site]]\nhosts = 'a.test'\nroot = 'root'")).serve()
	p.get("/ten", 404, "")
	p.get("/", 404, "")
	p.dial().requestOf("a.test", "/ten").expect(200, ten)
	f.ringserve("--vhosts", "..").serve().dial().requestOf("ROOT", "/ten").expect(200, ten)
}

func TestCheckPrintsAFileThatMeansTheSame(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	effective := f.check("--config", f.sample(), "--buffer-memory=10MB")
	expectParts(t, effective, "root = '"+f.path("root")+"'", "rate = '20000000B/s'", "drain-timeout = '1m0s'", "# loops: the usable CPUs", "[[site.rule]]")
	if again := f.check("--config", f.write("moved/effective.toml", effective)); again != effective {
		t.Errorf("read back, it gives\n%s\nand not\n%s", again, effective)
	}
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	want := f.check("--config", f.sample())
	for name, text := range map[string]string{
		"windows": "\uFEFF" + strings.ReplaceAll(sampleConfig, "\n", "\r\n"),
		"spaced":  "\n\n" + strings.TrimSpace(strings.ReplaceAll(sampleConfig, "\n", "  # note\n\n\t")),
		"spelt": strings.NewReplacer("idle-timeout", "IDLE_TIMEOUT", `"never"`, `'Never'`, "20MB/s", "20 mb/S", "77", `"77"`, "true", `"yes"`,
			"[[site", "[[Site", `["a.test", "*.a.test"]`, `"A.test., *.a.test"`, "[24, 48]", `"24, 48"`, "Cache-Control: ", "cache-control:").Replace(sampleConfig),
	} {
		if got := f.check("--config", f.write(name+".toml", text)); got != want {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
}

func TestConfigErrorsNameFileLineAndKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	const site = "[[site]]\nhosts = 'a.test'\nroot = 'root'\n"
	for text, want := range map[string]string{
		"\nlisen = ':80'":                              ":2: lisen: there is no such key",
		"# a\r\n\r\nrate = 20MB/s\r\n":                 ":3: rate: ",
		"hidden = true\nhidden = false":                ":2: hidden: ",
		"no-listing = true\nNO_LISTING = true":         "no-listing: it is there twice",
		"idle-timeout = 60":                            ":1: idle-timeout: \"60\" is not a time",
		"index = ['a', 'b']":                           ":1: index: give one value",
		"[header]\nA = 'b'":                            ":1: header: write the value as",
		"header = 'Content-Length: 1'":                 ":1: header: the header Content-Length is the server's own",
		"\n\nroot = 'missing'":                         ":3: root: cannot serve",
		"\nmime-types = 'missing'":                     ":2: mime-types: cannot read",
		"user = 'no such user'":                        ":1: user: there is no user",
		"proxy-protocol = true":                        ":1: proxy-protocol: --proxy-protocol would believe nobody",
		"listen-tls = ':0'\ntls-cert = 'root/ten'":     ":2: tls-cert: cannot use",
		"[site]\nroot = 'root'":                        ":1: site: begin each with [[site]]",
		site + "rate = '1MB/s'":                        ":4: rate: this table takes only hosts",
		site + "[[site]]\nroot = 'root'":               ":4: hosts: this table needs one",
		site + site:                                    ":5: hosts: a.test belongs to the site of line 1",
		site + "[[site]]\nhosts = 'b'\nroot = 'gone'":  ":6: root: cannot serve",
		site + "[[site.rule]]\nprefix = '/a/*'":        ":5: prefix: \"/a/*\" is not a prefix",
		"[[rule]]\nprefix = '/'\ndeny-country = 'de'":  ":3: deny-country: countries need a database",
		"[[rule]]\nprefix = '/'\nallow-country = 'uk'": ":3: allow-country: the United Kingdom's code is GB",
		"[[rule]]\nprefix = '/my%20files'":             ":2: prefix: \"/my%20files\" is percent-encoded",
		"\xff\xfeh\x00i\x00":                           "UTF-8",
	} {
		path := f.write("bad.toml", text)
		p := f.ringserve("check", "--config", path).start()
		<-p.exited
		if message := p.stderr.String(); p.cmd.ProcessState.Success() || strings.Count(message, "\n") != 1 || !strings.Contains(message, path+":") || !strings.Contains(message, want) {
			t.Errorf("%q gives %q, want %q", text, message, want)
		}
	}
	f.ringserve("--config", f.write("bad.toml", "\nroot = 'missing'")).expectError(exitFailure, "bad.toml:2: root: cannot serve")
	f.ringserve("--config=missing").expectError(exitUsage, "--config", "no such file")
	f.ringserve("--config=/dev/zero").expectError(exitUsage, "over 4MiB")
}

// countries writes a database in which 192.0.N.0/24 is the Nth of codes.
func (f *fixture) countries(field string, codes ...string) string {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "Test", IncludeReservedNetworks: true})
	f.must(err)
	for i, code := range codes {
		_, network, _ := net.ParseCIDR(fmt.Sprintf("192.0.%d.0/24", i))
		f.must(tree.Insert(network, mmdbtype.Map{mmdbtype.String(field): mmdbtype.Map{"iso_code": mmdbtype.String(code)}}))
	}
	file, err := os.Create(f.path(field + ".mmdb"))
	f.must(err)
	defer file.Close()
	_, err = tree.WriteTo(file)
	f.must(err)
	return file.Name()
}

func TestCountries(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		database := f.countries("country", "DE", "FR", "US")
		expect := func(flags string, statuses map[string]int) {
			p := f.ringserve(append(strings.Fields(flags), "--geoip", database, "--trusted-proxy=127.0.0.1")...).serve()
			for client, status := range statuses {
				p.dial().request("/ten", "X-Forwarded-For: "+client).expect(status, "")
			}
		}
		expect("--deny-country=fr", map[string]int{"192.0.0.1": 200, "192.0.1.1": 403, "10.0.0.1": 200, "2001:db8::1": 200})
		expect("--allow-country=de,FR --allow=10.0.0.0/8 --deny=192.0.1.9",
			map[string]int{"192.0.0.1": 200, "192.0.1.1": 200, "192.0.1.9": 403, "192.0.2.1": 403, "10.0.0.1": 200, "172.16.0.1": 403})
		f.ringserve("--geoip", f.countries("continent", "EU")).expectError(exitFailure, "--geoip", "names no countries")
		f.ringserve("--geoip=ten").expectError(exitFailure, "--geoip", ".mmdb")
	})
}
