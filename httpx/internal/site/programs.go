package site

import "path/filepath"

// mayRun is the check that [authz.MayRun] makes.
func (v *View) mayRun(urlPath, file string) bool {
	resolved, err := filepath.EvalSymlinks(file)
	return err == nil && v.Check(run, &Target{Name: []byte(nameOf(urlPath)), real: []byte(resolved)}) == nil
}

// checkProgram applies the prefixes that name a program, whichever link or folder has led to it. It blocks.
//
// Programs are not among the places of files: their folders are withheld there. Their own places
// are mapped anew for each run, which costs little beside a process, so that a new link counts at once.
func (v *View) checkProgram(place []byte) error {
	restricted := func(wanted kind) bool {
		mapper := newPlaceMapper(wanted)
		for _, folder := range v.Site.programs {
			mapper.addMount(&v.Site.shared, folder)
			mapper.addMount(&v.Site.own, folder)
		}
		mapper.followLinks()
		places := mapper.index()
		return places.restricts(place, v.Client)
	}
	switch limit := v.checkAliases(v.Site.programAliases(), &Target{}, place); {
	case restricted(internalRule):
		return errInternal
	case limit != nil:
		return limit
	case restricted(accessRule):
		return ErrNotAdmitted
	case !v.coversPlace(place) && restricted(protectedPrefix):
		return ErrProtected
	}
	return nil
}

// programAliases finds the names that the programs have now. It blocks.
func (s *Site) programAliases() *aliasIndex {
	var aliases aliasIndex
	aliases.add(&s.shared, s.programs, nil)
	aliases.add(&s.own, s.programs, nil)
	return &aliases
}
