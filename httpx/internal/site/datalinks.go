package site

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxLinks is the kernel's limit for one path.
const maxLinks = 40

// kubernetesData matches the folders in which a ConfigMap, a Secret or a projected volume has its
// files. A link may lead into them, though they cannot be asked for by name.
var kubernetesData = regexp.MustCompile(`^\.\.(data|\d{4}(_\d\d){5}\.\d+)$`)

// publishedName returns a real name without those folders. Unlike the real name, it stays the same when the volume is updated.
func publishedName(actual []byte) (name []byte) {
	for segment := range bytes.SplitSeq(actual, []byte("/")) {
		if !kubernetesData.Match(segment) {
			name = AppendChild(name, segment)
		}
	}
	return name
}

// withPublishedZones adds a zone under its published name for each that is inside such a volume.
func withPublishedZones(zones []zone) []zone {
	for _, z := range zones {
		if published := string(publishedName([]byte(z.path))); published != z.path {
			z.path = published
			zones = append(zones, z)
		}
	}
	return zones
}

func isAnnexed(path string) bool { return strings.Contains("/"+path, "/.git/annex/objects/") }

// allowAnnexLinks makes an annexed file count as the link to it. If one is withheld they all stay
// hidden, since the links that lead to that one are not known.
func (s *Set) allowAnnexLinks(withheld []zone) {
	if slices.ContainsFunc(withheld, func(z zone) bool { return isAnnexed(z.path) }) {
		return
	}
	for _, root := range s.opened {
		root.NameAnnexedByLink()
	}
}

// realPlaces returns the real path. For an annexed file it adds the links on the way, since a request knows the file by one of them.
func realPlaces(path string) []string {
	places := []string{realPath(path)}
	if !isAnnexed(places[0]) {
		return places
	}
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		folder := "/" + realPath(filepath.Dir(path))
		places = append(places, nameOf(folder+"/"+filepath.Base(path)))
		if !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return places
}
