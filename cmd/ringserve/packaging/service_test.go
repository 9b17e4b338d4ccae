package main

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/commands"
	"github.com/ringserve/ringserve/internal/testenv"
)

//go:embed container/kubernetes.yaml
var manifest string

//go:embed container/Containerfile
var containerfile string

// find returns what the pattern's group matches.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[1]
}

func duration(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(text)
	must(t, err)
	return d
}

// drainTimeout also checks that the program takes the arguments and the configuration.
func drainTimeout(t *testing.T, args []string, config []byte) time.Duration {
	t.Helper()
	invocation, err := cli.Parse(new(commands.All), args, config)
	must(t, err)
	return duration(t, find(t, invocation.Effective(), `^drain-timeout = .(\w+)`))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	dir := t.TempDir()
	service := write(t, dir+"/ringserve.service", rendered(t, "files/ringserve.service", "/usr/bin/ringserve", testenv.Program(t, "true")))
	socket := write(t, dir+"/ringserve.socket", rendered(t, "files/ringserve.socket"))
	// It only warns of a bad setting, and may also warn of the machine's own units.
	if said := run(t, dir, "systemd-analyze", "verify", "--man=no", service, socket); strings.Contains(said, "ringserve") {
		t.Error(said)
	}
}

func TestTheUnitAllowsTheRingAndTheSandbox(t *testing.T) {
	allowed := strings.Fields(find(t, rendered(t, "files/ringserve.service"), `^SystemCallFilter=(.*)`))
	groups := map[string][]string{}
	for _, group := range strings.Split(run(t, "", "systemd-analyze", "syscall-filter"), "\n\n") {
		if words := strings.Fields(regexp.MustCompile(`#.*`).ReplaceAllString(group, "")); len(words) > 0 {
			groups[words[0]] = words[1:]
		}
	}
	for i := 0; i < len(allowed); i++ {
		allowed = append(allowed, groups[allowed[i]]...)
	}
	for call := range strings.FieldsSeq(`io_uring_setup io_uring_enter io_uring_register openat2 cachestat preadv2 sendfile splice
		landlock_create_ruleset landlock_add_rule landlock_restrict_self seccomp prctl chroot setgroups setgid setuid`) {
		if !slices.Contains(allowed, call) {
			t.Errorf("%s is refused", call)
		}
	}
}

func TestSystemdWaitsOutTheDrain(t *testing.T) {
	unit := rendered(t, "files/ringserve.service")
	drain := drainTimeout(t, strings.Fields(find(t, unit, `^ExecStart=\S+(.*)`)), []byte(rendered(t, "files/ringserve.toml")))
	if stop := duration(t, find(t, unit, `^TimeoutStopSec=(\d+)`)+"s"); stop <= drain {
		t.Errorf("systemd kills after %v, within a drain of %v", stop, drain)
	}
}

func TestKubernetesWaitsOutTheDrain(t *testing.T) {
	var args []string
	must(t, json.Unmarshal([]byte(find(t, manifest, `args: (.*)`)), &args))
	needed := duration(t, find(t, manifest, `sleep: {seconds: (\d+)`)+"s") + drainTimeout(t, args, nil)
	if grace := duration(t, find(t, manifest, `terminationGracePeriodSeconds: (\d+)`)+"s"); grace <= needed {
		t.Errorf("Kubernetes kills after %v, but stopping may take %v", grace, needed)
	}
}

func TestTheConfigurationsExamplesAreValid(t *testing.T) {
	config := regexp.MustCompile(`(?m)^# ([a-z-]+ = )`).ReplaceAllString(rendered(t, "files/ringserve.toml"), "$1")
	invocation, err := cli.Parse(new(commands.All), []string{"--config=ringserve.toml"}, []byte(config))
	must(t, err)
	expectParts(t, invocation.Effective(), ":443", "client-conns = 16")
}

func TestLogrotateAcceptsItsFile(t *testing.T) {
	dir := t.TempDir()
	log := write(t, dir+"/access.log", "a line\n")
	rules := write(t, dir+"/rules", rendered(t, "files/ringserve.logrotate", "/var/log/ringserve", dir))
	said := run(t, dir, "logrotate", "-d", "--state", dir+"/state", rules)
	expectParts(t, said, "considering log "+log)
	if strings.Contains(said, "error:") {
		t.Error(said)
	}
}

// .ci/systemd shows the effects of these settings under systemd itself.
func TestTheUnitKeepsOpenat2AndOutlastsAKillForMemory(t *testing.T) {
	unit := rendered(t, "files/ringserve.service")
	expectParts(t, unit, "\nOOMPolicy=continue\n")
	for _, setting := range []string{"RestrictSUIDSGID", "DynamicUser"} { // The second implies the first.
		if strings.Contains(unit, "\n"+setting+"=") {
			t.Errorf("%s blocks openat2", setting)
		}
	}
}

func TestPurgingRemovesTheUnitsFolders(t *testing.T) {
	unit := rendered(t, "files/ringserve.service")
	removed := strings.Fields(find(t, rendered(t, "debian/postrm"), `rm -rf (.*)`))
	for _, folder := range []string{
		"/var/lib/" + find(t, unit, `^StateDirectory=(.*)`), "/var/cache/" + find(t, unit, `^CacheDirectory=(.*)`), find(t, unit, `^ReadWritePaths=-(.*)`),
	} {
		if !slices.Contains(removed, folder) {
			t.Errorf("%s is left", folder)
		}
	}
}

// Podman has no default registry, so it asks about a short name, or fails.
func TestTheContainerfileNamesItsRegistry(t *testing.T) {
	for _, from := range regexp.MustCompile(`(?m)^FROM (?:--\S+ )*(\S+)`).FindAllStringSubmatch(containerfile, -1) {
		if registry, _, ok := strings.Cut(from[1], "/"); from[1] != "scratch" && (!ok || !strings.Contains(registry, ".")) {
			t.Errorf("%s is a short name", from[1])
		}
	}
}
