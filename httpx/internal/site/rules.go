package site

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// ownFields describe the message or the file, so a second opinion would break clients.
var ownFields = []string{
	"Accept-Ranges", "Connection", "Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date",
	"Etag", "Keep-Alive", "Last-Modified", "Location", "Trailer", "Transfer-Encoding", "Upgrade",
}

// rules is a site's, longest prefix first.
type rules []rule

type field struct {
	name   string
	values []string
}

type rule struct {
	prefix string
	admits func(netip.Addr) bool
	fields []field // Its own, and those of shorter rules that it does not replace.
}

func newRules(described []Rule) (rules, error) {
	slices.SortStableFunc(described, func(a, b Rule) int { return len(nameOf(a.Prefix)) - len(nameOf(b.Prefix)) })
	var made rules
	fieldsAt := map[string][]field{}
	for _, d := range described {
		if !strings.HasPrefix(d.Prefix, "/") {
			return nil, fmt.Errorf("rule %q needs a prefix that starts with a slash", d.Prefix)
		}
		r := rule{prefix: nameOf(d.Prefix), admits: d.Admits}
		r.fields = slices.Clone(inheritedFields(fieldsAt, r.prefix))
		for _, name := range slices.Sorted(maps.Keys(d.Header)) {
			f, err := newField(http.CanonicalHeaderKey(name), d.Header[name])
			if err != nil {
				return nil, err
			}
			r.fields = append(slices.DeleteFunc(r.fields, func(old field) bool { return old.name == f.name }), f)
		}
		fieldsAt[r.prefix] = r.fields
		made = append(made, r)
	}
	slices.Reverse(made)
	return made, nil
}

// inheritedFields returns the fields of the longest prefix that covers name.
func inheritedFields(fieldsAt map[string][]field, name string) []field {
	for {
		if fields, found := fieldsAt[name]; found || name == "" {
			return fields
		}
		name = name[:max(strings.LastIndexByte(name, '/'), 0)]
	}
}

func newField(name string, values []string) (field, error) {
	if slices.Contains(ownFields, name) {
		return field{}, fmt.Errorf("the header %s is the server's own to set", name)
	}
	f := field{name: name}
	for _, value := range values {
		if !parse.ValidField(name, value) {
			return field{}, fmt.Errorf("the header %q has a character that HTTP does not allow there", name+": "+value)
		}
		if value != "" {
			f.values = append(f.values, value)
		}
	}
	return f, nil
}

func (rs rules) admit(name []byte, client netip.Addr) bool {
	for i := range rs {
		if r := &rs[i]; r.admits != nil {
			if _, covered := CutFolder(name, r.prefix); covered && !r.admits(client) {
				return false
			}
		}
	}
	return true
}

// Check returns what New would say of the rule.
func (r Rule) Check() error {
	_, err := newRules([]Rule{r})
	return err
}

// AppendFields appends the header fields that the rules give a name. Those of one name are adjacent.
func (s *Site) AppendFields(fields []message.Field, name []byte) []message.Field {
	for _, r := range s.rules {
		if _, covered := CutFolder(name, r.prefix); covered {
			for _, f := range r.fields {
				for _, value := range f.values {
					fields = append(fields, message.Field{Name: f.name, Value: value})
				}
			}
			break
		}
	}
	return fields
}
