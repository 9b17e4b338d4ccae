package main

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
)

// expectError requires one line, which rules out a stack trace.
func (p *process) expectError(status int, parts ...string) {
	p.t.Helper()
	message := p.start().expectExit(status).stderr.String()
	if !strings.HasPrefix(message, "ringserve: ") || strings.Count(message, "\n") != 1 || p.stdout.String() != "" {
		p.t.Errorf("%q: want one line, got %q and %q", p.cmd.Args, message, p.stdout.String())
	}
	expectParts(p.t, message, parts...)
}

func TestBadValues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for flag, remedy := range map[string]string{
		"--listen=8080":            "HOST:PORT",
		"--listen=unix:":           "port",
		"--listen=http://host:80":  "HOST:PORT",
		"--listen=127.0.0.1:65536": "0 to 65535",
		"--port=-1":                "0 to 65535",
		"--port=http":              "whole number",
		"--engine=select":          "auto, uring",
		"--loops=0":                "1 to 1024",
		"--max-conns=0":            "1 to 1000000",
		"--when-full=drop":         "wait, reject",
		"--max-head=big":           "64KiB",
		"--max-head=1,5KiB":        "64KiB",
		"--max-head=10":            "1KiB to 1MiB",
		"--buffer-memory=15EiB":    "1MiB to 16GiB",
		"--head-timeout=10":        "500ms",
		"--idle-timeout=0s":        "10ms to 168h",
		"--drain-timeout=-1s":      "0s to 168h",
		"--symlinks=yes":           "beneath, never, follow",
		"--hidden=perhaps":         "true",
		"--mount=dir":              "/PREFIX=DIR",
		"--mount=/a/../b=dir":      "/PREFIX=DIR",
		"--mount=/=dir":            "ROOT",
		"--log-format=xml":         "combined, extended, json",
	} {
		name, _, _ := strings.Cut(flag, "=")
		f.ringserve(flag).expectError(exitUsage, name, remedy)
		variable := asVariables([]string{flag})[0]
		name, _, _ = strings.Cut(variable, "=")
		f.ringserve().with(variable).expectError(exitUsage, name, remedy)
	}
	f.ringserve("--lisen", ":0").expectError(exitUsage, "--lisen", "--listen")
	f.ringserve("--loops").expectError(exitUsage, "--loops", "needs a value")
	f.ringserve("").expectError(exitUsage, "empty")
	f.ringserve("one", "two").expectError(exitUsage, "two", "--help")
	f.ringserve("--mount=/a=x", "--mount=/a/=y").expectError(exitUsage, "/a is mounted twice")
}

func TestBadPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	f.ringserve("miss\ning").expectError(exitFailure, `miss\ning`, "no such file", "name a folder or a file")
	f.ringserve("/dev/null").expectError(exitFailure, "/dev/null", "device")
	f.ringserve("--mount=/a=missing").expectError(exitFailure, "--mount", "missing", "no such file")
	f.ringserve("--mount=/a=ten").expectError(exitFailure, "--mount", "not a directory")
	f.ringserve("--index=a/b").expectError(exitFailure, "--index", "index.html")
	f.ringserve("--mime-types=missing").expectError(exitFailure, "--mime-types", "missing", "no such file")
	f.ringserve("--mime-types", f.write("types", "nonsense here\n")).expectError(exitFailure, "--mime-types", "text/plain")
	f.ringserve("-l", "missing/log").expectError(exitFailure, "--access-log", "missing/log", "can write to")
	f.ringserve("--error-log=.").expectError(exitFailure, "--error-log", "is a directory")

	f.must(os.Chmod(f.write("secret", ""), 0))
	f.must(os.Mkdir(f.path("closed"), 0o444))
	for _, arg := range []string{"../secret", "../closed", "--mount=/a=../closed", "--mime-types=../secret"} {
		f.ringserve(arg).unprivileged().expectError(exitFailure, "permission denied", "let this user read it")
	}
}

func TestBusyAddresses(t *testing.T) {
	f := newFixture(t, "auto")
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	defer tcp.Close()
	f.ringserve("-p", strconv.Itoa(tcp.Addr().(*net.TCPAddr).Port)).
		expectError(exitFailure, tcp.Addr().String(), "already in use", "--port")

	f.ringserve("--listen=unix:../first", "--listen", tcp.Addr().String()).expectError(exitFailure, "already in use")
	if _, err := os.Lstat(f.path("first")); err == nil {
		t.Error("a failed start left its socket behind")
	}

	live, err := net.Listen("unix", f.path("live"))
	f.must(err)
	defer live.Close()
	f.ringserve("--listen=unix:../live").expectError(exitFailure, "already in use", "another path")
	f.ringserve("--listen=unix:missing/socket").expectError(exitFailure, "no such file", "--listen")
	f.ringserve("--listen=unix:ten").expectError(exitFailure, "unix:ten")
	f.expectFile("root/ten", ten)
}

func TestPrivilegedPort(t *testing.T) {
	start, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start")
	if first, _ := strconv.Atoi(strings.TrimSpace(string(start))); first <= 81 {
		t.Skip("this machine lets anyone bind port 81")
	}
	newFixture(t, "auto").ringserve("-p", "81").unprivileged().
		expectError(exitFailure, "127.0.0.1:81", "permission denied", "above 1023", "CAP_NET_BIND_SERVICE")
}

func TestTooFewDescriptorsToStart(t *testing.T) {
	eachEngine(t, func(t *testing.T, f *fixture) {
		f.ringserve("--loops=16").through("prlimit", "--nofile=16").expectError(exitFailure, "ulimit")
	})
}
