package httpx

import "bytes"

// A scope is the folder that a grant is limited to. It is not changed once it is made.
type scope struct {
	folder string // Its name in URLs.

	// The rest is set by view.resolveScope. Until then the scope holds no place on disk.
	resolved bool
	realName string   // The name that folder leads to. It differs only by way of a symbolic link.
	places   []string // The folder and the mounts beneath it, in the form of zone.path.
}

// resolveScope finds where the folder of the view's grant is on disk now. It blocks.
func (v *view) resolveScope() {
	folder := v.scope.folder
	s := &scope{folder: folder, realName: folder, resolved: true}
	v.scope = s
	if len(v.site.mounts) == 0 {
		return
	}
	owner, rest := v.site.mountFor([]byte(folder))
	for _, m := range v.site.mounts {
		if _, beneath := cutFolder([]byte(m.prefix), folder); beneath && !m.byHost {
			s.places = append(s.places, placeIn(m, m.onDisk))
		}
	}
	// A host's own folder is not known yet if the request is for a mount beside it.
	if owner.only != "" || owner.unavailable() || owner.byHost && len(v.home) == 0 {
		return
	}
	asked := v.locate(nil, owner, rest)
	s.places = append(s.places, placeIn(owner, asked))
	dir, actual, err := owner.root.Open(string(asked))
	if err != nil {
		return // The request for it meets the same error.
	}
	dir.Close()
	s.places = append(s.places, placeIn(owner, []byte(actual)))

	realRest, inside := []byte(actual), !bytes.HasPrefix([]byte(actual), []byte("/"))
	if owner.byHost {
		realRest, inside = cutFolder(realRest, v.realHome)
	}
	if inside {
		s.realName = string(appendChild([]byte(owner.prefix), realRest))
	}
}

// placeIn returns a name beneath m's root, or an absolute path, in the form of zone.path.
func placeIn(m *mount, path []byte) string {
	if absolute, outside := bytes.CutPrefix(path, []byte("/")); outside {
		return string(absolute)
	}
	return string(appendChild([]byte(m.path), path))
}
