package site

import (
	"maps"
	"slices"

	"github.com/ringserve/ringserve/internal/authz"
)

// ExplainWriting returns who may write a name from the view's address, or nil if no upload prefix holds it.
// It asks Check about a stranger, about a user whom no rule names, and about each whom a rule does name.
func (v *View) ExplainWriting(name []byte) *authz.Writing {
	folder, _ := v.Site.UploadFor(name)
	if folder == nil {
		return nil
	}
	asker := v.Detached()
	named := map[string]bool{}
	asker.eachCovering(name, asker.Target(name), func(name []byte, r *rule) {
		for _, list := range r.rights.lists(Change) {
			if list != nil {
				maps.Copy(named, list.names)
			}
		}
		if owner := r.ownerOf(name); len(owner) > 0 {
			named[string(owner)] = true
		}
	})
	users := slices.Sorted(maps.Keys(named))
	return &authz.Writing{Prefix: "/" + folder.prefix, Add: asker.writers(Add, name, users), Change: asker.writers(Change, name, users)}
}

// writers returns who may do verb to a name. It replaces the view's Grant.
func (v *View) writers(verb Verb, name []byte, named []string) (w authz.Writers) {
	check := func(grant Grant) error {
		v.Grant = grant
		return v.Check(verb, v.Target(name))
	}
	w.Refusal = check(Grant{})
	w.Strangers = w.Refusal == nil
	if w.Strangers || !v.Site.HasUsers() {
		return w
	}
	w.Refusal = check(Grant{Authorized: true})
	w.AllUsers = w.Refusal == nil
	for _, user := range named {
		if !w.AllUsers && check(Grant{Authorized: true, User: user}) == nil {
			w.Users = append(w.Users, user)
		}
	}
	return w
}
