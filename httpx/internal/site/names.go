package site

import "path"

// nameOf returns a clean path without a slash at either end.
func nameOf(urlPath string) string { return path.Clean("/" + urlPath)[1:] }

// CutFolder returns name relative to folder, if it is that folder or beneath it.
func CutFolder[S string | []byte](name []byte, folder S) (rest []byte, ok bool) {
	switch n := len(folder); {
	case n == 0:
		return name, true
	case len(name) < n || string(name[:n]) != string(folder):
		return nil, false
	case len(name) == n:
		return nil, true
	default:
		return name[n+1:], name[n] == '/'
	}
}

// AppendChild extends the name of a folder to that of something in it.
func AppendChild[S string | []byte](name []byte, child S) []byte {
	if len(name) > 0 && len(child) > 0 {
		name = append(name, '/')
	}
	return append(name, child...)
}

func joinName(folder, child string) string { return string(AppendChild([]byte(folder), child)) }
