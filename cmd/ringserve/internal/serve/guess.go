package serve

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

const (
	// maxComparisons bounds the search for near names over all prefixes, so that the cost
	// does not grow with the number of prefixes times the number of names.
	maxComparisons = 250_000

	// maxGuessed is the longest prefix that gets a guess. It is the kernel's PATH_MAX.
	maxGuessed = 4096
)

// A guess is what a prefix that matches nothing was probably meant to be.
type guess struct {
	meant   string // Empty if there is no guess.
	reason  string // It may be empty.
	certain bool   // The prefix cannot be meant for a folder that is yet to be made.
}

// A guesser makes the guesses for one configuration.
type guesser struct{ comparisonsLeft int }

func (g *guesser) guess(t *urlTree, prefix string) (found guess) {
	if len(prefix) > maxGuessed {
		return guess{}
	}
	names := segments(strings.ReplaceAll(prefix, `\`, "/"))
	methods := []func(*urlTree, []string) guess{guessSpelling, guessDiskPath, guessList, guessPattern, guessLeadingNames, g.guessMount, g.guessTypo}
	for _, method := range methods {
		found = method(t, names)
		if found.meant != "" && found.meant != path.Clean(prefix) {
			break
		}
		found = guess{}
	}
	found.certain = found.certain || isMalformed(prefix)
	return found
}

// isMalformed reports whether a prefix has a wildcard or a stray character, which nobody would put in a new folder's name.
func isMalformed(prefix string) bool {
	return strings.Contains(prefix, "*") || slices.ContainsFunc(segments(strings.ReplaceAll(prefix, `\`, "/")), hasStrayCharacter)
}

func urlPath(names []string) string { return "/" + strings.Join(names, "/") }

// respell replaces each name that does not exist by one with the same folded form, or else by what
// nearest returns for the folded name. It also reports whether the result exists.
func respell(t *urlTree, names []string, nearest func(folded string, among map[string]string) string) (meant []string, exists bool) {
	node := t.top
	for i, name := range names {
		if t.child(node, name) == nil {
			name = stripStray(name)
			if name == "" {
				continue
			}
			among, folded := node.foldedNames(), fold(name)
			// A folder that was not listed can only be searched by exact name.
			candidates := []string{name, among[folded], folded, among[nearest(folded, among)]}
			found := slices.IndexFunc(candidates, func(name string) bool { return name != "" && t.child(node, name) != nil })
			if found < 0 {
				return append(meant, stripAll(names[i:])...), node.isProgram
			}
			name = candidates[found]
		}
		meant, node = append(meant, name), node.children[name]
	}
	return meant, true
}

func exactOnly(string, map[string]string) string { return "" }

// guessSpelling finds a path that differs only in blanks, invisible characters, letter case,
// Unicode form or the direction of its slashes.
func guessSpelling(t *urlTree, names []string) guess {
	meant, exists := respell(t, names, exactOnly)
	if !exists {
		return guess{}
	}
	return guess{meant: urlPath(meant), certain: true}
}

func (g *guesser) guessTypo(t *urlTree, names []string) guess {
	meant, _ := respell(t, names, func(folded string, among map[string]string) string {
		if !g.spend(len(among)) {
			return ""
		}
		return cli.Nearest(folded, maps.Keys(among))
	})
	return guess{meant: urlPath(meant)}
}

// spend deducts comparisons from the budget, and reports whether enough were left.
func (g *guesser) spend(comparisons int) bool {
	if comparisons > g.comparisonsLeft {
		return false
	}
	g.comparisonsLeft -= comparisons
	return true
}

// guessDiskPath finds the URL of a path on disk.
func guessDiskPath(t *urlTree, names []string) guess {
	written := urlPath(stripAll(names))
	for _, full := range []string{written, canonical(written)} {
		for folder := full; folder != "/"; folder = path.Dir(folder) {
			if url, served := t.urlOf[folder]; served {
				meant, exists := respell(t, segments(url+full[len(folder):]), exactOnly)
				return guess{meant: urlPath(meant), reason: "a prefix is a path in URLs, not on disk", certain: exists}
			}
		}
	}
	return guess{}
}

var listSeparator = regexp.MustCompile(`[\s,;:|]+/|[,;]`)

// guessList finds the first of several prefixes that were written as one.
func guessList(t *urlTree, names []string) guess {
	parts := listSeparator.Split(urlPath(names), 2)
	if len(parts) < 2 || parts[0] == "/" || !t.serves(segments(parts[0])) {
		return guess{}
	}
	return guess{meant: parts[0], reason: "give each prefix by itself"}
}

// guessPattern finds what comes before a wildcard, an anchor, a query or a fragment.
func guessPattern(t *urlTree, names []string) guess {
	written := urlPath(names)
	end := strings.IndexAny(written, "*?[{$#")
	if end < 0 {
		return guess{}
	}
	meant, exists := respell(t, segments(written[:end]), exactOnly)
	if !exists {
		return guess{}
	}
	return guess{meant: urlPath(meant), reason: "a prefix is a plain path, with no pattern or query"}
}

// guessLeadingNames finds a path that was written after a host or the name of the root.
func guessLeadingNames(t *urlTree, names []string) guess {
	for i := 1; i < len(names); i++ {
		if t.serves(names[i:]) {
			return guess{meant: urlPath(names[i:])}
		}
	}
	return guess{}
}

// guessMount finds a path that was written without the prefix of its mount.
func (g *guesser) guessMount(t *urlTree, names []string) guess {
	if !g.spend(len(t.mounts)) {
		return guess{}
	}
	for _, mount := range t.mounts {
		if meant := append(segments(mount), names...); t.serves(meant) {
			return guess{meant: urlPath(meant)}
		}
	}
	return guess{}
}

// fold gives one form to names that differ only in letter case, Unicode form or stray characters.
func fold(name string) string {
	return strings.ToLower(strings.ToUpper(norm.NFKC.String(stripStray(name))))
}

// isInvisible reports whether r is a control or format character. It excludes the joiners and tags,
// which some scripts and emoji need.
func isInvisible(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Cf, r) && !unicode.In(r, unicode.Join_Control, unicode.Other_Grapheme_Extend)
}

// stripStray removes invisible characters, and the blanks at either end.
func stripStray(name string) string {
	if strings.ContainsFunc(name, isInvisible) {
		name = strings.Join(strings.FieldsFunc(name, isInvisible), "")
	}
	return strings.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Join_Control, r) })
}

func hasStrayCharacter(name string) bool { return stripStray(name) != name }

func stripAll(names []string) (stripped []string) {
	for _, name := range names {
		name = stripStray(name)
		if name != "" {
			stripped = append(stripped, name)
		}
	}
	return stripped
}
