package site

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxLinks is the kernel's limit for one path.
const maxLinks = 40

// kubernetesData matches the folders in which a ConfigMap, a Secret or a projected volume has its
// files. A link may lead into them, though they cannot be asked for by name.
var kubernetesData = regexp.MustCompile(`^\.\.(data|\d{4}(_\d\d){5}\.\d+)$`)

// publishedName returns a real name without those folders. Unlike the real name, it stays the same when the volume is updated.
func publishedName(realName []byte) (name []byte) {
	for segment := range bytes.SplitSeq(realName, []byte("/")) {
		if !kubernetesData.Match(segment) {
			name = AppendChild(name, segment)
		}
	}
	return name
}

// addPublishedPlaces also maps each place inside such a volume under its published name.
func (p *placeMapper) addPublishedPlaces() {
	for _, m := range p.mappings {
		if published := string(publishedName([]byte(m.place))); published != m.place {
			p.addAlias(mapping{published, m.prefix, m.extent}, p.origins[m])
		}
	}
}

func isAnnexed(path string) bool { return strings.Contains("/"+path, "/.git/annex/objects/") }

// holdsAnnexed reports whether a place is an annexed file, or a folder in a repository's .git that may have some.
func holdsAnnexed(place string) bool {
	return isAnnexed(place+"/") || isAnnexed(place+"/objects/") || isAnnexed(place+"/annex/objects/")
}

// allowAnnexLinks makes an annexed file count as the link to it. New does not call it if
// an annexed file is withheld, since the links that lead to that one are not known.
func (s *Set) allowAnnexLinks() {
	for _, root := range s.roots {
		root.NameAnnexedByLink()
	}
}

// linkChain returns the places of a link and of the links that it leads through.
// A request knows an annexed file by one of them.
func linkChain(path string) (places []string) {
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		folder := "/" + realPlace(filepath.Dir(path))
		places = append(places, nameOf(folder+"/"+filepath.Base(path)))
		if !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return places
}
