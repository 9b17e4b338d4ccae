package site

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/files"
)

// Access is decided here, for files, listings, archives and digests alike, on the name
// asked for and on the place that it really leads to.

var (
	errOutOfReach  = fmt.Errorf("%w: it leads to something that is not served by its own name", files.ErrSymlink)
	ErrNotAdmitted = errors.New("this client may not have it")
	ErrProtected   = errors.New("it is for those whom Authorize admits")
)

// A View is a site as one client may see it.
type View struct {
	Site   *Site
	Client netip.Addr
	Grant

	// With virtual hosts: the name by which the host's folder is opened, and its real
	// one. They differ if it is outside the root.
	home, realHome []byte
}

// Detached returns a copy that another goroutine can keep.
func (v View) Detached() *View {
	v.home, v.realHome = bytes.Clone(v.home), bytes.Clone(v.realHome)
	return &v
}

// Shows reports whether a name may be asked for by anyone.
func (s *Set) Shows(name []byte) bool { return s.hidden || !resolve.Hidden(name) }

// checkName applies the rules and Protect to a name in a URL.
func (v *View) checkName(name []byte) error {
	if !v.Site.rules.admit(name, v.Client) {
		return ErrNotAdmitted
	}
	if len(v.Site.protected) > 0 && !v.CoversName(name) && v.Site.protects(name) {
		return ErrProtected
	}
	return nil
}

// checkPlace applies the zones to a name beneath m's root, or to an absolute path.
func (v *View) checkPlace(m *Mount, path []byte) (err error) {
	if len(v.Site.zones) == 0 {
		return nil
	}
	var space [256]byte
	full, outside := bytes.CutPrefix(path, []byte("/"))
	if !outside {
		full = AppendChild(append(space[:0], m.path...), path)
	}
	var published []byte
	if bytes.Contains(full, []byte("/..")) {
		published = publishedName(bytes.Clone(full)) // The copy keeps space on the stack.
	}
	for i := range v.Site.zones {
		switch z := &v.Site.zones[i]; {
		case !z.covers(full) && (published == nil || !z.covers(published)):
		case z.withheld, z.admits != nil && !z.admits(v.Client):
			return ErrNotAdmitted
		case z.protected && !v.allowsPlace(full) && !v.holdsChallenge(m, path):
			err = ErrProtected
		}
	}
	return err
}

func (v *View) holdsChallenge(m *Mount, path []byte) bool {
	if m.ByHost {
		path, _ = CutFolder(path, v.home)
	}
	return isChallenge(AppendChild([]byte(m.prefix), path))
}

// locate appends to dst[:0] where a name in a mount is beneath the mount's root.
func (v *View) locate(dst []byte, m *Mount, name []byte) []byte {
	if dst = dst[:0]; m.ByHost {
		dst = append(dst, v.home...)
	}
	return AppendChild(dst, name)
}

// checkAsked comes before an open, so that a refusal does not tell what exists.
func (v *View) checkAsked(name []byte, m *Mount, path []byte) error {
	if err := v.checkName(name); err != nil {
		return err
	}
	return v.checkPlace(m, path)
}

// checkReach lets a name lead only to something that could be asked for by its own
// name. Asked is beneath m's root, and actual is its real name.
func (v *View) checkReach(m *Mount, asked, actual []byte, folder bool) error {
	if bytes.Equal(asked, actual) {
		return nil
	}
	rest, inside := actual, !bytes.HasPrefix(actual, []byte("/"))
	if m.ByHost {
		rest, inside = CutFolder(actual, v.realHome)
	}
	if !inside && v.Site.symlinks == files.SymlinksFollow {
		return v.checkPlace(m, actual)
	}
	name := AppendChild([]byte(m.prefix), rest)
	if owner, _ := v.Site.MountFor(name); !inside || owner != m || v.Site.RouteFor(name, folder) != nil {
		return errOutOfReach
	}
	if resolve.Hidden(name) {
		published := publishedName(name)
		if !v.Site.Shows(published) {
			return errOutOfReach
		}
		if err := v.checkName(published); err != nil {
			return err
		}
	}
	return v.checkAsked(name, m, actual)
}
