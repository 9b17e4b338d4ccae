package folder

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/httpx/internal/letters"
)

// Compare is the order of a listing. It puts folders first, and then goes by name: in any
// letter case, without accents, and with numbers by their value, so that v1.9 comes before
// v1.10. No two names are equal.
func Compare(a, b *Entry) int {
	if a.Dir == b.Dir {
		restA, restB := cutCommonStart(a.Name, b.Name)
		if order := natural(nameReader{rest: restA, plain: true}, nameReader{rest: restB, plain: true}); order != 0 {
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
	if order := natural(nameReader{rest: restA}, nameReader{rest: restB}); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

// cutCommonStart drops what two names share, which in a large folder is most of them. It
// cuts only where that splits neither a character nor a number.
func cutCommonStart(a, b string) (restA, restB string) {
	const afterAccents = 0xce // Bytes from this one up begin characters that are not combining accents.
	start := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] < utf8.RuneSelf && !isDigit(a[i]) || a[i] >= afterAccents {
			start = i
		}
	}
	return a[start:], b[start:]
}

func natural(a, b nameReader) int {
	for {
		a.skipAccents()
		b.skipAccents()
		if a.atNumber() && b.atNumber() {
			var x, y string
			x, a.rest = cutNumber(a.rest)
			y, b.rest = cutNumber(b.rest)
			if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
				return order
			}
			continue
		}
		if x, y := a.next(), b.next(); x != y || x == endOfName {
			return cmp.Compare(x, y)
		}
	}
}

// endOfName comes before every character.
const endOfName = -1

// A nameReader yields a name's characters in lower case.
type nameReader struct {
	rest    string
	pending rune // The second letter of a plain form, or zero.
	plain   bool // Accents are removed.
}

func (n *nameReader) skipAccents() {
	for n.plain && n.rest != "" && n.rest[0] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(n.rest)
		if !letters.IsAccent(r) {
			return
		}
		n.rest = n.rest[size:]
	}
}

func (n *nameReader) atNumber() bool { return n.pending == 0 && n.rest != "" && isDigit(n.rest[0]) }

func (n *nameReader) next() rune {
	r := n.pending
	switch {
	case r != 0:
		n.pending = 0
	case n.rest == "":
		return endOfName
	default:
		var size int
		r, size = utf8.DecodeRuneInString(n.rest)
		n.rest = n.rest[size:]
		if n.plain && r >= utf8.RuneSelf {
			r, n.pending = letters.Plain(r)
		}
	}
	return unicode.ToLower(r)
}

func isDigit(c byte) bool { return c-'0' < 10 }

// cutNumber splits the leading number off text, and drops its leading zeros. The number stays text, so
// it can be of any length.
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
