package letters

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns the form in which a search compares texts: in upper case, without marks, and with ligatures
// and other compatibility characters written out. The function fold in page/listing.js does the same for the filter.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToUpper(text)
	}
	unmarked := strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	return strings.ToUpper(RemoveAccents(unmarked))
}
