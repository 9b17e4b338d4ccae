package site

import (
	"bytes"
	"regexp"
)

// Some tools keep files in a folder with a dot name, and publish them by links. A link
// may lead into these folders, though they cannot be asked for by name.
var (
	// kubernetesData is where a ConfigMap, a Secret or a projected volume has its files.
	kubernetesData = regexp.MustCompile(`^\.\.(data|\d{4}(_\d\d){5}\.\d+)$`)

	annexObjects = []byte("/.git/annex/objects/")
)

// publishedName returns a link's target without the names of those folders. What remains must be
// a name that is served. A link to a folder of annexed objects stays hidden: it would list them all.
func publishedName(target []byte, folder bool) (name []byte) {
	if !folder {
		target = bytes.Replace(append([]byte("/"), target...), annexObjects, []byte("/"), 1)
	}
	for segment := range bytes.SplitSeq(target, []byte("/")) {
		if !kubernetesData.Match(segment) {
			name = AppendChild(name, segment)
		}
	}
	return name
}
