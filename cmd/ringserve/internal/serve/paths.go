package serve

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
)

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// canonical returns the real path, or only the absolute one if the path cannot be resolved.
func canonical(path string) string {
	if actual, err := places.RealPath(path); err == nil {
		return actual
	}
	return absolute(path)
}

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// eventualPath returns the real path that a file has, or will have once it is made. Unlike canonical,
// it follows the links on the way to a missing file.
func eventualPath(path string) string {
	path, missing := absolute(path), ""
	for links := 0; links < maxLinks; {
		if actual, err := places.RealPath(path); err == nil || path == filepath.Dir(path) {
			return filepath.Join(cmp.Or(actual, path), missing)
		}
		switch target, err := os.Readlink(path); {
		case err != nil:
			path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
		case filepath.IsAbs(target):
			path, links = filepath.Clean(target), links+1
		default:
			path, links = filepath.Join(canonical(filepath.Dir(path)), target), links+1
		}
	}
	return filepath.Join(path, missing)
}

// encloses reports whether inner is outer, or lies beneath it.
func encloses(outer, inner string) bool {
	return strings.HasPrefix(canonical(inner)+"/", strings.TrimSuffix(canonical(outer), "/")+"/")
}
