// Package glob matches file names and paths against patterns. Matching allocates nothing, and
// takes time in proportion to the name's length times the pattern's at worst.
package glob

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLength is the most bytes that a pattern may have.
const MaxLength = 1024

var listSeparator = regexp.MustCompile(`,[ *.]|\|[^\]]`)

// A Name is a pattern for one segment of a path.
type Name []term

// A term is a star, a literal text, or else one character.
type term struct {
	star    bool
	literal string
	ranges  [][2]rune // The character is in one of these, or if negated is set, in none.
	negated bool
}

// ParseName parses a pattern with *, ?, [a-z], [!a-z] and backslash escapes.
func ParseName(pattern string) (name Name, err error) {
	if err := checkText(pattern); err != nil {
		return nil, err
	}
	if strings.Contains(pattern, "/") {
		return nil, errors.New("it has a slash, but stands for one name")
	}
	for rest := pattern; rest != ""; {
		c := rest[0]
		rest = rest[1:]
		switch c {
		case '*':
			if strings.HasPrefix(rest, "*") {
				return nil, errors.New("** stands only for whole folders, as in /**/*.iso")
			}
			name = append(name, term{star: true})
		case '?':
			name = append(name, term{negated: true})
		case '[':
			var class term
			class, rest, err = parseClass(rest)
			if err != nil {
				return nil, err
			}
			name = append(name, class)
		case '{', '}':
			return nil, errors.New(`braces are not supported; give each choice its own pattern, or write \{ for a brace`)
		case '\\':
			if rest == "" || !strings.Contains(`*?[]{}\ %`, rest[:1]) {
				return nil, errors.New(`a backslash may only precede a blank or one of *?[]{}%\; this is no regular expression, and folders are separated by /`)
			}
			name, rest = name.appendLiteral(rest[0]), rest[1:]
		default:
			name = name.appendLiteral(c)
		}
	}
	return name, nil
}

// checkText refuses what is likely to be a slip, after which a pattern would silently match nothing.
func checkText(pattern string) error {
	switch {
	case pattern == "" || pattern == "." || pattern == "..":
		return errors.New(`no name is empty, "." or ".."`)
	case len(pattern) > MaxLength:
		return fmt.Errorf("it is over %d bytes", MaxLength)
	case strings.ContainsFunc(pattern, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return errors.New("it has an invisible character")
	case listSeparator.MatchString(pattern):
		return errors.New("it looks like a list; give each pattern separately, or write [,] or [|] for that character")
	case strings.TrimSpace(pattern) != pattern && !strings.HasSuffix(pattern, `\ `):
		return errors.New("a name in it has a blank at one end; if that is meant, put a backslash before the blank")
	}
	return nil
}

func (n Name) appendLiteral(c byte) Name {
	if len(n) == 0 || n[len(n)-1].literal == "" {
		n = append(n, term{})
	}
	n[len(n)-1].literal += string([]byte{c})
	return n
}

// parseClass parses what follows an opening bracket.
func parseClass(text string) (class term, rest string, err error) {
	list, rest, closed := strings.Cut(text, "]")
	if strings.HasPrefix(list, "!") || strings.HasPrefix(list, "^") {
		class.negated, list = true, list[1:]
	}
	if !closed || list == "" || strings.ContainsAny(list, `[\`) {
		return class, "", errors.New(`[ must begin a list such as [a-z0-9]; write \[ for a bracket`)
	}
	for members := []rune(list); len(members) > 0; members = members[1:] {
		low := members[0]
		if len(members) > 2 && members[1] == '-' {
			members = members[2:]
		}
		if members[0] < low {
			return class, "", fmt.Errorf("the range %c-%c is backwards", low, members[0])
		}
		class.ranges = append(class.ranges, [2]rune{low, members[0]})
	}
	return class, rest, nil
}

// Matches reports whether the pattern matches the whole of a name.
func (n Name) Matches(name []byte) bool {
	var (
		retry     Name // What follows the last star. Only that star ever needs to take more.
		retryName []byte
	)
	for len(n) > 0 || len(name) > 0 {
		if len(n) > 0 && n[0].star {
			n = n[1:]
			if len(n) == 0 {
				return true
			}
			if len(n) == 1 && n[0].literal != "" {
				return n[0].consume(name[max(len(name)-len(n[0].literal), 0):]) > 0
			}
			retry, retryName = n, name
			continue
		}
		if len(n) > 0 {
			if length := n[0].consume(name); length > 0 {
				n, name = n[1:], name[length:]
				continue
			}
		}
		if len(retryName) == 0 {
			return false
		}
		_, length := utf8.DecodeRune(retryName)
		retryName = retryName[length:]
		n, name = retry, retryName
	}
	return true
}

// consume returns how many bytes at the start of name the term matches, or zero.
func (t *term) consume(name []byte) int {
	if length := len(t.literal); length > 0 {
		if len(name) >= length && string(name[:length]) == t.literal {
			return length
		}
		return 0
	}
	c, length := utf8.DecodeRune(name)
	listed := false
	for _, r := range t.ranges {
		listed = listed || r[0] <= c && c <= r[1]
	}
	if listed == t.negated {
		return 0
	}
	return length
}

// literal returns the one name that the pattern matches, or "" if it has a wildcard.
func (n Name) literal() string {
	if len(n) != 1 {
		return ""
	}
	return n[0].literal
}

// Ending returns a name from its last dot on, or all of it if it has none.
func Ending(name []byte) []byte { return name[max(bytes.LastIndexByte(name, '.'), 0):] }

// Ending returns the [Ending] that all the names which match have, or "" if they can differ.
// Patterns that are filed by it need not all be tried.
func (n Name) Ending() string {
	if len(n) == 0 || len(n) > 1 && !strings.Contains(n[len(n)-1].literal, ".") {
		return ""
	}
	return string(Ending([]byte(n[len(n)-1].literal)))
}
