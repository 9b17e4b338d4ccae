package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

// TestMain lets the test binary be the lab, which starts itself in several roles.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		main()
	}
	m.Run()
	os.RemoveAll(buildDir)
}

var buildDir string

var buildRingserve = sync.OnceValue(func() (err error) {
	buildDir, err = os.MkdirTemp("", "ringserve")
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-ldflags=-s", "-o", buildDir, "../ringserve")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
})

// ringserve returns the program, which is built once for all tests.
func ringserve(t *testing.T) string {
	t.Helper()
	testenv.Program(t, "go")
	if err := buildRingserve(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(buildDir, "ringserve")
}

// script writes a shell script into a new folder, and returns its path.
func script(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	// A process that a parallel test forks would inherit the open file, which could then not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// pathWith returns the variable PATH, with a program's folder first.
func pathWith(program string) string {
	return "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")
}

// lab returns a command that runs the lab, and the lab's temporary folder.
func lab(t *testing.T, args ...string) (*exec.Cmd, string) {
	tmp, err := os.MkdirTemp("", "lab") // The servers' user could not enter t.TempDir.
	if err == nil {
		err = os.Chmod(tmp, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(tmp) })
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "TMPDIR="+tmp, "GORACE=atexit_sleep_ms=0")
	return cmd, tmp
}

// running returns the command lines that mention dir.
func running(dir string) (lines []string) {
	names, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, name := range names {
		if line, _ := os.ReadFile(name); bytes.Contains(line, []byte(dir+"/")) {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func checkClean(t *testing.T, tmp string) {
	t.Helper()
	if files, _ := os.ReadDir(tmp); len(files) > 0 || len(running(tmp)) > 0 {
		t.Errorf("left files %v and processes %q", files, running(tmp))
	}
}

// goWithoutLinking stands in for go. It has the real one check the lab's command, and then copies a
// ringserve that is already linked.
const goWithoutLinking = `[ "$1" = build ] || exec "$REAL_GO" "$@"
[ "$2" = -o ] && [ "$("$REAL_GO" list -find -f '{{.Dir}}' "$4")" -ef ../ringserve ] && cp "$LINKED" "$3"
`

func TestRun(t *testing.T) {
	t.Parallel()
	linked := ringserve(t)
	out := t.TempDir()
	cmd, tmp := lab(t, "--workloads=hot-small,churn,echo", "--servers=epoll,floor", "--rounds=1",
		"--warmup=10ms", "--duration=50ms", "--ringserve-flags", "--loops 1", "--out", out)
	cmd.Env = append(cmd.Env, pathWith(script(t, "go", goWithoutLinking)), "REAL_GO="+testenv.Program(t, "go"), "LINKED="+linked)
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	checkClean(t, tmp)
	for name, want := range map[string]string{
		"table.txt": "floor", "benchstat.txt": "/server=epoll 1 ", "report.html": "<svg", "headline.svg": "ringserve epoll", "results.json": "--loops",
	} {
		if text, err := os.ReadFile(filepath.Join(out, name)); !bytes.Contains(text, []byte(want)) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
	if sections := measuredSections(t, out); len(sections) != 3 {
		t.Errorf("%+v", sections)
	}
}

type section struct {
	Notes   []string
	Entries []struct {
		Server, Failed string
		Errors         map[string]int
		Rounds         []map[string]float64
	}
}

// measuredSections reads the results in a folder, and checks that each entry has one sound round.
func measuredSections(t *testing.T, out string) []section {
	t.Helper()
	var results struct{ Sections []section }
	text, _ := os.ReadFile(filepath.Join(out, "results.json"))
	if err := json.Unmarshal(text, &results); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, s := range results.Sections {
		for _, e := range s.Entries {
			delete(e.Errors, "never answered") // A busy machine can leave requests unanswered in so short a round.
			if e.Failed != "" || len(e.Errors) > 0 || len(e.Rounds) != 1 || e.Rounds[0]["peak-rss-MiB"] == 0 {
				t.Errorf("%+v", e)
			}
		}
	}
	return results.Sections
}

// withoutHTTP2 takes ringserve's arguments, and runs Go's server with HTTP/2 off. The lab copies it
// into the folder that holds the lab's own program.
const withoutHTTP2 = `[ "$1" = --version ] && exit
GODEBUG=http2server=0 exec "${0%/*}/ringserve-bench" go-server "$5" "$8" --certificate "$7"
`

func TestServerWithoutHTTP2IsLeftOut(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	program := script(t, "ringserve", withoutHTTP2)
	cmd, tmp := lab(t, "--workloads=h2-small", "--servers=epoll,go,floor", "--rounds=1", "--warmup=10ms", "--duration=50ms", "--ringserve", program, "--out", out)
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	checkClean(t, tmp)
	s := measuredSections(t, out)[0]
	if len(s.Entries) != 1 || s.Entries[0].Server != "go" || !slices.Equal(s.Notes, []string{"epoll is left out, since it does not offer HTTP/2"}) {
		t.Errorf("%+v", s)
	}
}

func TestInterruptCleansUp(t *testing.T) {
	t.Parallel()
	cmd, tmp := lab(t, "--workloads=hot-small", "--servers=go", "--duration=1m", "--out", t.TempDir())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the server starts", func() bool { return strings.Contains(strings.Join(running(tmp), ""), "go-server") })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("ended with %v", err)
	}
	checkClean(t, tmp)
}

func TestLoadAlone(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	cmd, _ := lab(t, "load", server.URL, "-c", "2", "-d", "50ms", "--warmup=0s", "--rate=1000")
	if text, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(text, []byte("p99.9")) {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestHelpOpensWithExamples(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"", "run", "vary", "compare", "diff", "load"} {
		cmd, _ := lab(t, strings.Fields(command+" --help")...)
		text, err := cmd.Output()
		opening, _, found := strings.Cut(string(text), "Usage:")
		if err != nil || !found || !strings.Contains(opening, "Examples:") || !strings.Contains(opening, "\n  ringserve-bench "+strings.TrimPrefix(command, "run")) {
			t.Errorf("%q: %v\n%s", command, err, text)
		}
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"hot-small": {"--workloads=warm"}, "lighttpd": {"--servers=iis"}, "sqpoll": {"vary", "colour"},
		"two or more": {"compare", "--body copy"}, "quote each": {"compare", "--body", "copy"}, "results.json": {"diff", ".", "."},
		"never writes": {"--tree=."}, "no request": {"--replay=main.go", "--servers=go", "--out", t.TempDir()},
		"everyone":   {"--tree=testdata", "--load-on=true", "--address=127.0.0.1"},
		"of its own": {"--data=testdata", "--load-on=true", "--address=127.0.0.1", "--servers=go", "--out", t.TempDir()},
		"http://":    {"load", "ftp://127.0.0.1/"}, "--ringserve": {"--ringserve=/missing", "--out", t.TempDir()},
	} {
		cmd, tmp := lab(t, args...)
		if text, err := cmd.CombinedOutput(); err == nil || !bytes.Contains(text, []byte(want)) || bytes.Count(text, []byte("\n")) != 1 {
			t.Errorf("%v: %v\n%s", args, err, text)
		}
		checkClean(t, tmp)
	}
}
