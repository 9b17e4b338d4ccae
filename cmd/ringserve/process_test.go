package main

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

// process is a child that cannot outlive its test.
type process struct {
	*fixture
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}

	network, address string // Of a server's first listener.
}

// program prepares a child that inherits no proxy, setting or home.
func (f *fixture) program(path, dir string, args ...string) *process {
	p := &process{fixture: f, cmd: exec.Command(path, args...), exited: make(chan struct{})}
	p.cmd.Dir = f.path(dir)
	f.must(os.MkdirAll(p.cmd.Dir, 0o755))
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir, "LC_ALL=C"}
	if *racy {
		p.with("GORACE=atexit_sleep_ms=0") // Otherwise each process waits a second before it exits.
	}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p
}

// ringserve prepares the binary, by default on a free port of the loopback.
func (f *fixture) ringserve(args ...string) *process {
	return f.program(binary, "root", args...).with("RINGSERVE_PORT=0", "RINGSERVE_ENGINE="+f.engine)
}

func (p *process) with(variables ...string) *process {
	p.cmd.Env = append(p.cmd.Env, variables...)
	return p
}

// through runs the child by way of a program that replaces itself with it, such as prlimit.
func (p *process) through(program string, args ...string) *process {
	p.t.Helper()
	p.cmd.Path = testenv.Program(p.t, program)
	p.cmd.Args = append(append([]string{program}, args...), p.cmd.Args...)
	return p
}

// unprivileged runs the child as nobody if the test is root.
func (p *process) unprivileged() *process {
	if os.Geteuid() == 0 {
		p.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	p.must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
		if _, report, raced := strings.Cut(p.stderr.String(), "WARNING: DATA RACE"); raced {
			p.t.Errorf("a data race:%.4000s", report)
		}
		if p.t.Failed() {
			p.t.Logf("%q: %v\n%.3000s", p.cmd.Args, p.cmd.ProcessState, p.stderr.String())
		}
	})
	return p
}

var bannerURL = regexp.MustCompile(`(?m)^  (?:(?:https?|tcp|tls)://([^\s/]+)\S*|unix:(.+))$`)

// serve starts a server and reads its banner.
func (p *process) serve() *process {
	p.t.Helper()
	p.start()
	testenv.Eventually(p.t, "the banner is printed", func() bool {
		if !p.running() {
			p.t.Fatal("the server did not start")
		}
		return strings.Contains(p.stderr.String(), "\nengine=")
	})
	first := bannerURL.FindStringSubmatch(p.stderr.String())
	if first == nil {
		p.t.Fatal("the banner has no address")
	}
	p.network, p.address = "tcp", first[1]
	if first[2] != "" {
		p.network, p.address = "unix", first[2]
	}
	return p
}

// setting reads a number from the banner.
func (p *process) setting(name string) int {
	p.t.Helper()
	_, rest, _ := strings.Cut(p.stderr.String(), name+"=")
	word, _, _ := strings.Cut(rest, " ")
	n, err := strconv.Atoi(word)
	p.must(err)
	return n
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	p.must(p.cmd.Process.Signal(signal))
}

func (p *process) expectExit(status int) *process {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(waitTimeout):
		p.t.Fatalf("%q does not exit", p.cmd.Args)
	}
	if p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q: %v, want status %d\n%.2000s", p.cmd.Args, p.cmd.ProcessState, status, p.stdout.String())
	}
	return p
}

// stop ends a server, after which its logs are complete.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.expectExit(0)
}

// output is what a child has printed so far.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, part string) {
	t.Helper()
	testenv.Eventually(t, "the output holds "+part, func() bool { return strings.Contains(o.String(), part) })
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %.3000q", part, text)
		}
	}
}

func expectNoParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in %.3000q", part, text)
		}
	}
}
