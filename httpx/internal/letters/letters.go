// Package letters removes the accents from letters, for sorting names and for writing them in ASCII.
package letters

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// undecomposed has the letters whose plain form Unicode's decompositions do not give. Of
// Cyrillic letters only ё is sorted as an accented one, so the others stay as they are.
var undecomposed = map[rune][2]rune{
	'Æ': {'A', 'E'}, 'æ': {'a', 'e'}, 'Œ': {'O', 'E'}, 'œ': {'o', 'e'},
	'ẞ': {'S', 'S'}, 'ß': {'s', 's'}, 'Þ': {'T', 'H'}, 'þ': {'t', 'h'},
	'Ð': {'D'}, 'ð': {'d'}, 'Đ': {'D'}, 'đ': {'d'}, 'Ħ': {'H'}, 'ħ': {'h'}, 'ı': {'i'}, 'Ł': {'L'}, 'ł': {'l'},
	'Ø': {'O'}, 'ø': {'o'}, 'Ŧ': {'T'}, 'ŧ': {'t'}, 'Ё': {'Е'}, 'ё': {'е'},
}

// IsAccent reports whether r is in the block of combining diacritical marks.
func IsAccent(r rune) bool { return r >= '\u0300' && r <= '\u036f' }

// Plain returns a Latin or Greek letter without its accents, and any other character as it is.
// second is zero unless the plain form has two letters, as that of ß has.
func Plain(r rune) (first, second rune) {
	if r < utf8.RuneSelf {
		return r, 0
	}
	parts := norm.NFD.PropertiesString(string(r)).Decomposition()
	if len(parts) > 0 && unicode.In(r, unicode.Latin, unicode.Greek) {
		r, _ = utf8.DecodeRune(parts)
	}
	if plain, found := undecomposed[r]; found {
		return plain[0], plain[1]
	}
	return r, 0
}

// RemoveAccents turns "Łódź" into "Lodz", whether it is composed or not.
func RemoveAccents(text string) string {
	var plain []rune
	for _, r := range text {
		switch first, second := Plain(r); {
		case IsAccent(r):
		case second == 0:
			plain = append(plain, first)
		default:
			plain = append(plain, first, second)
		}
	}
	return string(plain)
}
