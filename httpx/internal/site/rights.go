package site

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ringserve/ringserve/internal/authz"
)

// ErrNotListed is the ErrNotAdmitted of a rule that names users.
var ErrNotListed = fmt.Errorf("%w: a rule's read or write does not name this user", ErrNotAdmitted)

// rights are a rule's lists of users. A nil list is one that the rule does not have.
type rights struct{ read, write *userList }

// A userList is Rule.Read or Rule.Write.
type userList struct {
	names  map[string]bool
	owner  bool // It has authz.Owner.
	anyone bool // It has authz.Anyone.
}

func newRights(config Rule, sel *selector) (r rights, err error) {
	r.read, err = newUserList(config.Read, sel)
	if err != nil {
		return r, badKey("read", err)
	}
	r.write, err = newUserList(config.Write, sel)
	return r, badKey("write", err)
}

func newUserList(names []string, sel *selector) (*userList, error) {
	if names == nil {
		return nil, nil
	}
	list := &userList{names: map[string]bool{}}
	for _, name := range names {
		switch name {
		case authz.Owner:
			list.owner = true
		case authz.Anyone:
			list.anyone = true
		default:
			list.names[name] = true
		}
	}
	switch {
	case sel.agents != anyAgent:
		return nil, errors.New("a client chooses its own user agent, so a rule that names users takes no user-agent")
	case sel.exact:
		return nil, errors.New("a rule that names users covers all beneath its prefix, so it cannot be exact")
	case list.owner && !sel.hasOwner:
		return nil, errors.New(`{user} stands for a segment of the path, so the prefix needs it too, as in "/home/{user}"; "*" is any user`)
	}
	return list, nil
}

// addRights files a rule that names users.
func (s *Set) addRights(prefixes *prefixIndex, r *rule) {
	if r.rights == (rights{}) {
		return
	}
	if s.isRoute([]byte(r.fixedPrefix())) {
		prefixes = &s.shared // All sites share the routes, and a client chooses the host.
	}
	s.hasRights = true
	fileRule(prefixes, rightsRule, r)
	if r.hasOwner {
		p := addPrefix(prefixes, r.folder, rightsRule)
		p.inEachHome = append(p.inEachHome, r.inHome)
	} else if last := r.match.Literal(); last != "" {
		addPrefix(prefixes, joinName(r.folder, last), rightsRule) // It may be a link, which is then followed as a prefix is.
	}
}

// fixedPrefix returns the longest name that all the names which a selector covers are at or beneath.
func (sel *selector) fixedPrefix() string {
	return cmp.Or(sel.within, joinName(sel.folder, sel.match.Literal()))
}

// lists returns the lists that must admit a user for a verb. Either may be nil.
//
// A rule without write lets only its readers write. One with both lets its writers add files that they
// cannot read. Changing needs both, since a file that is moved can be read at its new name.
func (r rights) lists(verb Verb) [2]*userList {
	switch verb {
	case Add:
		return [2]*userList{cmp.Or(r.write, r.read)}
	case Change:
		return [2]*userList{r.write, r.read}
	}
	return [2]*userList{r.read}
}

// admits reports whether a rule lets the view's user do verb to what belongs to owner, which may be empty.
func (v *View) admits(r *rule, verb Verb, owner []byte) bool {
	isUser := v.Authorized && v.Terms.Link == nil
	for _, list := range r.rights.lists(verb) {
		switch {
		case list == nil:
		case list.anyone && list == r.rights.write: // Whether strangers may write is up to the upload prefix.
		case !isUser:
			return false
		case !list.anyone && !list.names[v.User] && (!list.owner || len(owner) == 0 || string(owner) != v.User):
			return false
		}
	}
	return true
}

// checkRights applies the rules that name users to every name of a target, on any site.
func (v *View) checkRights(verb Verb, t *Target) error {
	if v.hasUploadLink() {
		return v.checkUploadLink(verb, t)
	}
	if !v.Site.hasRights || v.Internal || v.Site.staysOpen(verb, t) || v.isLinked(verb, t) {
		return nil
	}
	switch {
	case v.admitsNames(verb, t):
		return nil
	case !v.Authorized || v.Unresolved():
		return ErrProtected
	}
	return ErrNotListed
}

