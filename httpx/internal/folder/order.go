package folder

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Compare puts folders first, and then goes by name: in any letter case, and with
// numbers by their value, so that v1.9 comes before v1.10. No two names are equal.
func Compare(a, b *Entry) int {
	switch {
	case a.Dir && !b.Dir:
		return -1
	case b.Dir && !a.Dir:
		return +1
	}
	if order := natural(a.Name, b.Name); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

func natural(a, b string) int {
	for a != "" && b != "" {
		if isDigit(a[0]) && isDigit(b[0]) {
			var x, y string
			x, a = cutNumber(a)
			y, b = cutNumber(b)
			if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
				return order
			}
			continue
		}
		x, n := utf8.DecodeRuneInString(a)
		y, m := utf8.DecodeRuneInString(b)
		if x != y {
			if order := cmp.Compare(unicode.ToLower(x), unicode.ToLower(y)); order != 0 {
				return order
			}
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}

func isDigit(c byte) bool { return c-'0' < 10 }

// cutNumber returns it without leading zeros. As text it can be of any length.
func cutNumber(text string) (number, rest string) {
	start := 0
	for start < len(text) && text[start] == '0' {
		start++
	}
	end := start
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}
