package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestRootArgument(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		const odd = "a,b \xff"
		f.write(odd+"/ten", "other")
		f.write("root/serve/ten", "inner")
		for _, test := range []struct {
			args []string
			want string
		}{
			{nil, ten},
			{[]string{"serve"}, ten},
			{[]string{f.path(odd)}, "other"},
			{[]string{"serve", "../" + odd, "-q"}, "other"},
			{[]string{"-q", "./serve"}, "inner"},
			{[]string{"serve/ten"}, "inner"},
		} {
			f.ringserve(test.args...).serve().get("/ten", 200, test.want)
		}
	})
}

// asVariables turns --name=value into RINGSERVE_NAME=value, and joins repeats.
func asVariables(flags []string) []string {
	values := make(map[string][]string)
	for _, flag := range flags {
		name, value, found := strings.Cut(flag[2:], "=")
		if !found {
			value = "true"
		}
		values[name] = append(values[name], value)
	}
	var variables []string
	for name, list := range values {
		variables = append(variables, "RINGSERVE_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+strings.Join(list, ","))
	}
	return variables
}

// withFlagsAndVariables checks a server given flags, then one given the same as variables.
func (f *fixture) withFlagsAndVariables(flags []string, check func(*process)) {
	check(f.ringserve(flags...).serve())
	check(f.ringserve().with(asVariables(flags)...).serve())
}

func TestFileFlags(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		for _, name := range []string{"root/.env", "root/site/home.odd", "one,two/file", "x=y/file", "outside"} {
			f.write(name, name)
		}
		f.must(os.Symlink("../outside", f.path("root/out")))
		f.must(os.Symlink("ten", f.path("root/in")))

		p := f.ringserve().serve()
		for target, status := range map[string]int{"/.env": 403, "/out": 403, "/in": 200, "/": 200} {
			p.get(target, status, "")
		}
		f.ringserve("--symlinks=never").serve().get("/in", 403, "")
		f.withFlagsAndVariables([]string{
			"--hidden", "--no-listing", "--index=home.odd", "--symlinks=follow",
			"--mime-types=" + f.write("my,types", "application/x-odd odd\n"),
			"--mount=/a=" + f.path("one,two"), "--mount=/b/c/=" + f.path("x=y"),
		}, func(p *process) {
			p.get("/.env", 200, "root/.env")
			p.get("/", 403, "")
			p.get("/out", 200, "outside")
			p.get("/a/file", 200, "one,two/file")
			p.get("/b/c/file", 200, "x=y/file")
			expectParts(t, p.get("/site/", 200, "root/site/home.odd").Get("Content-Type"), "application/x-odd")
		})
	})
}

func TestLimitFlagsReachTheBanner(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.withFlagsAndVariables([]string{
			"--loops=3", "--max-conns=77", "--when-full=reject", "--max-head=2 kib", "--head-timeout=1M",
			"--idle-timeout=90 s", "--keepalive-timeout=1500ms", "--drain-timeout=2h", "--buffer-memory=8MiB",
		}, func(p *process) {
			expectParts(t, p.stderr.String(), "loops=3 ", "max-conns=77 ", "when-full=reject ", "max-head=2KiB", "head-timeout=1m0s ",
				"idle-timeout=1m30s ", "keepalive-timeout=1.5s ", "drain-timeout=2h0m0s ", "buffer-memory=8MiB")
		})
		p := f.ringserve("-c5", "-m", "4KiB", "-T", "7s", "-t", "8s").serve()
		expectParts(t, p.stderr.String(), "max-conns=5 ", "max-head=4KiB", "head-timeout=7s ", "idle-timeout=8s ", "keepalive-timeout=8s ")
	})
}

func TestExtremeValuesAreAccepted(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.ringserve("-c1", "--loops=4", "-m1KiB", "--buffer-memory=1MiB").serve().get("/ten", 200, ten)
		f.ringserve("-c1000000", "--loops=1", "-m1MiB", "-t168h", "-T168h").serve().get("/ten", 200, ten)
	})
}

func TestRequestLimitsTakeEffect(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		p := f.ringserve("-m", "2kB", "-T", "1h", "-t", "1h", "--keepalive-timeout", "300ms").serve()
		p.dial().request("/ten", "A: "+strings.Repeat("a", 2000)).expect(431, "")
		c := p.dial().request("/ten", "A: "+strings.Repeat("a", 1900))
		c.expect(200, ten)
		c.expectEnd()

		f.ringserve("-T", "300ms", "-t", "1h").serve().dial().send("GET /").expect(408, "")

		p = f.ringserve("-t", "300ms", "--keepalive-timeout", "1h").serve()
		_, download := p.stall()
		p.stdout.await(t, "GET /big")
		f.expectCut(download)
	})
}

func TestFlagBeatsVariable(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.write("root/.env", "")
		f.write("other/file", "other")
		p := f.ringserve("-c", "9", "--hidden=false", "--listen", "127.0.0.1:0", "--mount", "/flag=../other", "-t", "5s").with(
			"RINGSERVE_MAX_CONNS=8", "RINGSERVE_HIDDEN=1", "RINGSERVE_LISTEN=unix:"+f.path("socket"),
			"RINGSERVE_MOUNT=/variable=../other", "RINGSERVE_IDLE_TIMEOUT=nonsense",
			"RINGSERVE_HEAD_TIMEOUT=", "RINGSERVE_VERSION=1", "RINGSERVE_HELP=1",
		).serve()
		expectParts(t, p.stderr.String(), "max-conns=9 ", "idle-timeout=5s ", "head-timeout=10s ")
		expectNoParts(t, p.stderr.String(), "unix:")
		p.get("/.env", 403, "")
		p.get("/flag/file", 200, "other")
		p.get("/variable/file", 404, "")
	})
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	help := f.ringserve("--help").with("RINGSERVE_LOOPS=nonsense").start().expectExit(0).stdout.String()
	expectParts(t, strings.Join(strings.Fields(help), " "),
		"ringserve [serve] [flags] [ROOT]", "Examples:", "Taking uploads:", "RINGSERVE_IDLE_TIMEOUT", "(1KiB to 1MiB; default: 32KiB)")
	if other := f.ringserve("serve", "-h").start().expectExit(0).stdout.String(); other != help {
		t.Errorf("serve has other help:\n%s", other)
	}
	version := f.ringserve("--version").start().expectExit(0).stdout.String()
	if !regexp.MustCompile(`^ringserve \S+\n$`).MatchString(version) {
		t.Errorf("the version is %q", version)
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/command-line.md")
	if err != nil {
		testenv.Missing(t, "needs the source tree: %v", err)
	}
	_, table, _ := strings.Cut(string(page), "| Flag |")
	help := newFixture(t, "auto").ringserve("--help").start().expectExit(0).stdout.String()
	flags := regexp.MustCompile(`--[a-z][a-z0-9-]+`)
	expectParts(t, table, flags.FindAllString(help, -1)...)
	expectParts(t, help, flags.FindAllString(table, -1)...)
}