// staysOpen reports whether a target is needed to sign in, or to renew a certificate.
func (s *Site) staysOpen(verb Verb, t *Target) bool {
	if verb != Read {
		return false
	}
	if s.isSignIn(t.Name) {
		return s.RouteFor(t.Name, false) != nil
	}
	return isChallenge(t.Name) && !t.linked && s.RouteFor(t.Name, false) == nil
}

func (v *View) admitsNames(verb Verb, t *Target) bool {
	s, linkFolder := v.Site, v.linkFolderOf(verb, t)
	switch {
	case !v.admitsName(&s.shared, verb, t.Name, linkFolder) || !v.admitsName(&s.own, verb, t.Name, linkFolder):
		return false
	case verb == run:
		return v.admitsAliases(s.programAliases(), verb, t, bytes.TrimPrefix(t.real, []byte("/")))
	case t.Mount == nil:
		return true
	case v.isAliased(t.Mount) && !v.admitsPlace(verb, t, t.Path):
		return false
	}
	return !t.linked || v.admitsPlace(verb, t, t.real) && v.admitsOutsideName(verb, t)
}

// admitsPlace is admitsAliases for a path that is beneath the root of t's mount or absolute.
func (v *View) admitsPlace(verb Verb, t *Target, path []byte) bool {
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], path)
	return v.admitsAliases(&v.Site.aliases, verb, t, t.placeBuffer)
}

func (v *View) admitsAliases(aliases *aliasIndex, verb Verb, t *Target, place []byte) bool {
	admitted := true
	aliases.eachName(place, &t.aliasBuffer, func(a *alias, name []byte) {
		if admitted && a.rules.holds(rightsRule) && a.origin.leadsTo(name, nil) {
			admitted = v.admitsName(a.rules, verb, name, v.linkFolderAt(verb, place, a, name))
		}
	})
	return admitted
}

// admitsOutsideName applies the patterns to a file that a link reaches outside its mount, as checkOutsideName does.
func (v *View) admitsOutsideName(verb Verb, t *Target) bool {
	if _, inside := v.nameInMount(t.Mount, t.real); inside || t.isDir {
		return true
	}
	name, s := t.nameBesideLink(), v.Site
	found := appendCovering(appendCovering(make([]*rule, 0, usualRules), &s.shared, rightsRule, name), &s.own, rightsRule, name)
	return !slices.ContainsFunc(found, func(r *rule) bool {
		return r.match != nil && !r.coversName(t.Name) && !v.admits(r, verb, r.ownerOf(t.Name))
	})
}

// admitsName applies one index's rules to a name. A signed link passes those that cover its folder.
func (v *View) admitsName(rules *prefixIndex, verb Verb, name []byte, link linkFolder) bool {
	if !rules.holds(rightsRule) {
		return true
	}
	refuses := func(r *rule) bool { return !v.admits(r, verb, r.ownerOf(name)) && !link.passes(r) }
	found := make([]*rule, 0, usualRules)
	if slices.ContainsFunc(appendCovering(found, rules, rightsRule, name), refuses) {
		return false
	}
	// A precompressed file has the same content as its original.
	original, isCopy := originalOf(name)
	return !isCopy || !slices.ContainsFunc(appendCovering(found, rules, rightsRule, original), refuses)
}

// coversName is covers for a name that need not be beneath the selector's folder.
func (sel *selector) coversName(name []byte) bool {
	relative, beneath := CutFolder(name, sel.folder)
	return beneath && sel.covers(name, relative)
}

// reachesRights reports whether the site has a rule that names users, or may serve a place that such a rule covers.
func (s *Site) reachesRights() bool {
	isAliased := func(m *Mount) bool { return m.aliased }
	return s.hasRights && (s.shared.holds(rightsRule) || s.own.holds(rightsRule) || s.linksLeave() || slices.ContainsFunc(s.mounts, isAliased))
}

// checkRightsConfig refuses rules that name users on a server that has none.
func (s *Set) checkRightsConfig() error {
	if s.hasRights && s.authorize == nil {
		return errors.New("httpx: a rule's Read and Write need Authorize")
	}
	return nil
}
