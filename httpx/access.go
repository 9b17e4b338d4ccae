package httpx

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// Access is decided here, for files, listings, archives and digests alike, on the name
// asked for and on the place that it really leads to.

var (
	errOutOfReach  = fmt.Errorf("%w: it leads to something that is not served by its own name", conn.ErrSymlink)
	errNotAdmitted = errors.New("this client may not have it")
	errProtected   = errors.New("it is for those whom Authorize admits")
)

// A view is a site as one client may see it.
type view struct {
	site   *site
	client netip.Addr
	grant

	// With virtual hosts: the name by which the host's folder is opened, and its real
	// one. They differ if it is outside the root.
	home, realHome []byte
}

// detached returns a copy that another goroutine can keep.
func (v view) detached() *view {
	v.home, v.realHome = bytes.Clone(v.home), bytes.Clone(v.realHome)
	return &v
}

// shows reports whether a name may be asked for by anyone.
func (s *settings) shows(name []byte) bool { return s.hidden || !resolve.Hidden(name) }

// checkName applies the rules and Protect to a name in a URL.
func (v *view) checkName(name []byte) error {
	if !v.site.rules.admit(name, v.client) {
		return errNotAdmitted
	}
	if len(v.site.protected) > 0 && !v.allowsName(name) && v.site.protects(name) {
		return errProtected
	}
	return nil
}

// checkPlace applies the zones to a name beneath m's root, or to an absolute path.
func (v *view) checkPlace(m *mount, path []byte) (err error) {
	if len(v.site.zones) == 0 {
		return nil
	}
	var space [256]byte
	full, outside := bytes.CutPrefix(path, []byte("/"))
	if !outside {
		full = appendChild(append(space[:0], m.path...), path)
	}
	for i := range v.site.zones {
		switch z := &v.site.zones[i]; {
		case !z.covers(full):
		case z.withheld, z.admits != nil && !z.admits(v.client):
			return errNotAdmitted
		case z.protected && !v.allowsPlace(full) && !v.holdsChallenge(m, path):
			err = errProtected
		}
	}
	return err
}

func (v *view) holdsChallenge(m *mount, path []byte) bool {
	if m.byHost {
		path, _ = cutFolder(path, v.home)
	}
	return isChallenge(appendChild([]byte(m.prefix), path))
}

// locate appends to dst[:0] where a name in a mount is beneath the mount's root.
func (v *view) locate(dst []byte, m *mount, name []byte) []byte {
	if dst = dst[:0]; m.byHost {
		dst = append(dst, v.home...)
	}
	return appendChild(dst, name)
}

// checkAsked comes before an open, so that a refusal does not tell what exists.
func (v *view) checkAsked(name []byte, m *mount, path []byte) error {
	if err := v.checkName(name); err != nil {
		return err
	}
	return v.checkPlace(m, path)
}

// checkReach lets a name lead only to something that could be asked for by its own
// name. Asked is beneath m's root, and actual is its real name.
func (v *view) checkReach(m *mount, asked, actual []byte, folder bool) error {
	if bytes.Equal(asked, actual) {
		return nil
	}
	rest, inside := actual, !bytes.HasPrefix(actual, []byte("/"))
	if m.byHost {
		rest, inside = cutFolder(actual, v.realHome)
	}
	if !inside && v.site.symlinks == conn.SymlinksFollow {
		return v.checkPlace(m, actual)
	}
	name := appendChild([]byte(m.prefix), rest)
	if owner, _ := v.site.mountFor(name); !inside || owner != m || v.site.routeFor(name, folder) != nil {
		return errOutOfReach
	}
	if resolve.Hidden(name) {
		published := publishedName(name, folder)
		if !v.site.shows(published) {
			return errOutOfReach
		}
		if err := v.checkName(published); err != nil {
			return err
		}
	}
	return v.checkAsked(name, m, actual)
}

// checkFailure keeps a link from telling what does not exist in a place out of reach.
func (v *view) checkFailure(m *mount, asked []byte, err error) error {
	if beyond, ok := err.(*fs.PathError); ok { //nolint:errorlint // Never wrapped, and on the hot path.
		if refusal := v.checkReach(m, asked, []byte(beyond.Path), false); refusal != nil {
			return refusal
		}
	}
	return err
}

// open is the loop's one way from a name in the request's mount to a file. It leaves
// the name beneath the root in the driver's path.
func (x *exchange) open(name []byte) (*conn.File, error) {
	m, v, d := x.finding.mount, &x.view, x.driver
	d.path = v.locate(d.path, m, name)
	if len(v.site.rules)+len(v.site.zones) > 0 { // An index file, a twin or a member has a name of its own.
		var space [256]byte
		if err := v.checkAsked(appendChild(append(space[:0], m.prefix...), name), m, d.path); err != nil {
			return nil, err
		}
	}
	file, err := x.conn.Open(m.root, d.path)
	if err != nil {
		return nil, v.checkFailure(m, d.path, err)
	}
	if err := v.checkReach(m, d.path, file.RealName(), file.IsDir()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
