package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"testing"

	"github.com/ringserve/ringserve/internal/authz"
)

// mirrorConfig has n rules, of which a tenth are patterns that apply to the whole tree.
func mirrorConfig(n int, root string) Config {
	config := Config{Root: root}
	for i := range n {
		rule := Rule{Prefix: fmt.Sprint("/rule", i)}
		if i%10 == 0 {
			rule = Rule{Match: fmt.Sprint("/**/*.iso", i)}
		}
		switch i % 3 {
		case 0:
			rule.Admits, rule.ClientRate = func(netip.Addr) bool { return true }, 1<<20
		case 1:
			rule.Header = http.Header{"Cache-Control": {"max-age=60"}}
		case 2:
			rule.Hide = []string{"*.tmp"}
		}
		config.Rules = append(config.Rules, rule)
	}
	return config
}

var mirrorNames = map[string]string{"uncovered": "pub/linux/docs/index.html", "covered": "rule1/linux/images/install.iso0"}

func TestPatternsAllocateNothing(t *testing.T) {
	root := makeFolders(t, 1)[0]
	config := mirrorConfig(1000, root)
	config.Mounts = map[string]string{"/again": root}
	config.Rules = append(config.Rules, Rule{UserAgent: []string{"*spider*"}, Hide: []string{"*"}})
	set := mustNew(t, config)
	for title, name := range mirrorNames {
		var l lookup
		name := []byte(name)
		if allocations := testing.AllocsPerRun(100, func() { l.serve(t, set, nil, name) }); allocations > 0 {
			t.Errorf("%s: %v allocations", title, allocations)
		}
	}
}

func TestViewsThatARuleTellsApartHaveDifferentKeys(t *testing.T) {
	set := mustNew(t, Config{Root: t.TempDir(), Rules: []Rule{
		{UserAgent: []string{"*bot*"}, Hide: []string{"*.iso"}},
		{Match: "*.img", Admits: netip.Addr.IsLoopback},
	}})
	key := func(client, agent string) Key {
		v := View{Client: netip.MustParseAddr(client)}
		v.Reset(set.ForHost(nil))
		v.SetAgent([]byte(agent))
		return v.Key()
	}
	if own := key("::1", "curl"); own == key("::1", "a Bot") || own == key("::2", "curl") || own != key("::1", "wget") {
		t.Error("the keys do not follow the rules")
	}
}

func TestAnInternalViewHasOnlyWhatIsInternal(t *testing.T) {
	never := func(netip.Addr) bool { return false }
	set := mustNew(t, Config{Root: t.TempDir(), Protect: []string{"/"}, Authorize: admitNobody, Rules: []Rule{
		{Prefix: "/in", Internal: true, Hide: []string{"*.tmp"}}, {Match: "*.key", Admits: never},
	}})
	for name, want := range map[string][2]error{
		"in/a":     {errInternal, nil},
		"in/a.tmp": {errInternal, errHidden},
		"in/a.key": {errInternal, ErrNotAdmitted},
		"inn":      {ErrProtected, errNotInternal},
	} {
		for i, internal := range []bool{false, true} {
			v := View{Site: set.ForHost(nil), Internal: internal}
			if got := v.Check(Read, v.Target([]byte(name))); !errors.Is(got, want[i]) {
				t.Errorf("%s, internal %v: %v", name, internal, got)
			}
		}
	}
}

// expectBadKey checks that each rule is refused for the key, or accepted if the key is empty.
func expectBadKey(t *testing.T, key string, rules ...Rule) {
	t.Helper()
	for _, rule := range rules {
		err := rule.Check()
		if bad, ok := errors.AsType[*authz.RuleError](err); ok && bad.Key != key || !ok && (err != nil || key != "") {
			t.Errorf("%+v: got %v, want a refusal of the key %q", rule, err, key)
		}
	}
}

func TestExactIsOnlyForARedirect(t *testing.T) {
	expectBadKey(t, "", Rule{Prefix: "/", Exact: true, Redirect: "/home"})
	expectBadKey(t, "exact",
		Rule{Prefix: "/a", Exact: true},
		Rule{Prefix: "/a", Exact: true, Internal: true},
		Rule{Prefix: "/a", Exact: true, Redirect: "/b", Match: "*.iso"},
		Rule{Prefix: "/a", Exact: true, Redirect: "/b", Hide: []string{"*.tmp"}},
		Rule{Prefix: "/a", Exact: true, Redirect: "/b", Admits: netip.Addr.IsLoopback})
	expectBadKey(t, "redirect", Rule{Prefix: "/a", Exact: true, Redirect: "/a/"})
}

func TestAPatternMayNotRedirectToItself(t *testing.T) {
	expectBadKey(t, "redirect", Rule{Match: "*.iso", Redirect: "/iso"}, Rule{Match: "/pub/**/*.iso", Redirect: "/pub/iso"})
	expectBadKey(t, "", Rule{Match: "/*.iso", Redirect: "/iso"}, Rule{Match: "/pub/**/*.iso", Redirect: "/iso"})
}

func TestAUserAgentIsNoRegularExpression(t *testing.T) {
	for _, text := range []string{"~*bot", ".*bot.*", "^Wget", "(?i)bot", "*bot$"} {
		expectBadKey(t, "user-agent", Rule{UserAgent: []string{text}})
	}
	expectBadKey(t, "", Rule{UserAgent: []string{"Wget/1.*", "*(compatible; *", "*.example.org*"}})
}

func TestAHiddenNameIsNotPercentEncoded(t *testing.T) {
	expectBadKey(t, "hide", Rule{Prefix: "/", Hide: []string{"old%20keys"}})
	expectBadKey(t, "", Rule{Prefix: "/", Hide: []string{"old keys", `*\%3a*`, "100%"}})
}

type programFolder struct {
	http.Handler
	path string
}

func (p programFolder) ProgramFolder() string { return p.path }

func TestALinkToAProgramMeetsItsRules(t *testing.T) {
	folder := "/" + realPlace(t.TempDir())
	for _, name := range []string{"a.sh", "b.old", "c", "open"} {
		if err := cmp.Or(os.WriteFile(folder+"/"+name, nil, 0o600), os.Symlink(name, folder+"/"+name+"-link")); err != nil {
			t.Fatal(err)
		}
	}
	set := mustNew(t, Config{Root: t.TempDir(), Routes: map[string]http.Handler{"/cgi/": programFolder{path: folder}}, Rules: []Rule{
		{Match: "/cgi/*.sh", Admits: netip.Addr.IsLoopback}, {Prefix: "/", Hide: []string{"*.old"}}, {Prefix: "/cgi/c", Internal: true},
	}})
	v := View{Site: set.ForHost(nil)}
	for link, want := range map[string]bool{"a.sh-link": false, "b.old-link": false, "c-link": false, "open-link": true} {
		if v.mayRun("/cgi/"+link, folder+"/"+link) != want {
			t.Errorf("may run %s: %v", link, !want)
		}
	}
}

func BenchmarkPatterns(b *testing.B) {
	for _, n := range []int{0, 1000} {
		set := mustNew(b, mirrorConfig(n, b.TempDir()))
		for title, name := range mirrorNames {
			b.Run(fmt.Sprintf("%s/%d", title, n), func(b *testing.B) {
				var l lookup
				name := []byte(name)
				b.ReportAllocs()
				for b.Loop() {
					l.serve(b, set, nil, name)
				}
			})
		}
	}
}
