package site

import (
	"errors"
	"net/http"
	"testing"
)

func viewWithRules(t *testing.T, rules ...Rule) *View {
	t.Helper()
	set, err := New(Config{Root: t.TempDir(), Rules: rules, Authorize: func(*http.Request) (string, http.Handler) { return "", nil }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return &View{Site: set.fallback}
}

func (v View) as(user string) *View {
	v.Grant = Grant{Authorized: true, User: user}
	return &v
}

func TestUsersShareAKeyOnlyWithoutRights(t *testing.T) {
	if v := viewWithRules(t); v.as("ada").Key() != v.as("lin").Key() {
		t.Error("the keys differ, though all users may have the same")
	}
	if v := viewWithRules(t, Rule{Prefix: "/a", Read: []string{"ada"}}); v.as("ada").Key() == v.as("lin").Key() {
		t.Error("two users with different rights have one key")
	}
}

func TestAnInternalRedirectNeedsNoReader(t *testing.T) {
	v := viewWithRules(t, Rule{Prefix: "/a", Read: []string{"ada"}, Internal: true})
	if err := v.as("ada").Check(Read, v.Target([]byte("a/file"))); !IsMissing(err) {
		t.Errorf("a reader gets %v for an internal name", err)
	}
	v.Internal = true
	if err := v.Check(Read, v.Target([]byte("a/file"))); err != nil {
		t.Errorf("the redirect gets %v", err)
	}
}

func TestAPrefixWithAnOwner(t *testing.T) {
	owner := []string{"{user}"}
	v := viewWithRules(t,
		Rule{Prefix: "/a [1]/{user}/*%", Read: owner},
		Rule{Prefix: "/{user}", Match: "*.key", Read: owner},
		Rule{Prefix: "/b/{user}/", Hide: []string{"*.tmp"}},
	).as("ada")
	for name, want := range map[string]error{
		"a [1]/ada/*%/x": nil, "a [1]/lin/*%/x": ErrNotListed, "a [1]/lin/other": nil, "a [1]/lin": nil, "a 1/lin/*%": nil,
		"ada/d/x.key": nil, "lin/d/x.key": ErrNotListed, "lin/x.key.gz": ErrNotListed, "lin/x": nil,
		"b/lin/x.tmp": errHidden, "b/lin/x": nil,
	} {
		target := v.Target([]byte(name))
		if err := v.Check(Read, target); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", name, err, want)
		}
		if n := testing.AllocsPerRun(2, func() { _ = v.Check(Read, target) }); n > 0 {
			t.Errorf("checking %s allocates %v times", name, n)
		}
	}
}
