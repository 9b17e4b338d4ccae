package main

import (
	"strings"
	"testing"
)

func TestVariablesOfAKubernetesService(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("--listen=127.0.0.1:0").with(
			"RINGSERVE_PORT=tcp://10.0.0.11:80", "RINGSERVE_SERVICE_HOST=10.0.0.11", "RINGSERVE_SERVICE_PORT=80", "RINGSERVE_SERVICE_PORT_HTTP=80",
			"RINGSERVE_PORT_80_TCP=tcp://10.0.0.11:80", "RINGSERVE_PORT_80_TCP_PROTO=tcp", "RINGSERVE_PORT_80_TCP_ADDR=10.0.0.11",
			"RINGSERVE_ADMIN_PORT=tcp://10.0.0.12:81", "RINGSERVE_ADMIN_SERVICE_HOST=10.0.0.12",
		).serve()
		p.get("/ten", 200, ten)
		expectNoParts(t, p.stderr.String(), "WARN", "ignored")
		check := f.ringserve("check", "--config", f.write("c.toml", "port = 9000")).with("RINGSERVE_PORT=udp://10.0.0.11:80")
		expectParts(t, check.start().expectExit(0).stdout.String(), "port = 9000")
	})
}

func TestRootVariable(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("other/ten", "other")
		variable := "RINGSERVE_ROOT=" + f.path("other")
		f.ringserve().with(variable).serve().get("/ten", 200, "other")
		f.ringserve(".").with(variable).serve().get("/ten", 200, ten)
		p := f.ringserve("--config", f.write("c.toml", "root = 'root'")).with(variable).serve()
		p.get("/ten", 200, "other")
		expectParts(t, p.stderr.String(), "RINGSERVE_ROOT overrules the root in")
	})
}

func TestUnknownVariablesGetAWarning(t *testing.T) {
	t.Parallel()
	p := newFixture(t, "auto").ringserve("check").with("RINGSERVE_PROTCT=/a", "RINGSERVE_Hidden=1", "RINGSERVE_PASSWORD=hunter2", "RINGSERVE_EXPIRES=1h", "RINGSERVE_VERSION=1")
	warnings := p.start().expectExit(0).stderr.String()
	expectParts(t, warnings, "did you mean RINGSERVE_PROTECT?", "did you mean RINGSERVE_HIDDEN?", `"RINGSERVE_PASSWORD" is ignored`)
	expectNoParts(t, warnings, "hunter2", "EXPIRES", "VERSION")
}

func TestASecretWithABlankGetsAWarningAndKeepsIt(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		secret := f.write("blank", linkSecret+" \n")
		p := f.ringserve("--protect=/", "--secret-file", secret).serve()
		signer := f.program(binary, "out", "sign", "/ten", "--secret-file", secret).start().expectExit(0)
		for _, said := range []string{p.stderr.String(), signer.stderr.String(), f.checkWarnings("--protect=/", "--secret-file", secret)} {
			expectParts(t, said, "the secret ends with a blank")
		}
		p.get(strings.TrimSpace(signer.stdout.String()), 200, ten)
		p.get(f.signed("/ten"), 403, "")
		expectNoParts(t, f.checkWarnings("--protect=/", "--secret-file", f.write("clean", linkSecret+"\r\n")), "Warning")
	})
}

func TestSignAndUserReadTheServersFile(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("secret", linkSecret)
		config := f.write("c.toml", "root = 'root'\nprotect = '/'\nSECRET_FILE = 'secret'\naccounts = 'users.db'\n[[rule]]\nprefix = '/'\ndeny = '::1'")
		run := func(args ...string) *process { return f.program(binary, "out", args...) }
		add := run("user", "add", "ada", "--config", config)
		add.cmd.Stdin = strings.NewReader(adaPassword)
		add.start().expectExit(0)
		expectParts(t, run("user", "list").with("RINGSERVE_CONFIG="+config).start().expectExit(0).stdout.String(), "ada\n")
		p := f.ringserve("--config", config).serve()
		p.get(strings.TrimSpace(run("sign", "/ten", "--config", config).start().expectExit(0).stdout.String()), 200, ten)
		p.dial().request("/ten", basic("ada", adaPassword)).expect(200, ten)

		run("sign", "/ten", "--config", f.write("empty.toml", "")).expectError(exitUsage, "empty.toml sets no secret-file")
		run("sign", "/ten", "--secret-file=../secret").with("RINGSERVE_CONFIG=missing").start().expectExit(0)
	})
}

func TestSyntaxErrorsNameTheCharacter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for text, want := range map[string]string{
		"hidden\u00a0= true":                ":1: hidden: column 7 holds a no-break space (U+00A0)",
		"\nhidden =\u00a0true":              ":2: hidden: column 9 holds a no-break space",
		"\u00a0hidden = true":               ":1: hidden: column 1 holds a no-break space",
		"index = '\u00e9'\u3000":            "column 12 holds a special space (U+3000)",
		"protect = ['/a',\u00a0'/b']":       "column 17 holds a no-break space",
		"[[rule]]\u00a0\nprefix = '/'":      "column 9 holds a no-break space",
		"hidden = true\n\ufeffquiet = true": ":2: column 1 holds an invisible character (U+FEFF)",
		"index = \u201ca\u201d":             "typographic quote (U+201C",
		"max\u2013conns = 1":                "column 4 holds U+2013",
		"# caf\xe9":                         "the byte 0xE9 in column 6 is not UTF-8",
		`root = "C:\www"`:                   "the backslash in column 11",
		"protct = '/a'":                     "did you mean protect?",
	} {
		f.ringserve("check", "--config", f.write("c.toml", text)).expectError(exitUsage, want)
	}
}

func TestAnEmptyFileGetsAWarning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	empty := f.write("c.toml", "# Nothing yet.\n")
	expectParts(t, f.checkWarnings("--config", empty), "holds no settings, so the current folder is served")
	expectNoParts(t, f.checkWarnings("--config", empty, "."), "Warning")
}
