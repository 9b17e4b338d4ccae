package site

import "net/netip"

// restrictions are the places that not everybody may have on one site.
type restrictions struct{ withheld, ruled, internal, protected placeIndex }

func (r *restrictions) empty() bool {
	return r.withheld.empty() && r.ruled.empty() && r.internal.empty() && r.protected.empty()
}

// check returns what a view gets for a place, leaving aside its grant.
func (r *restrictions) check(path []byte, v *View) error {
	switch client := v.Client; {
	case !v.Internal && r.isInternal(path):
		return errInternal
	case r.withheld.restricts(path, client) || r.ruled.restricts(path, client):
		return ErrNotAdmitted
	case !v.Internal && r.protected.restricts(path, client):
		return ErrProtected
	}
	return nil
}

// restrict gives a site and its mounts their restrictions. Address rules hold for no other site.
func (s *Site) restrict(withheld, internal, protected placeIndex) {
	mapper := newPlaceMapper(accessRule)
	for _, m := range s.mounts {
		mapper.addMount(&s.shared, m)
		mapper.addMount(&s.own, m)
	}
	if s.targets != nil {
		s.followRuleLinks(mapper)
	}
	ruled := mapper.index()
	s.restrictions = restrictions{withheld, ruled, internal, protected}
	s.unrestricted = s.restrictions.empty()
	for _, m := range s.mounts {
		root := []byte(m.place)
		m.restrictions = restrictions{withheld.beneath(root), ruled.beneath(root), internal.beneath(root), protected.beneath(root)}
	}
	s.hasProtected = s.reachesProtected() || s.reachesRights()

	const limiting = accessRule | limitRule | internalRule
	namesLimited := s.shared.holds(limiting) || s.own.holds(limiting) || s.aliases.holds(limitRule)
	s.allPublic = s.unrestricted && !namesLimited && !s.hasProtected && !s.hasRights && !s.HasUploads()
	s.setsValues = s.shared.holds(valueRule) || s.own.holds(valueRule)
}

// mapWithheld returns an index that has a rule against every client at each of the paths.
func (s *Set) mapWithheld(paths []string) placeIndex {
	never := func(netip.Addr) bool { return false }
	rule := &prefixIndex{here: accessRule, value: prefix{name: []byte("withheld"), admits: []func(netip.Addr) bool{never}}}
	mapper := newPlaceMapper(accessRule)
	annexed := false
	for _, path := range paths {
		place := realPlace(path)
		mapper.add(mapping{place, rule, prefixOnly}).always = true
		annexed = annexed || holdsAnnexed(place)
	}
	if !annexed {
		s.allowAnnexLinks()
	}
	mapper.addPublishedPlaces()
	return mapper.index()
}
