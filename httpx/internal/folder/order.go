package folder

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/httpx/internal/letters"
)

// nameMax is the longest name on most file systems. A longer one costs an allocation.
const nameMax = 255

// Compare is the order of a listing. It puts folders first, and then goes by name: in any
// letter case, without accents, and with numbers by their value, so that v1.9 comes before
// v1.10. No two names are equal.
func Compare(a, b *Entry) int {
	if a.Dir == b.Dir {
		restA, restB := cutCommonStart(a.Name, b.Name)
		var x, y [nameMax]byte
		if order := natural(letters.AppendPlain(x[:0], restA), letters.AppendPlain(y[:0], restB)); order != 0 {
			return order
		}
	}
	return CompareMembers(a, b)
}

// CompareMembers is the order of an archive: that of Compare, but with accented letters by
// their code points. It must never change, or a download could not be resumed after an upgrade.
func CompareMembers(a, b *Entry) int {
	switch {
	case a.Dir && !b.Dir:
		return -1
	case b.Dir && !a.Dir:
		return +1
	}
	restA, restB := cutCommonStart(a.Name, b.Name)
	var x, y [nameMax]byte
	if order := natural(append(x[:0], restA...), append(y[:0], restB...)); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// cutCommonStart drops what two names share, which in a large folder is most of them. It
// cuts only where that splits neither a character nor a number.
func cutCommonStart(a, b string) (restA, restB string) {
	const afterAccents = 0xce // From this byte on, each begins a character that AppendPlain does not drop.
	start := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] < utf8.RuneSelf && !isDigit(a[i]) || a[i] >= afterAccents {
			start = i
		}
	}
	return a[start:], b[start:]
}

func natural(a, b []byte) int {
	for len(a) > 0 && len(b) > 0 {
		if isDigit(a[0]) && isDigit(b[0]) {
			var x, y []byte
			x, a = cutNumber(a)
			y, b = cutNumber(b)
			if order := cmp.Or(cmp.Compare(len(x), len(y)), bytes.Compare(x, y)); order != 0 {
				return order
			}
			continue
		}
		x, n := utf8.DecodeRune(a)
		y, m := utf8.DecodeRune(b)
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
func cutNumber(text []byte) (number, rest []byte) {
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
