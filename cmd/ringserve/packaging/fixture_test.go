package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

const greeting = "hello from a package\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns all that a program prints, and ends the test if it fails.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, testenv.Program(t, program), args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return string(output)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// rendered returns a source with each of the pairs of texts replaced.
func rendered(t *testing.T, source string, pairs ...string) string {
	t.Helper()
	content, err := render(source)
	must(t, err)
	return strings.NewReplacer(pairs...).Replace(string(content))
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// needsBuild ends a test that compiles the program. Outside CI it also keeps the go
// command to the modules that it has already.
func needsBuild(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("compiles the program")
	}
	if _, err := os.Stat("main.go"); err != nil {
		testenv.Missing(t, "needs the source")
	}
	testenv.Program(t, "go")
	if os.Getenv("CI") != "true" {
		useCachedModules(t)
	}
}

func useCachedModules(t *testing.T) {
	t.Setenv("GOPROXY", "file://"+strings.TrimSpace(run(t, "", "go", "env", "GOMODCACHE"))+"/cache/download")
	t.Setenv("GOSUMDB", "off") // They were checked when they were fetched.
}

var bannerURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+/`)

// serve starts a binary outside the checkout, and returns its URL.
func serve(t *testing.T, binary string, args ...string) (url string) {
	t.Helper()
	dir := t.TempDir()
	banner, err := os.Create(filepath.Join(dir, "banner"))
	must(t, err)
	defer banner.Close()
	server := exec.Command(binary, append(args, "--port=0", "--loops=1")...)
	server.Dir, server.Stderr = dir, banner
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		if err := server.Wait(); err != nil || t.Failed() {
			t.Errorf("the server ended with %v:\n%s", server.ProcessState, read(t, banner.Name()))
		}
	})
	testenv.Eventually(t, "the server listens", func() bool {
		url = bannerURL.FindString(read(t, banner.Name()))
		return url != ""
	})
	return url
}

func expectGreeting(t *testing.T, url string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	response, err := client.Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	if string(body) != greeting {
		t.Fatalf("%s gave %s: %q", url, response.Status, body)
	}
}
