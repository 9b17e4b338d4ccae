package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// prefixFixture has a root, a mount and a folder of programs. It returns the flags that serve them.
func prefixFixture(t *testing.T) (*fixture, []string) {
	t.Parallel()
	f := newFixture(t, "auto")
	for _, name := range []string{
		"root/private/docs/file", "root/caf\u00e9/file", "root/my files/file", "root/spaced /file", "root/star*red/file", "root/ /file",
		"root/iso/covered/file", "disk2/secret/file", "programs/admin",
	} {
		f.write(name, ten)
	}
	f.relink("current", "root")
	return f, []string{"--secret-file", f.write("secret", linkSecret), "--mount=/iso=../disk2", "--cgi=/run/bin=../programs"}
}

func protectFlags(prefixes ...string) (flags []string) {
	for _, prefix := range prefixes {
		flags = append(flags, "--protect="+prefix)
	}
	return flags
}

func TestAPrefixThatCanOnlyBeAMistakeIsRefused(t *testing.T) {
	f, flags := prefixFixture(t)
	for prefix, meant := range map[string]string{
		"/private ":                  `"/private"`,
		"/private\r":                 `"/private"`,
		"/private/\t":                `"/private"`,
		"/private\u00a0":             `"/private"`,
		"/pri\u200bvate":             `"/private"`,
		"/future ":                   `"/future"`,
		"/Private":                   `"/private"`,
		"/private/DOCS/":             `"/private/docs"`,
		`/private\docs`:              `"/private/docs"`,
		"/cafe\u0301":                `"/caf\u00e9"`,
		"/my\u00a0files":             `"/my files"`,
		"/private/*.pdf":             `"/private"`,
		"/private /ten":              `"/private"`,
		"/ISO/secret":                `"/iso/secret"`,
		"/run/bin/Admin":             `"/run/bin/admin"`,
		"/run/bin/admin/repo\r":      `"/run/bin/admin/repo"`,
		f.path("root"):               `"/"`,
		f.path("root/private"):       `"/private"`,
		f.path("current/private"):    `"/private"`,
		f.path("disk2/secret"):       `"/iso/secret"`,
		f.path("programs/admin"):     `"/run/bin/admin"`,
		f.path("root/Private") + " ": `"/private"`,
	} {
		f.ringserve(append([]string{"check", "--protect", prefix}, flags...)...).expectError(exitFailure, "--protect: ", "protects nothing", "did you mean "+meant+"?")
	}
	for prefix, meant := range map[string]string{
		" /private": "/private", "docs": "/docs", `\a\b`: "/a/b", "'/a'": "/a", "https://a.test/b/c": "/b/c", "/a/*": "/a",
	} {
		f.ringserve("--protect", prefix).expectError(exitUsage, "such as "+meant+",")
	}
}

func TestAPrefixThatMayBeMeantGetsAWarning(t *testing.T) {
	f, flags := prefixFixture(t)
	endings := map[string]string{
		"/future":                   "until that path exists",
		"/private/future":           "until that path exists",
		"/ten/beneath":              "until that path exists",
		"/iso/covered":              "until that path exists", // The mount hides it.
		"/run/bin/future":           "until that path exists",
		"/\u0645\u06cc\u200c\u0631": "until that path exists", // Persian is spelt with such a joiner.
		"/prvate":                   `did you mean "/private"?`,
		"/pirvate/dcos":             `did you mean "/private/docs"?`,
		"/priv":                     `did you mean "/private"?`,
		"/priv\u0430te":             `did you mean "/private"?`,
		"/my+files":                 `did you mean "/my files"?`,
		"/Private/future":           `did you mean "/private/future"?`,
		"/private?tar":              `did you mean "/private"?`,
		"/private,":                 `did you mean "/private"?`,
		"//a.test/private":          `did you mean "/private"?`,
		"/secret":                   `did you mean "/iso/secret"?`,
		f.path("root/future"):       `not on disk; did you mean "/future"?`,
		"/.ringserve/register":      "use a [[rule]]",
	}
	for prefix := range endings {
		flags = append(flags, "--protect="+prefix)
	}
	lines := strings.Split(strings.TrimSpace(f.checkWarnings(flags...)), "\n")
	for _, line := range lines {
		quoted, err := strconv.QuotedPrefix(strings.TrimPrefix(line, "Warning: --protect: "))
		f.must(err)
		if prefix, _ := strconv.Unquote(quoted); endings[prefix] == "" || !strings.HasSuffix(line, endings[prefix]) {
			t.Errorf("%s\nshould end with %s", line, endings[prefix])
		}
	}
	if len(lines) != len(endings) {
		t.Errorf("%d warnings for %d prefixes", len(lines), len(endings))
	}
}

