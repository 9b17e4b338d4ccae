package site

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/files"
)

var (
	// ErrNotAdmitted means that a rule refuses the client, or that the place is withheld.
	ErrNotAdmitted = errors.New("this client may not have it")

	// ErrProtected means that the view's grant does not cover the target.
	ErrProtected = errors.New("it is for those whom Authorize admits")

	errUnservedTarget = fmt.Errorf("%w: it leads to something that is not served by its own name", files.ErrSymlink)
)

// A Verb is what a client wants to do with a target.
type Verb uint8

const (
	// Read covers downloading, listing, archiving and hashing.
	Read Verb = iota

	// Add covers making a name that does not exist yet.
	Add

	// Change covers replacing, renaming and removing what exists.
	Change

	// run is for a CGI program. Its target has a name and an absolute real path, and Check blocks.
	run
)

// Check decides whether the view's client may do verb to t. Call it before opening t.Path,
// so that a refusal does not tell what exists, and again if SetReal asks for that.
// It returns nil, ErrNotAdmitted, ErrProtected, an error that wraps files.ErrSymlink, or one
// that IsMissing accepts.
func (v *View) Check(verb Verb, t *Target) error {
	if v.Site.allPublic && verb == Read && !t.linked && !v.Internal && v.Terms.Link == nil {
		return nil
	}
	if err := v.checkRestrictions(verb, t); err != nil || !v.Site.hasRights && v.Terms.Link == nil {
		return err
	}
	return v.checkRights(verb, t)
}

// checkRestrictions is the part of Check that is the same for all users.
func (v *View) checkRestrictions(verb Verb, t *Target) error {
	if v.Site.HasUploads() && t.isStaged() {
		return errStaged
	}
	if err := v.checkInternal(t.Name); err != nil {
		return err
	}
	if err := v.checkName(t.Name); err != nil {
		return err
	}
	switch {
	case verb == run:
		return v.checkProgram(bytes.TrimPrefix(t.real, []byte("/")))
	case verb != Read:
		return v.checkWrite(verb, t)
	case t.Mount == nil:
		return nil
	}
	if err := v.checkPlace(t, t.Path); err != nil || !t.linked {
		return err
	}
	return v.checkLink(t)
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

// checkName applies the rules and the protected prefixes to a name.
func (v *View) checkName(name []byte) error {
	s := v.Site
	if refusesName(&s.shared, name, v.Client) || refusesName(&s.own, name, v.Client) {
		return ErrNotAdmitted
	}
	if err := v.checkLimits(name); err != nil {
		return err
	}
	if s.HasProtected() && !v.Internal && !v.CoversName(name) && s.protects(name) {
		return ErrProtected
	}
	return nil
}

// checkPlace applies them to the place of a path, which is beneath the root of t's mount or absolute.
func (v *View) checkPlace(t *Target, path []byte) (err error) {
	if err := v.checkOtherNames(t, path); err != nil {
		return err
	}
	if v.Site.unrestricted {
		return nil
	}
	if absolute, outside := bytes.CutPrefix(path, []byte("/")); outside {
		err = v.Site.restrictions.check(absolute, v)
	} else {
		err = t.Mount.restrictions.check(path, v)
	}
	mayBeInVolume := t.Mount.inVolume || bytes.Contains(path, []byte(".."))
	if err == nil && !mayBeInVolume {
		return nil
	}
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], path)
	place := t.placeBuffer
	if (err == nil || errors.Is(err, ErrProtected)) && bytes.Contains(place, []byte("/..")) {
		err = cmp.Or(v.Site.restrictions.check(publishedName(place), v), err)
	}
	if errors.Is(err, ErrProtected) && (v.coversPlace(place) || v.isChallengeFile(t, path)) {
		return nil
	}
	return err
}

// isChallengeFile is isChallenge for a path beneath the root of t's mount.
func (v *View) isChallengeFile(t *Target, path []byte) bool {
	if t.Mount.ByHost {
		path, _ = CutFolder(path, v.home)
	}
	t.nameBuffer = AppendChild(append(t.nameBuffer[:0], t.Mount.prefix...), path)
	return isChallenge(t.nameBuffer)
}

// checkLink lets a link lead only to something that the client could ask for by its own name.
func (v *View) checkLink(t *Target) error {
	s, m := v.Site, t.Mount
	rest, inside := v.nameInMount(m, t.real)
	if !inside {
		if err := v.checkOutsideName(t); err != nil {
			return err
		}
	}
	if !inside && s.Symlinks == files.SymlinksFollow {
		return v.checkPlace(t, t.real)
	}
	if !inside && s.targets != nil {
		return v.checkLinkTarget(t)
	}
	t.nameBuffer = AppendChild(append(t.nameBuffer[:0], m.prefix...), rest)
	name := t.nameBuffer
	if owner, _ := s.MountFor(name); !inside || owner != m || !v.Internal && s.RouteFor(name, t.isDir) != nil {
		return errUnservedTarget
	}
	// The place counts too, since an internal prefix may itself be a link.
	if err := v.checkInternal(name); err != nil && (!v.Internal || !m.restrictions.isInternal(t.real)) {
		return err
	}
	if resolve.Hidden(name) {
		published := publishedName(name)
		if !v.Shows(published) {
			return errUnservedTarget
		}
		if err := v.checkName(published); err != nil {
			return err
		}
	}
	if err := v.checkName(name); err != nil {
		return err
	}
	return v.checkPlace(t, t.real)
}

// nameInMount returns a real name relative to m, or to the host's folder in m, if it is inside that.
func (v *View) nameInMount(m *Mount, realName []byte) (name []byte, inside bool) {
	if m.ByHost {
		return CutFolder(realName, v.realHome)
	}
	return realName, !bytes.HasPrefix(realName, []byte("/"))
}
