package cli

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
)

// Prefixes is a repeatable flag of URL prefixes.
type Prefixes []string

var nextPrefix = regexp.MustCompile(`, */`)

// Decode splits a list wherever it was written, since "/a,/b" as one prefix would protect neither.
func (p *Prefixes) Decode(ctx *kong.DecodeContext) error {
	var texts Paths
	if err := texts.Decode(ctx); err != nil {
		return err
	}
	for _, text := range texts {
		for i, prefix := range nextPrefix.Split(text, -1) {
			if i > 0 {
				prefix = "/" + prefix
			}
			if err := CheckPrefix(prefix); err != nil {
				return err
			}
			*p = append(*p, prefix)
		}
	}
	return nil
}

// CheckPrefix checks the syntax of a URL prefix. It does not look at the disk.
func CheckPrefix(prefix string) error {
	if !strings.HasPrefix(prefix, "/") || strings.HasSuffix(prefix, "*") || slices.Contains(strings.Split(prefix, "/"), "..") {
		return fmt.Errorf("%q is not a prefix; write a path such as %s, which covers all beneath it", prefix, wellFormed(prefix))
	}
	if decoded, err := url.PathUnescape(prefix); err == nil && decoded != prefix {
		return fmt.Errorf("%q is percent-encoded; write the names as they are on disk, as in %q", prefix, decoded)
	}
	return nil
}

// wellFormed guesses the prefix that a URL, a pattern, or a relative or quoted path stands for.
func wellFormed(text string) string {
	text = strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r) || strings.ContainsRune(`"'^`, r)
	})
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		text = address.Path
	}
	text, _, _ = strings.Cut(strings.ReplaceAll(text, `\`, "/"), "*")
	return path.Clean("/" + text)
}
