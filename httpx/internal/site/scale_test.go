package site

import (
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// largeConfig has n each of sites, mounts, routes, protected prefixes and several sorts of rule.
// The sites and mounts take turns among the folders. Each call of a rule is counted in calls.
func largeConfig(n int, folders []string, calls *int) Config {
	admits := func(netip.Addr) bool { *calls++; return true }
	config := Config{Root: folders[0], Mounts: map[string]string{}, Routes: map[string]http.Handler{}, Authorize: admitNobody}
	for i := range n {
		folder, mount := folders[i%len(folders)], fmt.Sprint("/mount", i)
		header := http.Header{"Cache-Control": {fmt.Sprint("max-age=", i)}}
		config.Mounts[mount] = folder
		config.Routes[fmt.Sprint("/route", i, "/")] = namedRoute("")
		config.Protect = append(config.Protect, fmt.Sprint("/private", i), fmt.Sprint(mount, "/private", i))
		config.Rules = append(config.Rules,
			Rule{Prefix: fmt.Sprint("/rule", i), Admits: admits, Header: header},
			Rule{Prefix: fmt.Sprint(mount, "/rule", i), Admits: admits},
			Rule{Prefix: fmt.Sprint("/static/rule", i), Admits: admits},
		)
		config.Sites = append(config.Sites, SiteConfig{
			Hosts: []string{fmt.Sprint("host", i, ".example")}, Root: folder, Mounts: map[string]string{"/static": folders[len(folders)-1] + "/static"},
			Rules: []Rule{{Prefix: "/own", Admits: admits}, {Prefix: "/", Header: header}},
		})
	}
	return config
}

func makeFolders(t testing.TB, n int) (folders []string) {
	parent := t.TempDir()
	for i := range n {
		folders = append(folders, filepath.Join(parent, fmt.Sprint(i)))
		if err := os.Mkdir(folders[i], 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(folders[n-1]+"/static", 0o755); err != nil {
		t.Fatal(err)
	}
	return folders
}

func mustNew(t testing.TB, config Config) *Set {
	t.Helper()
	set, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return set
}

// A lookup makes the calls that serving a file takes, and reuses its buffers as a loop does.
type lookup struct {
	view   View
	target Target
	fields []message.Field
}

func (l *lookup) serve(t testing.TB, set *Set, host, name []byte) {
	v := &l.view
	v.Reset(set.ForHost(host))
	v.SetAgent(browser)
	var actions Actions
	actions, l.fields = v.Actions(name, l.fields)
	if set.RouteFor(name, false) != nil || v.Check(Read, &Target{Name: name}) != nil {
		t.Fatalf("%s is not a public file", name)
	}
	m, rest := v.Site.MountFor(name)
	v.Locate(&l.target, m, rest)
	if err := v.Check(Read, &l.target); err != nil {
		t.Fatal(err)
	}
	v.ClientRate(&l.target, &actions)
}

var browser = []byte("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")

var lookupCases = []struct {
	title, host, name string
	calls             int // Twice for the name, and once for the place.
}{
	{"root", "other.example", "pub/file.txt", 0},
	{"mount", "other.example", "mount0/pub/file.txt", 0},
	{"site", "host0.example", "pub/file.txt", 0},
	{"rule", "host0.example", "rule0/file.txt", 3},
}

// The tests here count allocations, so they do not run in parallel.

func TestALookupCallsOnlyTheRulesThatApplyAndAllocatesNothing(t *testing.T) {
	var calls int
	set := mustNew(t, largeConfig(1000, makeFolders(t, 1), &calls))
	for _, c := range lookupCases {
		var l lookup
		host, name := []byte(c.host), []byte(c.name)
		calls = 0
		l.serve(t, set, host, name)
		if calls != c.calls {
			t.Errorf("%s: %d calls of rules, want %d", c.title, calls, c.calls)
		}
		if allocations := testing.AllocsPerRun(100, func() { l.serve(t, set, host, name) }); allocations > 0 {
			t.Errorf("%s: %v allocations", c.title, allocations)
		}
	}
}

// Every file system call allocates, so the bytes also stand for the system calls.
func TestStartingAllocatesInProportionToTheConfiguration(t *testing.T) {
	const small, factor = 50, 8
	folders := makeFolders(t, small*factor)
	for title, change := range map[string]func(n int) Config{
		"one folder":    func(n int) Config { return largeConfig(n, folders[len(folders)-1:], new(int)) },
		"a folder each": func(n int) Config { return largeConfig(n, folders[len(folders)-n:], new(int)) },
		"inherited fields": func(n int) Config {
			config := largeConfig(n, folders[len(folders)-1:], new(int))
			for i := range n {
				config.Rules = append(config.Rules, Rule{Prefix: "/", Header: http.Header{fmt.Sprint("X-", i): {"1"}}})
			}
			return config
		},
	} {
		allocated := func(n int) uint64 {
			config := change(n)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			mustNew(t, config).Close()
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(small), allocated(small*factor); many > few*factor*3/2 {
			t.Errorf("%s: %d bytes for %d of each, and %d for %d times as many", title, few, small, many, factor)
		}
	}
}

func BenchmarkLookup(b *testing.B) {
	folders := makeFolders(b, 1)
	for _, n := range []int{0, 10, 10_000} {
		set := mustNew(b, largeConfig(n, folders, new(int)))
		for _, c := range lookupCases {
			b.Run(fmt.Sprintf("%s/%d", c.title, n), func(b *testing.B) {
				var l lookup
				host, name := []byte(c.host), []byte(c.name)
				b.ReportAllocs()
				for b.Loop() {
					l.serve(b, set, host, name)
				}
			})
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			config := largeConfig(n, makeFolders(b, n), new(int))
			b.ReportAllocs()
			for b.Loop() {
				set, err := New(config)
				if err != nil {
					b.Fatal(err)
				}
				set.Close()
			}
		})
	}
}
