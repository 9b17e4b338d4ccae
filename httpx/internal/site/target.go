package site

import (
	"bytes"
	"errors"
	"syscall"
)

// A Target is what Check decides on. One with only a Name is checked by that name alone.
// Locate adds the place on disk, and SetReal what an open found there.
type Target struct {
	Name  []byte // In URLs.
	Mount *Mount
	Path  []byte // What to open beneath the mount's root.

	real   []byte // Where Path leads, if linked is set.
	linked bool
	isDir  bool

	nameBuffer, placeBuffer, aliasBuffer []byte // For Check, so that it allocates nothing when a Target is reused.
}

// Locate makes t the target for a name relative to m. It reuses t's buffers, which name must not be part of.
func (v *View) Locate(t *Target, m *Mount, name []byte) {
	t.Name = AppendChild(append(t.Name[:0], m.prefix...), name)
	t.Mount, t.Path, t.linked = m, t.Path[:0], false
	if m.ByHost {
		t.Path = append(t.Path, v.home...)
	}
	t.Path = AppendChild(t.Path, name)
}

// Target returns the target for a name in any mount. It allocates.
func (v *View) Target(name []byte) *Target {
	var t Target
	m, rest := v.Site.MountFor(name)
	v.Locate(&t, m, rest)
	return &t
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

// realPath returns Path, or where SetReal has found that it leads. It is beneath the mount's root or absolute.
func (t *Target) realPath() []byte {
	if t.linked {
		return t.real
	}
	return t.Path
}

// Place returns the absolute path of a target on disk, beyond any link that SetReal has recorded.
func (t *Target) Place() string { return "/" + string(t.Mount.appendPlace(nil, t.realPath())) }

// IsMissing reports whether an open failed because nothing has that name, or could have.
func IsMissing(err error) bool {
	for _, errno := range [...]error{syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EILSEQ} {
		if errors.Is(err, errno) {
			return true
		}
	}
	return false
}
