// Package letters removes the accents from letters, for sorting names and for writing them in ASCII.
package letters

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// undecomposed has the letters whose plain form Unicode's decompositions do not give. Of
// Cyrillic letters only ё is sorted as an accented one, so the others stay as they are.
var undecomposed = map[rune]string{
	'Æ': "AE", 'æ': "ae", 'Œ': "OE", 'œ': "oe", 'ẞ': "SS", 'ß': "ss", 'Þ': "TH", 'þ': "th",
	'Ð': "D", 'ð': "d", 'Đ': "D", 'đ': "d", 'Ħ': "H", 'ħ': "h", 'ı': "i", 'Ł': "L", 'ł': "l",
	'Ø': "O", 'ø': "o", 'Ŧ': "T", 'ŧ': "t", 'Ё': "Е", 'ё': "е",
}

const (
	firstAccent, lastAccent = '\u0300', '\u036f' // The block of combining diacritical marks.
	lastAccented            = '\u212b'           // No later letter of Latin or Greek has a decomposition.
)

// AppendPlain appends text with its Latin and Greek letters in their plain form: "Łódź"
// becomes "Lodz", whether it is composed or not. All else is copied, invalid bytes too.
func AppendPlain(dst []byte, text string) []byte {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r < utf8.RuneSelf:
			dst = append(dst, byte(r))
		case r > lastAccented:
			dst = append(dst, text[:size]...)
		case r < firstAccent || r > lastAccent:
			dst = appendLetter(dst, r, text[:size])
		}
		text = text[size:]
	}
	return dst
}

func appendLetter(dst []byte, r rune, encoded string) []byte {
	parts := norm.NFD.PropertiesString(encoded).Decomposition()
	if len(parts) > 0 && unicode.In(r, unicode.Latin, unicode.Greek) {
		r, _ = utf8.DecodeRune(parts)
	}
	if plain, found := undecomposed[r]; found {
		return append(dst, plain...)
	}
	return utf8.AppendRune(dst, r)
}
