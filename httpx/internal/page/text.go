package page

import (
	"fmt"
	"strings"
	"unicode"
)

// text returns a name as a page shows it. Bytes that are not UTF-8 become U+FFFD. A character
// that would reorder or break the line is written as its code point, so that no name can
// disguise its extension.
func text(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if !strings.ContainsFunc(name, changesLayout) {
		return name
	}
	var shown strings.Builder
	for _, r := range name {
		if changesLayout(r) {
			fmt.Fprintf(&shown, "[%U]", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func changesLayout(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
