package main

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestARelease(t *testing.T) {
	needsBuild(t)
	testenv.Program(t, "dpkg")
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -ldflags=-s") // Symbols only add to the time for linking and compressing.
	if err := runGo(nil, "run", nfpm, "--version"); err != nil {
		testenv.Missing(t, "needs nfpm in the module cache: %v", err)
	}
	out, root := t.TempDir(), t.TempDir()
	must(t, release(out, []string{runtime.GOARCH}))
	sums := strings.Fields(run(t, out, "sha256sum", "--check", "--strict", "SHA256SUMS"))
	if len(sums) != 4 {
		t.Fatalf("SHA256SUMS checks %q, not an archive and a package", sums)
	}
	archive, deb := strings.TrimSuffix(sums[0], ":"), strings.TrimSuffix(sums[2], ":")
	run(t, out, "dpkg", "-x", deb, root)
	binary := root + "/usr/bin/ringserve"

	t.Run("the binary is static", func(t *testing.T) {
		program, err := elf.Open(binary)
		must(t, err)
		defer program.Close()
		if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("it names a dynamic linker")
		}
	})
	t.Run("the archive holds the same files", func(t *testing.T) {
		run(t, out, "tar", "-xf", archive, "--strip-components=1")
		for _, item := range items {
			if read(t, filepath.Join(out, item.name())) != run(t, "", "gzip", "-dcf", root+item.installed) {
				t.Errorf("%s differs from %s", item.name(), item.installed)
			}
		}
		expectParts(t, run(t, "", out+"/ringserve", "--version"), "ringserve ")
	})
	t.Run("dpkg keeps edited settings", func(t *testing.T) {
		expectParts(t, run(t, out, "dpkg", "--info", deb, "conffiles"), "/etc/ringserve/ringserve.toml\n", "/etc/logrotate.d/ringserve\n")
	})
	t.Run("it serves, and rotates its log", func(t *testing.T) { testTheService(t, root) })
}

// testTheService runs a package that was unpacked in root, with its paths moved there.
func testTheService(t *testing.T, root string) {
	control, log := root+"/control", root+"/var/log/ringserve/access.log"
	binary := root + "/usr/bin/ringserve"
	move := strings.NewReplacer("/srv/", root+"/srv/", "/var/", root+"/var/", "/usr/", root+"/usr/", "/run/ringserve/control", control,
		`user = "ringserve"`, fmt.Sprintf(`user = "%d:%d"`, os.Getuid(), os.Getgid()))
	adapted := func(path string) string { return write(t, root+path, move.Replace(read(t, root+path))) }
	write(t, root+"/srv/ringserve/hello", greeting)
	must(t, os.MkdirAll(filepath.Dir(log), 0o750))
	t.Setenv("RINGSERVE_CONTROL", control)

	url := serve(t, binary, "--config", adapted("/etc/ringserve/ringserve.toml"))
	expectLogged := func(path string) {
		expectGreeting(t, url+path)
		testenv.Eventually(t, path+" is logged", func() bool { return strings.Contains(read(t, log), path) })
	}
	expectLogged("hello?before")
	run(t, "", "logrotate", "--force", "--state", root+"/state", adapted("/etc/logrotate.d/ringserve"))
	expectLogged("hello?after")
	expectParts(t, read(t, log+".1"), "hello?before")
}

// The repository is made here, since the checkout may be shallow, or have no history.
func TestGoInstallFromAGitURL(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("builds the program again from a new module cache; CI=true runs it")
	}
	needsBuild(t)
	testenv.Program(t, "git")
	dir := t.TempDir()
	repository := dir + "/ringserve.git"
	run(t, dir, "git", "init", "--quiet", "--bare", repository)
	git := []string{"--git-dir", repository, "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"}
	run(t, "../../..", "git", append(git, "add", "--all")...)
	run(t, "../../..", "git", append(git, "commit", "--quiet", "--no-verify", "--message=all")...)
	proxies := strings.TrimSpace(run(t, "", "go", "env", "GOPROXY"))
	useCachedModules(t)
	t.Setenv("GOPROXY", os.Getenv("GOPROXY")+","+proxies)
	shareModules(t, "modernc.org", dir+"/modules") // SQLite's modules would take long to unpack again.
	for name, value := range map[string]string{
		"GOBIN": dir, "GOMODCACHE": dir + "/modules", "GOPRIVATE": module, "GONOPROXY": module, "CGO_ENABLED": "0",
		"GOFLAGS":            "-modcacherw -trimpath -ldflags=-s", // Without paths, the build cache still applies.
		"GIT_ALLOW_PROTOCOL": "file",
		"GIT_CONFIG_COUNT":   "1",
		"GIT_CONFIG_KEY_0":   "url.file://" + repository + ".insteadOf",
		"GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, value)
	}
	run(t, dir, "go", "install", module+"/cmd/ringserve@HEAD")
	write(t, dir+"/files/hello", greeting)
	expectGreeting(t, serve(t, dir+"/ringserve", dir+"/files")+"hello")
}

// shareModules lets a new module cache use the modules of one host from the usual cache.
func shareModules(t *testing.T, host, newCache string) {
	usual := strings.TrimSpace(run(t, "", "go", "env", "GOMODCACHE"))
	must(t, os.MkdirAll(newCache+"/cache/download", 0o755))
	for _, folder := range []string{host, "cache/download/" + host} {
		must(t, os.MkdirAll(filepath.Join(usual, folder), 0o755))
		must(t, os.Symlink(filepath.Join(usual, folder), filepath.Join(newCache, folder)))
	}
}

func TestDpkgOrdersVersionsAsGoDoes(t *testing.T) {
	ascending := []string{
		"(devel)", "v0.0.0-20260101000000-ffffffffffff", "v0.0.0-20260102000000-000000000000+dirty",
		"v1.0.0-rc.1", "v1.0.0", "v1.0.1-0.20260103000000-abcdefabcdef", "v1.0.1",
	}
	for i, newer := range ascending[1:] {
		if said := run(t, "", "dpkg", "--compare-versions", packageVersion(ascending[i]), "lt", packageVersion(newer)); said != "" {
			t.Error(said)
		}
	}
}
