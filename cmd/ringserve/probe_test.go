package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"testing"
)

// findings is the JSON of "ringserve probe".
type findings struct {
	Kernel, Arch, Engine, Fallback string
	UID                            int
	Features                       []finding
	Limits                         []struct {
		Name  string
		Value int64
	}
}

type finding struct {
	Name, Purpose, Unlock string
	Available, Used       bool
}

func (p *process) findings() (found findings) {
	p.t.Helper()
	p.must(json.Unmarshal([]byte(p.start().expectExit(0).stdout.String()), &found))
	return found
}

func (found findings) feature(t *testing.T, name string) finding {
	t.Helper()
	for _, feature := range found.Features {
		if feature.Name == name {
			return feature
		}
	}
	t.Fatalf("the probe does not name %s", name)
	return finding{}
}

// since reports whether the kernel is at least that version. The product itself detects features, and
// never checks the version.
func (found findings) since(major, minor int) bool {
	var x, y int
	_, _ = fmt.Sscanf(found.Kernel, "%d.%d", &x, &y)
	return x > major || x == major && y >= minor
}

func TestProbe(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		filter, engine, fallback string
		used, lacking            []string
	}{
		{"", "uring", "", []string{"io_uring", "openat2"}, nil},
		{"older-ring", "uring", "without multishot", []string{"io_uring"}, []string{"multishot", "provided-buffers", "registered-ring"}},
		{"docker", "epoll", "EPERM", []string{"epoll", "openat2"}, []string{"io_uring", "multishot", "send-zc"}},
		{"no-enter", "epoll", "EPERM", []string{"epoll"}, []string{"io_uring"}},
		{"linux-4.19", "epoll", "ENOSYS", []string{"epoll"}, []string{"io_uring", "openat2", "resolve-cached", "cachestat"}},
	} {
		t.Run("filter="+test.filter, func(t *testing.T) {
			f := ringFixture(t)
			probe := func(args ...string) *process {
				if test.filter == "" {
					return f.ringserve(args...)
				}
				return f.ringserve(args...).filtered(test.filter)
			}
			found := probe("probe", "--json").findings()
			if found.Engine != test.engine || found.UID != os.Geteuid() || !found.since(5, 12) {
				t.Errorf("want engine %s, this user and this kernel, got %+v", test.engine, found)
			}
			expectParts(t, found.Fallback, test.fallback)
			for _, name := range test.used {
				if feature := found.feature(t, name); !feature.Available || !feature.Used || feature.Unlock != "" {
					t.Errorf("want it used: %+v", feature)
				}
			}
			for _, name := range test.lacking {
				if feature := found.feature(t, name); feature.Available || feature.Used || feature.Unlock == "" {
					t.Errorf("want it lacking, with a remedy: %+v", feature)
				}
			}

			table := probe("probe").start().expectExit(0).stdout.String()
			expectParts(t, table, "Linux "+found.Kernel, "engine="+test.engine, test.fallback, "locked-memory", "open-files")
			word := map[bool]string{true: "yes", false: "no"}
			for _, feature := range found.Features {
				// Whether it is used is not compared: other tests may take the locked memory between
				// two runs.
				if row := fmt.Sprintf(`(?m)^%s +%s +(yes|no) +\S`, feature.Name, word[feature.Available]); !regexp.MustCompile(row).MatchString(table) {
					t.Errorf("want %s in\n%s", row, table)
				}
			}
		})
	}
}

func TestProbeShowsThisUsersLimits(t *testing.T) {
	found := ringFixture(t).ringserve("probe", "--json").through("prlimit", "--memlock=0", "--nofile=999").unprivileged().findings()
	expectParts(t, fmt.Sprint(found.Limits), "{locked-memory 0}", "{open-files 999}")
	expectParts(t, found.Fallback, "locked memory")
	if feature := found.feature(t, "fixed-buffers"); feature.Used || feature.Unlock == "" {
		t.Errorf("want it unused, with a remedy: %+v", feature)
	}
}
