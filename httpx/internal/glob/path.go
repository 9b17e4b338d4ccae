package glob

import (
	"bytes"
	"fmt"
	"strings"
)

// A Path is a pattern for a path without a slash at either end. A nil element is **, which
// stands for any number of segments. The empty Path covers every path.
type Path []Name

// ParsePath parses names and ** between slashes. A pattern of one name, without a first slash,
// matches at any depth.
func ParsePath(pattern string) (path Path, err error) {
	if len(pattern) > MaxLength {
		return nil, fmt.Errorf("it is over %d bytes", MaxLength)
	}
	if !strings.Contains(strings.TrimRight(pattern, "/"), "/") {
		path = Path{nil}
	}
	for _, segment := range strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' }) {
		var name Name
		if segment != "**" {
			name, err = ParseName(segment)
			if err != nil {
				return nil, err
			}
		}
		path = append(path, name)
	}
	return path, nil
}

// CutFolder splits off the folders at the pattern's start that have no wildcard. The last name stays in rest.
func (p Path) CutFolder() (folder string, rest Path) {
	var names []string
	for ; len(p) > 1 && p[0].literal() != ""; p = p[1:] {
		names = append(names, p[0].literal())
	}
	return strings.Join(names, "/"), p
}

// Literal returns the pattern's text if it is one name without a wildcard, or else "".
func (p Path) Literal() string {
	if len(p) != 1 {
		return ""
	}
	return p[0].literal()
}

// StartsAtAnyDepth reports whether the pattern begins with **.
func (p Path) StartsAtAnyDepth() bool { return len(p) > 0 && p[0] == nil }

// Covers reports whether the pattern matches a path, or one of the folders that it is in.
func (p Path) Covers(path []byte) bool {
	if len(p) == 2 && p[0] == nil && p[1] != nil {
		return p[1].MatchesAny(path)
	}
	var (
		retry     Path // What follows the last **. Only that one ever needs to take more.
		retryPath []byte
	)
	for len(p) > 0 {
		if p[0] == nil {
			p = p[1:]
			retry, retryPath = p, path
			continue
		}
		if len(path) == 0 {
			return false
		}
		segment, rest, _ := bytes.Cut(path, []byte("/"))
		switch {
		case p[0].Matches(segment):
			p, path = p[1:], rest
		case retry == nil:
			return false
		default:
			_, retryPath, _ = bytes.Cut(retryPath, []byte("/"))
			p, path = retry, retryPath
		}
	}
	return true
}

// MatchesAny reports whether the pattern matches any segment of a path. It tries the last one first.
func (n Name) MatchesAny(path []byte) bool {
	for len(path) > 0 {
		slash := bytes.LastIndexByte(path, '/')
		if n.Matches(path[slash+1:]) {
			return true
		}
		path = path[:max(slash, 0)]
	}
	return false
}

// Ending returns the [Ending] that some segment of every covered path has, or "".
func (p Path) Ending() string {
	for i := len(p) - 1; i >= 0; i-- {
		if ending := p[i].Ending(); ending != "" {
			return ending
		}
	}
	return ""
}
