package site

import (
	"fmt"
	"net/netip"
	"syscall"
)

// These wrap ENOENT, so that the answer is the same as for a missing file.
var (
	errInternal    = fmt.Errorf("a rule keeps it for X-Accel-Redirect: %w", syscall.ENOENT)
	errNotInternal = fmt.Errorf("no internal rule covers it: %w", syscall.ENOENT)
)

// IsInternal reports whether an internal rule covers a name, or the file that it is a precompressed copy of.
func (s *Site) IsInternal(name []byte) bool {
	if !s.shared.holds(internalRule) && !s.own.holds(internalRule) {
		return false
	}
	covers := func(name []byte) bool { return s.shared.covers(name, internalRule) || s.own.covers(name, internalRule) }
	original, isCopy := originalOf(name)
	return covers(name) || isCopy && covers(original)
}

// isInternal is IsInternal for a place.
func (r *restrictions) isInternal(path []byte) bool {
	if len(r.internal.trees) == 0 {
		return false
	}
	original, isCopy := originalOf(path)
	return r.internal.restricts(path, netip.Addr{}) || isCopy && r.internal.restricts(original, netip.Addr{})
}

// checkInternal keeps clients out of the internal names, and an internal view within them.
func (v *View) checkInternal(name []byte) error {
	switch internal := v.Site.IsInternal(name); {
	case internal == v.Internal:
		return nil
	case internal:
		return errInternal
	}
	return errNotInternal
}
