package httpx

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// Access is decided here, for files and listings alike, on the name asked for and
// on the place that it really leads to.

var (
	errOutOfReach  = fmt.Errorf("%w: it leads to something that is not served by its own name", conn.ErrSymlink)
	errNotAdmitted = errors.New("a rule does not admit this client")
)

// A view is a site as one client may see it.
type view struct {
	site   *site
	client netip.Addr
	home   []byte // With virtual hosts, the real name of the host's folder.
}

// detached returns a copy that another goroutine can keep.
func (v *view) detached() *view { return &view{v.site, v.client, bytes.Clone(v.home)} }

// shows reports whether a name may be asked for by anyone.
func (s *settings) shows(name []byte) bool { return s.hidden || !resolve.Hidden(name) }

// checkName applies the rules.
func (v *view) checkName(name []byte) error {
	if !v.site.rules.admit(name, v.client) {
		return errNotAdmitted
	}
	return nil
}

// locate appends to dst[:0] where a name in a mount is beneath the mount's root.
func (v *view) locate(dst []byte, m *mount, name []byte) []byte {
	if dst = dst[:0]; m.byHost {
		dst = append(dst, v.home...)
	}
	return appendChild(dst, name)
}

// checkReach lets a name lead only to something that could be asked for by its
// own name. Both names are beneath m's root.
func (v *view) checkReach(m *mount, asked, actual []byte, folder bool) error {
	if bytes.Equal(asked, actual) {
		return nil
	}
	if m.byHost {
		var inside bool
		if actual, inside = cutFolder(actual, v.home); !inside {
			if v.site.symlinks == conn.SymlinksFollow {
				return nil // As for any link that leaves a root.
			}
			return errOutOfReach
		}
	}
	name := appendChild([]byte(m.prefix), actual)
	if owner, _ := v.site.mountFor(name); owner != m || !v.site.shows(name) || v.site.routeFor(name, folder) != nil {
		return errOutOfReach
	}
	return v.checkName(name)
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

// open is the loop's one way from a name in the request's mount to a file.
func (x *exchange) open(name []byte) (*conn.File, error) {
	m, v, d := x.finding.mount, &x.view, x.driver
	if len(v.site.rules) > 0 { // An index file or a twin has a name of its own.
		d.path = appendChild(append(d.path[:0], m.prefix...), name)
		if err := v.checkName(d.path); err != nil {
			return nil, err
		}
	}
	d.path = v.locate(d.path, m, name)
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

// open is the one way from a name to a file off the loop.
func (v *view) open(name []byte) (*os.File, fs.FileInfo, error) {
	if err := v.checkName(name); err != nil {
		return nil, nil, err
	}
	m, rest := v.site.mountFor(name)
	path := v.locate(nil, m, rest)
	file, actual, err := m.root.Open(string(path))
	if err != nil {
		return nil, nil, v.checkFailure(m, path, err)
	}
	info, err := file.Stat()
	if err == nil {
		err = v.checkReach(m, path, []byte(actual), info.IsDir())
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
