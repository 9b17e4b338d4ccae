package httpx

import (
	"bytes"
	"fmt"
	"io/fs"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// Access is decided here, for files and listings alike, on the name asked for and
// on the place that it really leads to.

var errOutOfReach = fmt.Errorf("%w: it leads to something that is not served by its own name", conn.ErrSymlink)

// shows reports whether a name may be asked for.
func (s *site) shows(name []byte) bool { return s.hidden || !resolve.Hidden(name) }

// checkReach lets a name lead only to something that could be asked for by its
// own name. Both names are relative to m.
func (s *site) checkReach(m *mount, asked, actual []byte, folder bool) error {
	if bytes.Equal(asked, actual) {
		return nil
	}
	name := appendChild([]byte(m.prefix), actual)
	if owner, _ := s.mountFor(name); owner != m || !s.shows(name) || s.routeFor(name, folder) != nil {
		return errOutOfReach
	}
	return nil
}

// checkFailure keeps a link from telling what does not exist in a place out of reach.
func (s *site) checkFailure(m *mount, asked []byte, err error) error {
	if beyond, ok := err.(*fs.PathError); ok { //nolint:errorlint // Never wrapped, and on the hot path.
		if refusal := s.checkReach(m, asked, []byte(beyond.Path), false); refusal != nil {
			return refusal
		}
	}
	return err
}
