package site

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"syscall"
)

// A Verb is what a client wants to do with a target.
type Verb uint8

// Read covers downloading, listing, archiving, hashing and running.
const Read Verb = iota

// A Target is what Check decides on. One with only a Name is checked by that name alone.
// Locate adds the place on disk, and SetReal what an open found there.
type Target struct {
	Name  []byte // In URLs.
	Mount *Mount
	Path  []byte // What to open beneath the mount's root.

	real   []byte // Where Path leads, if linked is set.
	linked bool
	isDir  bool
}

// Locate makes t the target for a name relative to m. It reuses t's buffers, which name must not be part of.
func (v *View) Locate(t *Target, m *Mount, name []byte) {
	t.Name = AppendChild(append(t.Name[:0], m.prefix...), name)
	t.Mount, t.Path, t.linked = m, v.locate(t.Path, m, name), false
}

// SetReal records the real name that opening t.Path gave. It reports whether that differs
// from t.Path, in which case the caller must call Check again.
func (t *Target) SetReal(realName []byte, isDir bool) (linked bool) {
	t.linked, t.isDir = !bytes.Equal(t.Path, realName), isDir
	if t.linked {
		t.real = append(t.real[:0], realName...)
	}
	return t.linked
}

// Check decides whether the view's client may do verb to t. Call it before opening t.Path,
// so that a refusal does not tell what exists, and again if SetReal asks for that.
// It returns nil, ErrNotAdmitted, ErrProtected, or an error that wraps files.ErrSymlink.
func (v *View) Check(verb Verb, t *Target) error {
	if verb != Read {
		return ErrNotAdmitted
	}
	if t.Mount == nil {
		return v.checkName(t.Name)
	}
	err := v.checkAsked(t.Name, t.Mount, t.Path)
	if err != nil || !t.linked {
		return err
	}
	return v.checkReach(t.Mount, t.Path, t.real, t.isDir)
}

// CheckFailure returns the error to report when opening t.Path has failed with err.
// It keeps a link from telling what does not exist in a place that the client may not have.
func (v *View) CheckFailure(verb Verb, t *Target, err error) error {
	beyond, ok := err.(*fs.PathError) //nolint:errorlint // Never wrapped, and on the hot path.
	if !ok || !t.SetReal([]byte(beyond.Path), false) {
		return err
	}
	return cmp.Or(v.Check(verb, t), err)
}

// Target returns the target for a name in any mount. It allocates.
func (v *View) Target(name []byte) *Target {
	var t Target
	m, rest := v.Site.MountFor(name)
	v.Locate(&t, m, rest)
	return &t
}

// SetHome records what opening a virtual host's folder gave. It must come before Locate in a mount that is ByHost.
func (v *View) SetHome(host, realName []byte, isDir bool) error {
	v.realHome = append(v.realHome[:0], realName...)
	if bytes.HasPrefix(realName, []byte("/")) {
		realName = host
	}
	v.home = append(v.home[:0], realName...)
	if !isDir || len(v.home) == 0 {
		return syscall.ENOENT
	}
	return nil
}

// Reset makes v a stranger's view of a site. It keeps its buffers.
func (v *View) Reset(site *Site) {
	v.Site, v.Grant, v.home, v.realHome = site, Grant{}, v.home[:0], v.realHome[:0]
}

// A Key is equal for two views only if Check gives them the same answers.
type Key struct {
	site       *Site
	home       string
	client     netip.Addr // Only where a rule goes by it.
	authorized bool
	scope      string
}

// Key returns the view's key. It allocates.
func (v *View) Key() Key {
	key := Key{site: v.Site, home: string(v.realHome), authorized: v.Authorized, scope: v.scopeKey()}
	if slices.ContainsFunc(v.Site.rules, func(r rule) bool { return r.admits != nil }) {
		key.client = v.Client
	}
	return key
}

// IsMissing reports whether an open failed because nothing has that name, or could have.
func IsMissing(err error) bool {
	for _, errno := range [...]error{syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EILSEQ} {
		if errors.Is(err, errno) {
			return true
		}
	}
	return false
}
