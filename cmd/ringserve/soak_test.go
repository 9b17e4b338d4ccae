package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringserve/ringserve/internal/testenv"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak loads the server")

// A soak is one server under every kind of load at once.
type soak struct {
	*process
	tree        *soakTree
	certificate *testenv.Certificate
	tlsAddress  string
	stalled     sync.WaitGroup // The connections that wait for the server to end them.

	mu     sync.Mutex
	counts map[string]int // How often each action has succeeded.
}

// TestSoak has three parts. A replaced process takes its leaks with it, so the first two parts keep one
// serving process, and only the third replaces it.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("it runs only with -soak TIME")
	}
	t.Parallel()
	for _, engine := range engines {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			if engine == "uring" {
				testenv.Ring(t)
			}
			s := startSoak(newFixture(t, engine))
			t.Log("before any load:", s.usage())

			s.run(*soakTime/10, s.reloadLimits)
			first, start := s.serving(), s.restingUsage()
			t.Log("after the warm-up:", start)

			s.run(*soakTime*5/10, s.reloadLimits)
			if s.serving() != first {
				t.Fatal("a change of limits replaced the serving process")
			}
			t.Log("after one process has served:", s.awaitUsage(start))

			s.run(*soakTime*4/10, s.reloadOrUpgrade)
			t.Log("after reloads and upgrades:", s.awaitUsage(start))
			s.checkEnd()
		})
	}
}

// soakConfig exempts the ordinary clients, which are in 127.0.0.0/24, from the limits on a client.
const soakConfig = `root = "root"
listen = "127.0.0.1:0"
listen-tls = "127.0.0.1:0"
h2c = true
admin = "127.0.0.1:0"
control = "run/control"
access-log = "run/access"
upload = "/up"
auth = "` + soakUser + ":" + soakPassword + `"
protect = "/up"
min-free = "0"
exempt = "127.0.0.0/24"
client-conns = 2
client-rate = "4MiB/s"
client-requests = "20/s"
`

const (
	soakUser, soakPassword = "soak", "a long password"
	soakIdleTimeout        = 8 * time.Second
)

func startSoak(f *fixture) *soak {
	s := &soak{tree: newSoakTree(f), counts: map[string]int{}}
	for _, folder := range []string{"run", "root/up"} {
		f.must(os.Mkdir(f.path(folder), 0o755))
		f.must(os.Chmod(f.path(folder), 0o777))
	}
	f.must(os.Rename(f.install(), f.path("bin/other"))) // Upgrades alternate between two copies.
	certificate, flags := f.issue("a.test")
	flags = append(flags, "--config", f.write("c.toml", soakConfig), "--engine", f.engine, "--loops=2", fmt.Sprint("--idle-timeout=", soakIdleTimeout))
	s.process = f.program(f.install(), "out", flags...).unprivileged().serve()
	s.certificate, s.tlsAddress = certificate, s.overTLS().address
	return s
}

// control runs ringserve ctl. Unlike fixture.ctl, it does not report each of its many runs if the test fails.
func (s *soak) control(args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), soakTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, binary, append([]string{"ctl", "--control", s.path("run/control")}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("ctl %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// run loads the server for a time, and calls change at intervals. Actions that are under way at the end
// are finished, so none fails for being cut off.
func (s *soak) run(duration time.Duration, change func()) {
	ctx, stop := context.WithTimeout(s.t.Context(), duration)
	var workers sync.WaitGroup
	clients := s.newClients()
	defer func() {
		stop()
		workers.Wait()
		s.stalled.Wait()
		for _, c := range clients {
			c.transport.CloseIdleConnections()
		}
	}()
	for _, c := range clients {
		workers.Go(func() { s.repeat(ctx, c.label, c.actions()) })
	}
	workers.Go(func() { s.repeat(ctx, "the tree", s.tree.actions()) })
	for ctx.Err() == nil {
		change()
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(min(duration/8, 6*time.Second))):
		}
		if s.t.Failed() {
			s.t.FailNow()
		}
	}
}

// A soakAction does one thing, and checks the result.
type soakAction struct {
	name   string
	weight int
	run    func() error
}

// repeat runs actions in a random order, each as often as its weight says, until ctx ends or one fails.
func (s *soak) repeat(ctx context.Context, label string, actions []soakAction) {
	var round []soakAction
	for _, action := range actions {
		round = append(round, slices.Repeat([]soakAction{action}, action.weight)...)
		s.count(action.name, 0)
	}
	for {
		for _, i := range rand.Perm(len(round)) {
			if ctx.Err() != nil {
				return
			}
			if err := round[i].run(); err != nil {
				s.t.Errorf("%s, %s: %v", label, round[i].name, err)
				return
			}
			s.count(round[i].name, 1)
			time.Sleep(rand.N(40 * time.Millisecond)) // The clients leave CPU time to the server.
		}
	}
}

func (s *soak) count(name string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[name] += n
}

// configure sets other limits on the whole server, or none, and rotates the log.
func (s *soak) configure(more string) {
	if rand.N(3) > 0 {
		more += fmt.Sprintf("rate = \"%dMiB/s\"\nslots = %d\n", 40+rand.N(200), 8+rand.N(8))
	}
	s.replace("c.toml", soakConfig+more, 0o644)
	s.must(os.Remove(s.path("run/access")))
}

func (s *soak) reloadLimits() {
	s.configure("")
	s.control("reload")
	s.count("reloads of limits", 1)
}

func (s *soak) reloadOrUpgrade() {
	s.configure(fmt.Sprintf("title = \"%d\"\n", rand.Int()))
	expectParts(s.t, s.control("reload"), "in a new serving process")
	s.count("reloads into a new process", 1)
	s.must(os.Link(s.path("bin/ringserve"), s.path("bin/swap")))
	s.must(os.Rename(s.path("bin/other"), s.path("bin/ringserve")))
	s.must(os.Rename(s.path("bin/swap"), s.path("bin/other")))
	s.control("upgrade")
	s.count("upgrades", 1)
}

// checkEnd checks that every kind of action was done, that nothing crashed, and that no upload left a part behind.
func (s *soak) checkEnd() {
	for _, name := range slices.Sorted(maps.Keys(s.counts)) {
		s.t.Logf("%8d %s", s.counts[name], name)
		if s.counts[name] == 0 {
			s.t.Errorf("%q was never done: soak for longer", name)
		}
	}
	totals := s.adminStatus().Totals
	s.t.Logf("sent %d MiB, read %d MiB from the disk and received %d MiB; responses: %v", totals.Sent>>20, totals.DiskRead>>20, totals.Uploaded>>20, totals.Responses)
	if totals.Crashes != 0 || len(totals.Refused) == 0 {
		s.t.Errorf("want no crash and some refusals, got %+v", totals)
	}
	parts, _ := filepath.Glob(s.path("root/up") + "/.ringserve-upload-[tk]*")
	if len(parts) > 0 {
		s.t.Errorf("uploads left %q", parts)
	}
	s.stop()
	for line := range strings.Lines(s.stderr.String()) {
		if strings.Contains(line, "ERROR") {
			s.t.Errorf("the error log has: %s", line)
		}
	}
}
