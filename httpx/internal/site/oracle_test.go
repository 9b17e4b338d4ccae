package site

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// An oracle answers from the configuration itself, by trying every entry in turn.
// Its paths start with a slash, and the top is the empty string.
type oracle struct {
	Config
	sites     []SiteConfig // The first is the fallback.
	protected []string     // Places.
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", top(folder)+"/") }

func top(path string) string { return strings.TrimSuffix(path, "/") }

func newOracle(config Config) *oracle {
	o := &oracle{Config: config, sites: append([]SiteConfig{{Root: config.Root, Mounts: config.Mounts}}, config.Sites...)}
	for site := range o.sites {
		for _, prefix := range config.Protect {
			places, inHosts := o.placesOf(site, prefix)
			o.protected = append(o.protected, places...)
			for _, place := range append(places, inHosts...) {
				for above := place; above != "/"; above = filepath.Dir(above) {
					o.protected = append(o.protected, "/"+realPlace(above)+place[len(above):])
				}
			}
		}
	}
	return o
}

func (o *oracle) mounts(site int) map[string]string {
	all := map[string]string{"": o.sites[site].Root}
	maps.Copy(all, o.sites[site].Mounts)
	return all
}

func (o *oracle) mountFor(site int, name string) (longest string) {
	for prefix := range o.mounts(site) {
		if within(name, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	return longest
}

// placesOf returns what a prefix names on a site. If that is a whole root of virtual hosts, it also returns their folders.
func (o *oracle) placesOf(site int, prefix string) (places, hosts []string) {
	prefix = top(prefix)
	for mount, dir := range o.mounts(site) {
		byHost := o.VirtualHosts && site == 0 && mount == ""
		var named []string
		for _, host := range segmentNames {
			named = append(named, dir+"/"+host+prefix)
		}
		switch {
		case within(mount, prefix) && byHost:
			places, hosts = append(places, dir), named
		case within(mount, prefix):
			places = append(places, dir)
		case o.mountFor(site, prefix) != mount:
		case byHost:
			places = append(places, named...)
		default:
			places = append(places, dir+prefix[len(mount):])
		}
	}
	return places, hosts
}

func (o *oracle) rules(site int) []Rule { return slices.Concat(o.Rules, o.sites[site].Rules) }

func (o *oracle) check(site int, client netip.Addr, name, place string) error {
	inAny := func(path string, folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
	}
	var refusedNames, refusedPlaces []string
	for _, rule := range o.rules(site) {
		if rule.Admits != nil && !rule.Admits(client) {
			places, _ := o.placesOf(site, rule.Prefix)
			refusedNames, refusedPlaces = append(refusedNames, rule.Prefix), append(refusedPlaces, places...)
		}
	}
	switch {
	case inAny(name, refusedNames):
		return ErrNotAdmitted
	case inAny(name, o.Protect):
		return ErrProtected
	case inAny(place, refusedPlaces) || inAny(place, o.Withhold):
		return ErrNotAdmitted
	case inAny(place, o.protected):
		return ErrProtected
	}
	return nil
}

func (o *oracle) fields(site int, name string) (fields []message.Field) {
	rules := o.rules(site)
	slices.SortStableFunc(rules, func(a, b Rule) int { return len(top(a.Prefix)) - len(top(b.Prefix)) })
	for _, rule := range rules {
		if !within(name, rule.Prefix) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(rule.Header)) {
			fields = slices.DeleteFunc(fields, func(f message.Field) bool { return f.Name == key })
			for _, value := range rule.Header[key] {
				if value != "" {
					fields = append(fields, message.Field{Name: key, Value: value})
				}
			}
		}
	}
	return fields
}

func (o *oracle) route(name string, folder bool) (found http.Handler) {
	longest := -1
	for pattern, handler := range o.Routes {
		subtree := strings.HasSuffix(pattern, "/")
		if within(name, pattern) && subtree == (folder || name != top(pattern)) && len(top(pattern)) > longest {
			found, longest = handler, len(top(pattern))
		}
	}
	return found
}

// One name is the start of another, so that matching by bytes instead of segments shows.
var segmentNames = []string{"a", "ab", "c"}

type namedRoute string

func (namedRoute) ServeHTTP(http.ResponseWriter, *http.Request) {}

func admitNobody(*http.Request) (string, http.Handler) { return "", http.NotFoundHandler() }

// A generator makes configurations over a few names, so that their entries often overlap.
type generator struct {
	*rand.Rand
	folders []string
}

func (g *generator) path(least, most int) (path string) {
	for range least + g.IntN(most-least+1) {
		path += "/" + segmentNames[g.IntN(len(segmentNames))]
	}
	return path
}

func (g *generator) folder() string { return g.folders[g.IntN(len(g.folders))] }

// prefix is seldom the top, which would hide most other entries.
func (g *generator) prefix() string {
	if g.IntN(25) == 0 {
		return "/"
	}
	return g.path(1, 3)
}

func (g *generator) makeTree(t *testing.T) {
	g.folders = []string{"/" + realPlace(t.TempDir())}
	for range 25 {
		path := g.folder() + g.path(1, 1)
		if strings.Count(path, "/") > strings.Count(g.folders[0], "/")+3 {
			continue
		}
		var err error
		if g.IntN(4) == 0 {
			err = os.Symlink(g.folder(), path)
		} else if err = os.Mkdir(path, 0o755); err == nil {
			g.folders = append(g.folders, path)
		}
		if err != nil && !errors.Is(err, os.ErrExist) {
			t.Fatal(err)
		}
	}
}

func (g *generator) site(host string) SiteConfig {
	site := SiteConfig{Hosts: []string{host}, Root: g.folder(), Mounts: map[string]string{}}
	for range g.IntN(4) {
		site.Mounts[g.path(1, 2)] = g.folder()
	}
	for range g.IntN(5) {
		rule := Rule{Prefix: g.prefix(), Header: http.Header{}}
		if refused := byte(g.IntN(3)); refused > 0 {
			rule.Admits = func(client netip.Addr) bool { return client.As4()[3] != refused }
		}
		for range g.IntN(3) {
			rule.Header[fmt.Sprint("X-", g.IntN(3))] = [][]string{{""}, {host + rule.Prefix}, {"one", "two"}}[g.IntN(3)]
		}
		site.Rules = append(site.Rules, rule)
	}
	return site
}

func (g *generator) config() Config {
	shared := g.site("shared")
	config := Config{
		Root: shared.Root, Mounts: shared.Mounts, Rules: shared.Rules, VirtualHosts: g.IntN(4) == 0,
		Authorize: admitNobody, Routes: map[string]http.Handler{},
	}
	for i := range g.IntN(4) {
		config.Sites = append(config.Sites, g.site(fmt.Sprint("host", i+1)))
	}
	for range g.IntN(4) {
		config.Protect = append(config.Protect, g.prefix())
		pattern := g.path(1, 2) + []string{"", "/"}[g.IntN(2)]
		config.Routes[pattern] = namedRoute(pattern)
	}
	if g.IntN(4) == 0 {
		// So many names make followLinks list the folder.
		folder := g.path(0, 1)
		for i := range 2 * maxProbes {
			config.Protect = append(config.Protect, fmt.Sprint(folder, "/absent", i))
		}
	}
	if g.IntN(4) == 0 {
		config.Withhold = []string{g.folder() + "/a"}
		config.Withhold[0] = "/" + realPlace(config.Withhold[0])
	}
	return config
}

func TestTheIndexAgreesWithAnOracle(t *testing.T) {
	t.Parallel()
	outcomes := map[error]int{}
	for seed := range uint64(12) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.makeTree(t)
		for round := range 25 {
			config := g.config()
			set, err := New(config)
			if err != nil {
				t.Fatal(err)
			}
			o := newOracle(config)
			for range 60 {
				outcomes[compareRequest(t, g, set, o)]++
				if t.Failed() {
					t.Fatalf("seed %d, round %d: %+v", seed, round, config)
				}
			}
			set.Close()
		}
	}
	for _, outcome := range []error{nil, ErrNotAdmitted, ErrProtected} {
		if outcomes[outcome] < 500 {
			t.Errorf("only %d requests had the outcome %v", outcomes[outcome], outcome)
		}
	}
}

// compareRequest asks both about a random name, and returns what Check has said.
func compareRequest(t *testing.T, g *generator, set *Set, o *oracle) error {
	site, path, folder := g.IntN(len(o.sites)), g.path(0, 4), g.IntN(2) == 0
	name := []byte(nameOf(path))
	v := &View{Site: set.ForHost(fmt.Append(nil, "host", site)), Client: netip.AddrFrom4([4]byte{192, 0, 2, byte(g.IntN(3))})}

	mount := o.mountFor(site, path)
	place := o.mounts(site)[mount]
	if o.VirtualHosts && site == 0 && mount == "" {
		host := g.path(1, 1)[1:]
		place = filepath.Join(place, host)
		if err := v.SetHome([]byte(host), []byte(host), true); err != nil {
			t.Fatal(err)
		}
	}
	place += path[len(mount):]

	target := v.Target(name)
	if got := "/" + string(target.Mount.appendPlace(nil, target.Path)); got != place {
		t.Errorf("site %d: %s is at %s, want %s", site, path, got, place)
	}
	leads := slices.ContainsFunc(slices.Collect(maps.Keys(o.mounts(site))), func(m string) bool { return m != path && within(m, path) })
	if got := v.Site.LeadsToMount(name); got != leads {
		t.Errorf("site %d: LeadsToMount(%s) = %v", site, path, got)
	}
	_, fields := v.Actions(name, nil)
	if got, want := fields, o.fields(site, path); !slices.Equal(got, want) {
		t.Errorf("site %d: %s has the fields %v, want %v", site, path, got, want)
	}
	if got, want := set.RouteFor(name, folder), o.route(path, folder); got != want {
		t.Errorf("%s, folder %v, has the route %v, want %v", path, folder, got, want)
	}
	relative, absolute := target.Mount.restrictions.check(target.Path, v), v.Site.restrictions.check([]byte(place[1:]), v)
	if !errors.Is(relative, absolute) {
		t.Errorf("site %d: %s gets %v in its mount, and %v by its absolute path", site, place, relative, absolute)
	}
	got := v.Check(Read, target)
	if want := o.check(site, v.Client, path, place); !errors.Is(got, want) {
		t.Errorf("site %d, client %v: Check(%s at %s) = %v, want %v", site, v.Client, path, place, got, want)
	}
	return got
}