func TestAPrefixThatMatchesGetsNoWarning(t *testing.T) {
	f, flags := prefixFixture(t)
	flags = append(flags, protectFlags("/", "/private/", "//private/./docs", "/ten", "/spaced ", "/star*red", "/iso", "/iso/secret",
		"/run", "/run/bin", "/run/bin/admin", "/run/bin/admin/any/repo")...)
	rules := f.write("c.toml", "[[rule]]\nprefix = '/.ringserve'\nallow = '::1'\n[[rule]]\nprefix = '/.ringserve/login'\nallow = '::1'")
	expectNoParts(t, f.checkWarnings(append(flags, "--config", rules, "--accounts", f.withAda("users.db"))...), "Warning")
}

func TestPrefixesOfSitesHostsAndOneFile(t *testing.T) {
	f, _ := prefixFixture(t)
	check := func(args ...string) *process {
		return f.ringserve(append([]string{"check", "--secret-file=../secret"}, args...)...)
	}
	f.write("hosts/a.test/ten", ten)
	f.write("hosts/b.test/inner/ten", ten)
	expectNoParts(t, f.checkWarnings("--secret-file=../secret", "--vhosts", "../hosts", "--protect=/ten,/inner"), "Warning")
	expectParts(t, f.checkWarnings("--secret-file=../secret", "--vhosts", "../hosts", "--protect=/b.test/inner"), `did you mean "/inner"?`)
	check("--vhosts", "../hosts", "--protect", f.path("hosts/b.test/inner")).expectError(exitFailure, `did you mean "/inner"?`)

	expectNoParts(t, f.checkWarnings("--secret-file=../secret", "ten", "--protect=/,/ten"), "Warning")
	expectParts(t, f.checkWarnings("--secret-file=../secret", "ten", "--protect=/private"), `"/private" matches nothing`)
	check("ten", "--protect", f.path("root/ten")).expectError(exitFailure, `did you mean "/ten"?`)

	const sites = "[[site]]\nhosts = 'a.test'\nroot = 'root'\n[[site]]\nhosts = 'b.test'\nroot = 'hosts/a.test'\nmount = '/m=disk2'\n"
	withRule := func(table, prefix string) string {
		return "--config=" + f.write("c.toml", sites+fmt.Sprintf("[[%s]]\nprefix = %q\ndeny = '::1'\n", table, prefix))
	}
	expectNoParts(t, f.checkWarnings(withRule("rule", "/private"), "--secret-file=../secret", "--protect=/m/secret"), "Warning")
	expectNoParts(t, f.checkWarnings(withRule("site.rule", "/m/secret")), "Warning")
	expectParts(t, f.checkWarnings(withRule("site.rule", "/private")), `c.toml:9: prefix: "/private" matches nothing`)
	check(withRule("site.rule", "/m/Secret")).expectError(exitFailure, "c.toml:9: prefix: ", "the rule has no effect", `"/m/secret"?`)
	check(withRule("rule", "/Private"), "--protect=/ten").expectError(exitFailure, "c.toml:9: prefix: ", `"/private"?`)
	check(withRule("rule", "/private"), "--protect=/Ten").expectError(exitFailure, "--protect: ", `"/ten"?`)
	check(withRule("rule", "/private\r")).expectError(exitFailure, "c.toml:9: prefix: ", `"/private"?`)
}

func TestPrefixesInFoldersThatCannotBeListed(t *testing.T) {
	f, _ := prefixFixture(t)
	f.write("root/closed/inner", ten)
	for name, mode := range map[string]os.FileMode{"root/private": 0o111, "root/closed": 0} {
		f.must(os.Chmod(f.path(name), mode))
		t.Cleanup(func() { _ = os.Chmod(f.path(name), 0o755) })
	}
	check := func(prefixes string) *process {
		return f.ringserve("check", "--secret-file=../secret", "--protect="+prefixes).unprivileged()
	}
	check("/private/Docs").expectError(exitFailure, `"/private/Docs" matches nothing`, `did you mean "/private/docs"?`)
	check("/closed/inner ").expectError(exitFailure, `did you mean "/closed/inner"?`)
	warnings := check("/private/docs,/closed/inner").start().expectExit(0).stderr.String()
	expectParts(t, warnings, `cannot tell whether "/closed/inner"`)
	expectNoParts(t, warnings, `: "/private/docs"`)
}

