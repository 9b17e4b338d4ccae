package site

// A scope is the folder or the path of a signed link. It is not changed once it is made.
type scope struct {
	folder string // Its name in URLs.
	oneURL bool   // The link is for that one path, and not for all beneath it.
	limits bool   // The grant covers nothing else that is protected. Otherwise the scope only passes rules that name users.

	// The rest is set by View.ResolveScope. Until then the scope holds no place on disk.
	resolved bool
	realName string  // The name that folder leads to. It differs only by way of a symbolic link.
	places   pathSet // Where the folder is and where it leads, and the mounts beneath it.
	key      string  // The folder's own places. The rest follows from the site and the folder's name.
}

// ResolveScope finds where the folder of the view's grant is on disk now. It blocks.
func (v *View) ResolveScope() {
	folder := []byte(v.scope.folder)
	s := &scope{folder: v.scope.folder, oneURL: v.scope.oneURL, limits: v.scope.limits, realName: v.scope.folder, resolved: true}
	v.scope = s
	if !v.Site.HasMounts() {
		return
	}
	for n := range v.Site.own.find(folder, mountPoint).eachNode {
		if m := n.value.mount; m != nil && !m.ByHost {
			s.addPlace(m, m.OnDisk)
		}
	}
	t := v.Target(folder)
	m := t.Mount
	// A host's own folder is not known yet if the request is for a mount beside it.
	if m.Only != "" || m.Unavailable() || m.ByHost && len(v.home) == 0 {
		return
	}
	s.key = s.addPlace(m, t.Path)
	dir, realName, err := m.Root.Open(string(t.Path))
	if err != nil {
		return // The request for it meets the same error.
	}
	dir.Close()
	s.key += s.addPlace(m, []byte(realName))
	if rest, inside := v.nameInMount(m, []byte(realName)); inside {
		s.realName = joinName(m.prefix, string(rest))
	}
}

// addPlace adds the place of a path that is beneath m's root or absolute. It returns that as a part of a key.
func (s *scope) addPlace(m *Mount, path []byte) string {
	place := string(m.appendPlace(nil, path))
	s.places.add(place, diskPlace)
	return "\x00" + place
}
