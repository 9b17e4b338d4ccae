package main

import "testing"

const explainedRules = `root = "root"
client-conns = 7

[[rule]]
match = "/**/*.iso"
client-rate = "1MiB/s"

[[rule]]
match = "*.iso"
user-agent = ["*spider*", "Mozilla/5.0 (KHTML, like Gecko)*"]
allow = ["10.0.0.0/8"]

[[rule]]
prefix = "/old"
redirect = "/pub"
redirect-status = 308

[[site]]
hosts = ["b.test"]
root = "root/pub"

[[site.rule]]
prefix = "/"
hide = ["*.tmp"]
listing = false
`

func TestExplain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	image := f.write("root/pub/a.iso", "image")
	f.relink("root/latest", "pub/a.iso")
	config := f.write("rules.toml", explainedRules)
	explain := func(args ...string) string {
		return f.ringserve(append([]string{"explain", "--config", config}, args...)...).start().expectExit(0).stdout.String()
	}
	expectParts(t, explain("/latest"), "Leads to  "+image, "rules.toml:4 applies, by way of /pub/a.iso",
		"rules.toml:8 is for other user agents", "client-conns = 7", "1MiB/s for this client", "200 OK", "Content-Length: 5")
	expectParts(t, explain("/pub/a.iso", "--user-agent", "A Spider"), "rules.toml:8 refuses this client", "403 Forbidden")
	expectParts(t, explain("/pub/a.iso", "--user-agent", "A Spider", "--client", "10.1.1.1"), "rules.toml:8 applies", "200 OK")
	expectParts(t, explain("/latest", "--user-agent", "A Spider", "--error-page", "403=/ten"), "Leads to  "+image, "rules.toml:8 refuses this client")
	expectParts(t, explain("/old/a?b"), "Path      /old/a", "rules.toml:13 applies", "308 Permanent Redirect", "Location: /pub/a?b")
	expectParts(t, explain("http://b.test/"), "Site      b.test", "403 Forbidden", "listings or archives are off")
	expectParts(t, explain("/pub/a.tmp"), "rules.toml:22 applies, by way of /a.tmp", "404 Not Found", "a rule hides it")
	expectParts(t, explain("/ten", "--deny", "127.0.0.1"), "403 Forbidden", "Why ")
	expectParts(t, explain("/files/old/a", "--base-path", "/files"), "Location: /files/pub/a")
	expectParts(t, explain("/pub/../ten"), "403 Forbidden", `has a ".." segment`)
	f.ringserve("explain", "a.iso").expectError(exitFailure, "is not a path")

	printed := f.ringserve("check", "--config", config, "-p", "0").start().expectExit(0).stdout.String()
	expectParts(t, printed, "listing = false", "redirect-status = 308", "KHTML, like Gecko")
	expectNoParts(t, printed, "internal", "\narchive")
}

const explainedWriters = `root = "root"
auth = ["ada:a long secret", "lin:a long secret"]
upload = ["/up"]
open-upload = true

[groups]
staff = ["lin"]

[[rule]]
prefix = "/up/home/{user}"
read = ["{user}"]
write = ["{user}", "@staff"]

[[rule]]
prefix = "/up/frozen"
write = []
`

func TestExplainSaysWhoMayWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/up/frozen/file", "old")
	config := f.write("writers.toml", explainedWriters)
	for path, want := range map[string][]string{
		"/ten":             {"Write     nobody: "},
		"/up/new":          {"upload prefix /up\n", "add: anyone, by --open-upload\n", "delete: any user\n"},
		"/up/home/ada/new": {"add: only ada, lin\n", "delete: only ada\n"},
		"/up/frozen/file":  {"add: nobody (", "delete: nobody (", "200 OK"},
	} {
		expectParts(t, f.ringserve("explain", path, "--config", config).start().expectExit(0).stdout.String(), want...)
	}
}

func TestAMatchWithoutAWildcardIsCheckedAsAPrefix(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.write("root/pub/a.iso", "image")
	config := f.write("rules.toml", "root = 'root'\n[[rule]]\nmatch = '/Pub/'\ndeny = ['0.0.0.0/0']\n")
	f.ringserve("explain", "/pub/a.iso", "--config", config).expectError(exitFailure, `did you mean "/pub"?`)
}

func TestABadRuleIsRefusedWithItsLineAndKey(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for keys, want := range map[string]string{
		`match = "/**.iso"`:                  ":3: match: ",
		`match = "/b/*.iso"`:                 ":3: match: ",
		`user-agent = "*a*|*b*"`:             ":3: user-agent: ",
		`user-agent = []`:                    ":3: user-agent: ",
		`redirect = "/a/b"`:                  ":3: redirect: ",
		`redirect = "//example.org"`:         ":3: redirect: ",
		`redirect-status = 302`:              ":3: redirect-status: ",
		`type = "text"`:                      ":3: type: ",
		`encoding = "lzma"`:                  ":3: encoding: ",
		`hide = ["a/b"]`:                     ":3: hide: ",
		`dot-names = ["zarray"]`:             ":3: dot-names: ",
		`listing = "perhaps"`:                ":3: listing: ",
		`client-rate = 5`:                    ":3: client-rate: ",
		"match = \"*.iso\"\ninternal = true": ":4: internal: ",
	} {
		config := f.write("bad.toml", "[[rule]]\nprefix = \"/a\"\n"+keys+"\n")
		f.ringserve("check", "--config", config).start().expectExit(exitUsage).stderr.await(t, "bad.toml"+want)
	}
}