func TestUnmatchedPrefixesAtStartAndReload(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/private/ten", ten)
		f.write("root/other/ten", ten)
		f.write("secret", linkSecret)
		configure := func(protect string) string {
			return f.write("c.toml", "secret-file = 'secret'\nerror-log = 'errors'\nprotect = "+protect)
		}
		f.ringserve("--config", configure("'/private '")).expectError(exitFailure, "c.toml:3: protect: ", `did you mean "/private"?`)

		// A malformed prefix is refused even if another prefix is valid.
		for _, command := range [][]string{{"--config"}, {"check", "--config"}} {
			f.ringserve(append(command, configure("['/private', '/other ']"))...).expectError(exitFailure, `did you mean "/other"?`)
		}

		p := f.controlled("--config", configure("['/private', '/othre', '/future']"))
		expectParts(t, p.stderr.String(), "Warning: ", `did you mean "/other"?`, `"/future" matches nothing`)
		expectParts(t, f.read("errors"), "WARN", `/othre\" matches nothing`)
		p.get("/private/ten", 403, "")
		f.write("root/future/ten", ten)
		p.get("/future/ten", 403, "")

		f.must(os.RemoveAll(f.path("root/other")))
		answer := f.ctl("reload")
		expectParts(t, answer, "in the same serving process", `"/othre" matches nothing that is served, so it protects nothing until`)
		expectNoParts(t, answer, "/future")
		f.awaitInFile("errors", `/othre\" matches nothing that is served, so it protects nothing until`)
		p.stderr.await(t, `"/othre" matches nothing that is served, so it protects nothing until`)

		configure("['/future', '/PRIVATE']")
		f.ctlCommand("reload").expectError(exitFailure, "reload refused", `did you mean "/private"?`)
		p.get("/private/ten", 403, "")

		configure("'/Later'")
		expectParts(t, f.ctl("reload"), "in a new serving process", `"/Later" matches nothing`)

		// A restart is not refused for what has since appeared on disk.
		f.write("root/later/ten", ten)
		crashed := p.serving()
		f.must(syscall.Kill(crashed, syscall.SIGKILL))
		testenv.Eventually(t, "the process has ended", func() bool { return !alive(crashed) })
		p.get("/ten", 200, ten)
		f.awaitInFile("errors", `ERROR msg="restarted with something missing: what a prefix was meant to restrict is open to all"`)
		f.awaitInFile("errors", `did you mean \"/later\"?`)
	})
}

func TestManyUnmatchedRulesAreSummedUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	var config strings.Builder
	for i := range 100 {
		fmt.Fprintf(&config, "[[rule]]\nprefix = '/future%d'\ndeny = '::1'\n", i)
	}
	path := f.write("c.toml", config.String()+"[[rule]]\nprefix = '/tem'\ndeny = '::1'\n")
	if n := strings.Count(f.checkWarnings("--config", path), "matches nothing"); n != 101 {
		t.Errorf("check gives %d warnings", n)
	}
	expectParts(t, f.ringserve("--config", path).serve().stderr.String(), "c.toml:302: prefix: ", "81 more, which ringserve check lists")
}

func TestANewRootThatAPrefixJustMissesIsNotServed(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		t.Parallel()
		f.write("releases/1/private/file", guarded)
		f.write("releases/2/Private/file", guarded)
		f.write("releases/2/page", "two")
		f.relink("current", "releases/1")
		p := f.ringserve(f.path("current"), "--protect=/private", "--secret-file", f.write("secret", linkSecret)).serve()
		f.relink("current", "releases/2")
		p.stderr.await(t, "no new serving process has started")
		expectParts(t, p.stderr.String(), `did you mean \"/Private\"?`)
		p.get("/Private/file", 404, "")

		f.must(os.Rename(f.path("releases/2/Private"), f.path("releases/2/private")))
		p.awaitAnswer("/page", 200, "two")
		p.get("/private/file", 403, "")
	})
}
