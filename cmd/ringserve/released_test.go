package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/status"
	"github.com/ringserve/ringserve/internal/testenv"
)

func buildRelease(t *testing.T) string {
	t.Helper()
	source := testenv.ReleasedSource(t)
	released := filepath.Join(source, "ringserve")
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", released, "./cmd/ringserve")
	command.Dir, command.Env = source, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return released
}

// An installation is a server whose program is replaced while it runs.
type installation struct {
	*process
	clients int // Addresses handed out by newClient.
}

const (
	bannedClient    = "127.0.0.2"
	overQuotaClient = "127.0.0.3"

	// An idle connection would keep a replaced process running for five seconds.
	closeAfter = "Connection: close"
)

// newClient connects from an address that has used none of its quota.
func (s *installation) newClient() *client {
	s.clients++
	return s.from(fmt.Sprint("127.0.1.", s.clients))
}

func (s *installation) startDownload() *http.Response {
	return s.newClient().request("/big", closeAfter).response()
}

func (s *installation) spendQuota() {
	s.t.Helper()
	s.from(overQuotaClient).request("/big", closeAfter).expect(200, noise())
	s.from(overQuotaClient).request("/ten", closeAfter).expect(429, "")
}

// installedCtl uses the ctl command of the installed program, as an operator would.
func (s *installation) installedCtl(args ...string) string {
	s.t.Helper()
	args = append([]string{"ctl", "--control", s.path("control")}, args...)
	return s.program(s.path("bin/ringserve"), "out", args...).start().expectExit(0).stdout.String()
}

// expectServing checks the program that serves, its configuration, the ban and the quota.
func (s *installation) expectServing(header string) {
	s.t.Helper()
	running, err := os.Stat(fmt.Sprintf("/proc/%d/exe", s.serving()))
	s.must(err)
	if installed, _ := os.Stat(s.path("bin/ringserve")); !os.SameFile(running, installed) {
		s.t.Error("the serving process does not run the program that was installed last")
	}
	expectParts(s.t, s.newClient().request("/ten", closeAfter).expect(200, ten).Get("X"), header)
	s.from(bannedClient).request("/ten", closeAfter).expect(403, "")
	s.from(overQuotaClient).request("/ten", closeAfter).expect(429, "")
}

// changeDuringDownload runs a ctl command that starts a new serving process.
func (s *installation) changeDuringDownload(command string) {
	s.t.Helper()
	old, download := s.serving(), s.startDownload()
	s.installedCtl(command)
	s.newClient().request("/ten", closeAfter).expect(200, ten)
	if !alive(old) {
		s.t.Errorf("the %s did not leave the old process to finish its download", command)
	}
	s.finish(download, 200, noise())
}

// setAndCrash checks that a limit from ctl set is in force, before a crash and after it.
func (s *installation) setAndCrash() {
	s.t.Helper()
	s.installedCtl("set", "slots=1")
	s.expectOneSlot()
	s.killServing()
	s.expectOneSlot()
	s.spendQuota() // A crash loses quotas.
}

func (s *installation) expectOneSlot() {
	s.t.Helper()
	first, second := s.startDownload(), s.startDownload()
	s.awaitStatus("one download waits", func(now status.Status) bool { return now.Queue == status.Queue{Running: 1, Waiting: 1} })
	s.finish(first, 200, noise())
	s.finish(second, 200, noise())
}

// The supervisor keeps its program for as long as it runs. So each of the two programs
// must supervise the other, and must take over from the other's serving process.
func TestUpgradeFromTheReleasedBinaryAndBack(t *testing.T) {
	t.Parallel()
	released := buildRelease(t)
	for name, programs := range map[string][2]string{"released supervisor": {released, binary}, "new supervisor": {binary, released}} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, f *fixture) { testUpgradeAndRollBack(f, programs[0], programs[1]) })
		})
	}
	t.Run("limits that the released supervisor does not know", func(t *testing.T) { testNewLimits(newFixture(t, "auto"), released) })
}

func testNewLimits(f *fixture, released string) {
	s := &installation{process: f.program(f.installFrom(released), "root",
		"-p0", "--config", f.write("c.toml", "slots = 1"), "--control", f.path("control")).serve()}
	f.installFrom(binary)
	for i, command := range []string{"upgrade", "reload"} {
		requests := i + 1
		f.write("c.toml", fmt.Sprintf("client-requests = '%d/h'", requests))
		s.installedCtl(command)
		s.installedCtl("set", "slots=2")
		c := s.newClient()
		for range requests {
			c.request("/ten").expect(200, ten)
		}
		c.request("/ten", closeAfter).expect(429, "")
	}
	s.stop()
}

func testUpgradeAndRollBack(f *fixture, first, second string) {
	f.write("root/big", noise())
	config := f.write("c.toml", "header = 'X: one'")
	s := &installation{process: f.program(f.installFrom(first), "root",
		"-p0", "--engine", f.engine, "--config", config, "--control", f.path("control"), "--client-quota=1MiB/24h").serve()}
	s.installedCtl("ban", bannedClient)
	s.installedCtl("set", "slots=7")
	s.spendQuota()
	s.expectServing("one")

	f.installFrom(second)
	s.changeDuringDownload("upgrade")
	s.expectServing("one")
	f.awaitStatus("the upgrade has ended what ctl set changed", func(now status.Status) bool { return now.Limits.Slots == 0 })

	f.write("c.toml", "header = 'X: two'")
	s.changeDuringDownload("reload")
	s.expectServing("two")

	s.setAndCrash()
	s.expectServing("two")

	f.installFrom(first)
	s.changeDuringDownload("upgrade")
	s.expectServing("two")

	now := f.status()
	if totals := now.Totals; totals.Upgrades != 2 || totals.Reloads != 1 || totals.Crashes != 1 || now.BanCount != 1 {
		f.t.Errorf("the totals are %+v, with %d bans", totals, now.BanCount)
	}
	s.stop()
}

// installFrom is like install, for any program.
func (f *fixture) installFrom(program string) string {
	f.t.Helper()
	f.tool("cp", program, f.path("bin/new")).succeed()
	f.must(os.Rename(f.path("bin/new"), f.path("bin/ringserve")))
	return f.path("bin/ringserve")
}
