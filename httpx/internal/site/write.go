package site

import (
	"bytes"
	"fmt"
)

// ErrReadOnly is the error for writing where no upload prefix allows it.
var ErrReadOnly = fmt.Errorf("%w: nothing may be written there", ErrNotAdmitted)

// checkWrite is the part of Check that says where writing is possible, and that it needs a user.
// The target is from Locate. Writing follows no link, so its path is its place.
func (v *View) checkWrite(verb Verb, t *Target) error {
	s := v.Site
	folder, rest := s.UploadFor(t.Name)
	if folder == nil || len(rest) == 0 || t.Mount != folder.mount || s.isRoute(t.Name) || s.LeadsToMount(t.Name) || !v.Shows(t.Name) {
		return ErrReadOnly
	}
	if v.homeIsNested(t.Mount) && !s.IsUploaded(t) { // A file there would be served as the operator's own.
		return ErrReadOnly
	}
	if verb == Add && (bytes.HasPrefix(rest, []byte(".")) || bytes.Contains(rest, []byte("/."))) {
		return ErrReadOnly
	}
	if err := v.checkPlace(t, t.Path); err != nil {
		return err
	}
	if err := v.checkWriter(verb); err != nil || verb != Add {
		return err
	}
	if actions, _ := v.Actions(t.Name, nil); actions.Redirect != nil { // No GET could reach the new file.
		return ErrReadOnly
	}
	return nil
}

// checkWriter admits users, and with OpenUpload lets anyone add. A signed link is not a user, and adds only if it is for that.
func (v *View) checkWriter(verb Verb) error {
	switch {
	case verb == Add && (v.Site.openUpload || v.hasUploadLink()), v.Authorized && v.Terms.Link == nil:
		return nil
	case v.Authorized || v.Site.authorize == nil:
		return ErrNotAdmitted
	}
	return ErrProtected
}
