package site

import (
	"bytes"
	"slices"
)

// aliasKinds are the rules that need a whole name, and not only its prefix. So they are not mapped
// to places. A place is turned back into each of its names instead.
const aliasKinds = limitRule | rightsRule | valueRule | anyRule

// An aliasIndex holds, at a place on disk, the names that the place has in URLs.
type aliasIndex index[[]*alias]

// An alias is one name of a place, for one index of rules. Sites that serve one folder under one
// name share an alias for the shared rules.
type alias struct {
	name   string
	rules  *prefixIndex
	byHost bool // The name is that of each folder in the place.
	origin *origin
}

func (x *aliasIndex) tree() *index[[]*alias] { return (*index[[]*alias])(x) }

func (x *aliasIndex) holds(wanted kind) bool { return x.tree().holds(wanted) }

// mapAliases finds the names that mounts give to places.
func (s *Set) mapAliases(sites []*Site) {
	var all []*Mount
	for _, site := range sites {
		all = append(all, site.mounts...)
		s.addAliases(&site.own, site.mounts)
	}
	s.addAliases(&s.shared, all)
	for _, m := range all {
		m.aliased = s.aliases.hasOtherNames(m)
	}
}

func (s *Set) addAliases(rules *prefixIndex, mounts []*Mount) {
	if rules.holds(aliasKinds) {
		s.watchLinks(s.aliases.add(rules, mounts, s.resolveInRoots))
	}
}

// add records the names that mounts give, and those of links on the way to the folder of a limit or rights rule.
// It returns the mapper that has found the links. It blocks.
func (x *aliasIndex) add(rules *prefixIndex, mounts []*Mount, resolve func(link string) (places []string)) *placeMapper {
	type key struct {
		place, name string
		byHost      bool
	}
	origins, mapper := map[key]*origin{}, newPlaceMapper(limitRule|rightsRule)
	for _, m := range mounts {
		k := key{joinName(m.place, string(m.OnDisk)), joinName(m.prefix, m.Only), m.ByHost}
		if origins[k] == nil {
			origins[k] = &origin{always: m.site == nil}
			x.insert(k.place, &alias{k.name, rules, k.byHost, origins[k]})
		}
		origins[k].mounts = append(origins[k].mounts, m)
		mapper.addMount(rules, m)
	}
	mapper.resolve = resolve
	mapper.followLinks()
	for _, m := range mapper.mappings {
		if from := mapper.origins[m]; len(from.linked) > 0 {
			x.insert(m.place, &alias{string(m.prefix.value.name), rules, false, from})
		}
	}
	return mapper
}

// insert files an alias under its place's published name, which a Kubernetes volume keeps when it is updated.
func (x *aliasIndex) insert(place string, a *alias) {
	n := x.tree().add(string(publishedName([]byte(place))), (a.rules.here|a.rules.beneath)&aliasKinds)
	n.value = append(n.value, a)
}

// hasOtherNames reports whether anything in a mount may meet rules that its name in that mount does not.
func (x *aliasIndex) hasOtherNames(m *Mount) bool {
	n, rest := x.tree(), publishedName([]byte(m.place))
	for ; n != nil && len(rest) > 0; n, rest = n.next(rest, aliasKinds) {
		if len(n.value) > 0 {
			return true
		}
	}
	return n != nil && (n.beneath != 0 || slices.ContainsFunc(n.value, func(a *alias) bool {
		return a.name != m.prefix || a.byHost != m.ByHost || a.rules != &m.site.shared && a.rules != &m.site.own
	}))
}

// isAliased reports whether something that the view sees in a mount may have another name too.
func (v *View) isAliased(m *Mount) bool { return m.aliased || v.homeIsNested(m) }

// eachName calls visit with each name that a place may have. It builds them in buffer.
func (x *aliasIndex) eachName(place []byte, buffer *[]byte, visit func(a *alias, name []byte)) {
	if bytes.Contains(place, []byte("/..")) {
		place = publishedName(place)
	}
	for n := x.tree(); n != nil; n, place = n.next(place, aliasKinds) {
		for _, a := range n.value {
			rest := place
			if a.byHost {
				_, rest = cutSegment(rest)
			}
			*buffer = AppendChild(append((*buffer)[:0], a.name...), rest)
			visit(a, *buffer)
		}
	}
}

// leadsTo reports whether a name does lead to its alias's place, on one site or with nil on any.
// It does not if a longer mount takes it elsewhere.
func (o *origin) leadsTo(name []byte, on *Site) bool {
	for _, m := range o.mounts {
		if m.site != nil && (on == nil || on == m.site) {
			if owner, _ := m.site.MountFor(name); owner == m {
				return true
			}
		}
	}
	for _, from := range o.linked {
		if from.leadsTo(name, on) {
			return true
		}
	}
	return o.always
}

// eachOtherName calls visit with the other names that an opened target has on the view's site.
func (v *View) eachOtherName(t *Target, visit func(name []byte)) {
	if t.Mount == nil || !t.linked && !v.isAliased(t.Mount) {
		return
	}
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], t.realPath())
	v.Site.aliases.eachName(t.placeBuffer, &t.aliasBuffer, func(a *alias, name []byte) {
		if !bytes.Equal(name, t.Name) && a.origin.leadsTo(name, v.Site) {
			visit(name)
		}
	})
}
