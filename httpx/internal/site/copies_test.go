package site

import (
	"errors"
	"net/netip"
	"testing"
)

func TestAPrefixForAFileCoversItsPrecompressedCopies(t *testing.T) {
	root := t.TempDir()
	set := mustNew(t, Config{
		Root: root, Mounts: map[string]string{"/again": root}, Authorize: admitNobody, Protect: []string{"/a.txt", "/folder"},
		Rules: []Rule{{Prefix: "/b.txt", Admits: func(netip.Addr) bool { return false }}, {Prefix: "/c.txt", Internal: true}},
	})
	v := &View{Site: set.fallback}
	for name, want := range map[string]error{
		"a.txt": ErrProtected, "again/a.txt": ErrProtected, "b.txt": ErrNotAdmitted, "c.txt": errInternal, "d.txt": nil, "folder": nil,
	} {
		for _, suffix := range []string{".gz", ".br", ".zst"} {
			if err := v.Check(Read, v.Target([]byte(name+suffix))); !errors.Is(err, want) {
				t.Errorf("%s gives %v, want %v", name+suffix, err, want)
			}
		}
	}
}
