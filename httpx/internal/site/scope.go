package site

import "bytes"

// A scope is the folder that a grant is limited to. It is not changed once it is made.
type scope struct {
	folder string // Its name in URLs.

	// The rest is set by view.ResolveScope. Until then the scope holds no place on disk.
	resolved bool
	realName string   // The name that folder leads to. It differs only by way of a symbolic link.
	places   []string // The folder and the mounts beneath it, in the form of zone.path.
}

// ResolveScope finds where the folder of the view's grant is on disk now. It blocks.
func (v *View) ResolveScope() {
	folder := v.scope.folder
	s := &scope{folder: folder, realName: folder, resolved: true}
	v.scope = s
	if len(v.Site.mounts) == 0 {
		return
	}
	owner, rest := v.Site.MountFor([]byte(folder))
	for _, m := range v.Site.mounts {
		if _, beneath := CutFolder([]byte(m.prefix), folder); beneath && !m.ByHost {
			s.places = append(s.places, placeIn(m, m.OnDisk))
		}
	}
	// A host's own folder is not known yet if the request is for a mount beside it.
	if owner.Only != "" || owner.Unavailable() || owner.ByHost && len(v.home) == 0 {
		return
	}
	asked := v.locate(nil, owner, rest)
	s.places = append(s.places, placeIn(owner, asked))
	dir, actual, err := owner.Root.Open(string(asked))
	if err != nil {
		return // The request for it meets the same error.
	}
	dir.Close()
	s.places = append(s.places, placeIn(owner, []byte(actual)))

	realRest, inside := []byte(actual), !bytes.HasPrefix([]byte(actual), []byte("/"))
	if owner.ByHost {
		realRest, inside = CutFolder(realRest, v.realHome)
	}
	if inside {
		s.realName = string(AppendChild([]byte(owner.prefix), realRest))
	}
}

// placeIn returns a name beneath m's root, or an absolute path, in the form of zone.path.
func placeIn(m *Mount, path []byte) string {
	if absolute, outside := bytes.CutPrefix(path, []byte("/")); outside {
		return string(absolute)
	}
	return string(AppendChild([]byte(m.path), path))
}
