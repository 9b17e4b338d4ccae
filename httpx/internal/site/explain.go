package site

import (
	"slices"

	"github.com/ringserve/ringserve/internal/authz"
)

// Explain returns the site, the file and the rules that a request for a name has met. t is
// what was last opened for it, and has no mount if nothing was. It needs Config.Explains.
func (v *View) Explain(name []byte, t *Target) authz.Explanation {
	e := authz.Explanation{Site: v.Site.index(), Path: "/" + string(name)}
	var listed []*rule
	v.eachCovering(name, t, func(name []byte, r *rule) {
		if !slices.Contains(listed, r) {
			listed = append(listed, r)
			e.Rules = append(e.Rules, authz.CoveringRule{
				Site: r.site, Index: r.index, Path: "/" + string(name),
				OtherAgent: !v.isAgentOf(r), Refuses: r.admits != nil && !r.admits(v.Client),
				RefusesRead: !v.admits(r, Read, r.ownerOf(name)), RefusesWrite: !v.admits(r, Add, r.ownerOf(name)),
			})
		}
	})
	if t.Mount != nil {
		e.File = "/" + string(t.Mount.appendPlace(nil, t.Path))
		if t.linked {
			e.LeadsTo = t.Place()
		}
	}
	return e
}

// eachCovering visits the rules that cover a name, and then those that cover the other names of its target.
func (v *View) eachCovering(name []byte, t *Target, visit func(name []byte, r *rule)) {
	s := v.Site
	list := func(name []byte, found []*rule) {
		slices.SortFunc(found, comparePrecedence)
		for _, r := range found {
			visit(name, r)
		}
	}
	listOwn := func(name []byte) {
		list(name, appendCovering(appendCovering(nil, &s.shared, anyRule, name), &s.own, anyRule, name))
	}
	listOwn(name)
	if original, ok := originalOf(name); ok {
		list(original, slices.DeleteFunc(v.appendApplying(nil, anyRule, original), func(r *rule) bool { return !r.holdsOnAllSites() }))
	}
	if t.Mount == nil {
		return
	}
	place := t.Mount.appendPlace(nil, t.realPath())
	listOwn(t.Name)
	s.aliases.eachName(place, &t.aliasBuffer, func(a *alias, name []byte) {
		list(name, slices.DeleteFunc(appendCovering(nil, a.rules, anyRule, name), func(r *rule) bool {
			return !a.origin.leadsTo(name, s) && (!r.holdsOnAllSites() || !a.origin.leadsTo(name, nil))
		}))
	})
}

// holdsOnAllSites reports whether a rule also covers a file's names on other sites, and its precompressed copies.
func (r *rule) holdsOnAllSites() bool { return r.limits || r.rights != rights{} }
