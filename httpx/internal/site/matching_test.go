package site

import (
	"fmt"
	"net/http"
	"net/netip"
	"testing"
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
