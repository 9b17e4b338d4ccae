package site

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

// linkedHosts starts a server of virtual hosts. It then adds the host "www" as a link to the
// folder of the host "main", and "docs" as a link to a folder inside that.
func linkedHosts(t *testing.T, config Config) (viewOf func(host string) *View) {
	t.Helper()
	config.Root, config.VirtualHosts, config.Authorize = t.TempDir(), true, admitNobody
	at := func(name string) string { return filepath.Join(config.Root, name) }
	if err := errors.Join(os.MkdirAll(at("main/docs/inbox"), 0o755), os.Mkdir(at("main/inbox"), 0o755)); err != nil {
		t.Fatal(err)
	}
	set := mustNew(t, config)
	if err := errors.Join(os.Symlink("main", at("www")), os.Symlink("main/docs", at("docs"))); err != nil {
		t.Fatal(err)
	}
	return func(host string) *View {
		v := &View{Site: set.fallback}
		root, _ := v.Site.MountFor(nil)
		if err := v.findHome(root, []byte(host)); err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestAHostInsideAnotherMeetsTheRulesOfBothNames(t *testing.T) {
	viewOf := linkedHosts(t, Config{Settings: Settings{Listing: true}, Rules: []Rule{
		{Prefix: "/docs/staff", Read: []string{"ada"}},
		{Prefix: "/docs", Hide: []string{"*.tmp"}},
		{Match: "/docs/*.iso", Admits: func(netip.Addr) bool { return false }},
		{Prefix: "/docs/unlisted", Listing: new(false)},
	}})
	for host, folder := range map[string]string{"main": "docs", "www": "docs", "docs": ""} {
		v := viewOf(host)
		target := func(name string) *Target { return v.Target([]byte(joinName(folder, name))) }
		for name, want := range map[string]error{"staff/a": ErrProtected, "a.tmp": errHidden, "a.iso": ErrNotAdmitted, "a": nil} {
			if err := v.Check(Read, target(name)); !errors.Is(err, want) {
				t.Errorf("%s on %s gives %v, want %v", name, host, err, want)
			}
		}
		if err := v.as("ada").Check(Read, target("staff/a")); err != nil {
			t.Errorf("the reader gets %v on %s", err, host)
		}
		if v.Offers(target("unlisted")).Listing || !v.Offers(target("other")).Listing {
			t.Errorf("%s lists the wrong folders", host)
		}
	}
}

func TestAHostWritesOnlyWhatCountsAsUploaded(t *testing.T) {
	for _, c := range []struct {
		prefix, host string
		want         error
	}{{"/inbox", "main", nil}, {"/inbox", "www", nil}, {"/inbox", "docs", ErrReadOnly}, {"/", "docs", nil}} {
		v := linkedHosts(t, Config{Upload: []string{c.prefix}})(c.host).as("ada")
		target := v.Target([]byte("inbox/page.html"))
		for _, verb := range []Verb{Add, Change} {
			if err := v.Check(verb, target); !errors.Is(err, c.want) || (err == nil) != v.Site.IsUploaded(target) {
				t.Errorf("%+v: verb %d gives %v, and IsUploaded %v", c, verb, err, v.Site.IsUploaded(target))
			}
		}
	}
}
