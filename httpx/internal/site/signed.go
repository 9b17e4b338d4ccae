package site

import (
	"bytes"
	"fmt"

	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/signing"
)

var errUploadOnly = fmt.Errorf("%w: the link only creates one file", ErrNotAdmitted)

func (g *Grant) hasUploadLink() bool { return g.Terms.Link != nil && g.Terms.Link.Upload }

// checkUploadLink takes the place of the rules that name users, for a link that creates one path.
func (v *View) checkUploadLink(verb Verb, t *Target) error {
	if verb != Add || string(t.Name) != v.scope.folder {
		return errUploadOnly
	}
	return nil
}

// settleAlsoLink keeps a user's link only if it is for a whole folder. One for a single URL has limits
// of its own, such as no zip, so the request counts either as the user's or as the link's.
func (v *View) settleAlsoLink(urlPath string) {
	link := v.Terms.AlsoLink
	if link == nil || link.Folder != "" && v.Site.hasRights {
		return
	}
	v.Terms.AlsoLink = nil
	if v.checkRights(Read, &Target{Name: []byte(nameOf(urlPath))}) != nil {
		v.User, v.Terms = signing.User, authz.Terms{Link: link}
	}
}

// isLinked reports whether a target is the very path that the request's signed link is for.
// The link then passes every rule that names readers, wherever that path leads.
func (v *View) isLinked(verb Verb, t *Target) bool {
	if v.scope == nil || !v.scope.oneURL {
		return false
	}
	original, isCopy := originalOf(t.Name)
	return verb == run || verb == Read && (string(t.Name) == v.scope.folder || isCopy && string(original) == v.scope.folder)
}

// A linkFolder is the folder of a signed link, as the start of one name of something in it.
// The zero value is for what no link covers.
type linkFolder struct {
	name   []byte
	covers bool
}

// passes reports whether a rule covers the link's whole folder. One that begins further down still
// holds, so that a link to /home does not open each home.
func (f linkFolder) passes(r *rule) bool { return f.covers && r.coversName(f.name) }

// linkFolderOf returns the link's folder in a target's own name. A link to a folder gives no route.
func (v *View) linkFolderOf(verb Verb, t *Target) linkFolder {
	if v.scope == nil || verb != Read || v.Site.isRoute(t.Name) {
		return linkFolder{}
	}
	if _, beneath := CutFolder(t.Name, v.scope.folder); !beneath {
		return linkFolder{}
	}
	return linkFolder{t.Name[:len(v.scope.folder)], true}
}

// linkFolderAt returns the link's folder in the name that an alias gives to a place.
func (v *View) linkFolderAt(verb Verb, place []byte, a *alias, name []byte) linkFolder {
	if v.scope == nil || verb != Read {
		return linkFolder{}
	}
	for n, rest := &v.scope.places, place; n != nil; n, rest = n.next(rest, diskPlace) {
		if n.here == 0 {
			continue
		}
		folder, ok := bytes.CutSuffix(name, publishedName(rest))
		folder = bytes.TrimSuffix(folder, []byte("/"))
		if ok && len(folder) >= len(a.name) {
			return linkFolder{folder, true}
		}
	}
	return linkFolder{}
}
