package dav

import (
	"slices"
	"strings"
)

// maxConditions limits an If field, since each condition may cost a look-up.
const maxConditions = 128

// If is the field of section 10.4. It holds if it is empty, or if all conditions of any one list do.
type If []list

type list struct {
	url        string // It is empty for the request's own.
	conditions []condition
}

// A condition has a token or an entity tag.
type condition struct {
	not         bool
	token, etag string
}

// A State is what conditions are tested against. It is zero for a resource that does not exist.
type State struct {
	ETag  string
	Locks []Lock
}

var errIf = malformed("its If field must be lists such as (<token> [\"etag\"]), with at most %d conditions", maxConditions)

// ParseIf reads the field, which may be empty.
func ParseIf(field string) (lists If, err error) {
	url, count := "", 0
	for rest := strings.TrimSpace(field); rest != ""; rest = strings.TrimSpace(rest) {
		if tagged, after, ok := cutEnclosed(rest, "<", ">"); ok {
			url, rest = tagged, strings.TrimSpace(after)
		}
		l := list{url: url}
		l.conditions, rest = cutList(rest)
		count += len(l.conditions)
		if len(l.conditions) == 0 || count > maxConditions {
			return nil, errIf
		}
		lists = append(lists, l)
	}
	return lists, nil
}

// cutList returns no conditions unless text starts with a valid list.
func cutList(text string) (conditions []condition, rest string) {
	rest, ok := strings.CutPrefix(text, "(")
	for ok {
		rest = strings.TrimSpace(rest)
		if after, ends := strings.CutPrefix(rest, ")"); ends {
			return conditions, after
		}
		c := condition{not: len(rest) > 3 && strings.EqualFold(rest[:3], "not")}
		if c.not {
			rest = strings.TrimSpace(rest[3:])
		}
		if strings.HasPrefix(rest, "[") {
			c.etag, rest, ok = cutEnclosed(rest, "[", "]")
		} else {
			c.token, rest, ok = cutEnclosed(rest, "<", ">")
		}
		conditions = append(conditions, c)
	}
	return nil, ""
}

func cutEnclosed(text, opening, closing string) (inner, rest string, ok bool) {
	text, opens := strings.CutPrefix(text, opening)
	inner, rest, closes := strings.Cut(text, closing)
	return inner, rest, opens && closes && inner != ""
}

// Tokens yields each lock token, with the URL that its list is about.
func (field If) Tokens(yield func(url, token string) bool) {
	for _, l := range field {
		for _, c := range l.conditions {
			if c.token != "" && !yield(l.url, c.token) {
				return
			}
		}
	}
}

// Holds evaluates the field. stateOf gets an empty URL for the request's own.
func (field If) Holds(stateOf func(url string) State) bool {
	return len(field) == 0 || slices.ContainsFunc(field, func(l list) bool {
		state := stateOf(l.url)
		return !slices.ContainsFunc(l.conditions, func(c condition) bool { return c.matches(state) == c.not })
	})
}

func (c condition) matches(s State) bool {
	if c.token == "" {
		return c.etag == s.ETag
	}
	return slices.ContainsFunc(s.Locks, func(l Lock) bool { return l.Token == c.token })
}
