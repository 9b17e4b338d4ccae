package httpx

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// ownFields describe the message or the file, so a second opinion would break clients.
var ownFields = []string{
	"Accept-Ranges", "Connection", "Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date",
	"Etag", "Keep-Alive", "Last-Modified", "Location", "Trailer", "Transfer-Encoding", "Upgrade",
}

// rules is a site's, longest prefix first.
type rules []rule

type rule struct {
	prefix string
	admits func(netip.Addr) bool
	fields []field // Its own, and those of shorter rules that it does not replace.
}

type field struct {
	start   []byte // A line end, the name and a colon: how it shows in a head.
	lines   []byte
	caching bool // Left off errors, which a cache would otherwise keep.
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
			r.fields = append(slices.DeleteFunc(r.fields, func(old field) bool { return bytes.Equal(old.start, f.start) }), f)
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

// Check returns what Start would say of the rule.
func (r Rule) Check() error {
	_, err := newRules([]Rule{r})
	return err
}

func newField(name string, values []string) (field, error) {
	if slices.Contains(ownFields, name) {
		return field{}, fmt.Errorf("the header %s is the server's own to set", name)
	}
	f := field{start: []byte("\r\n" + name + ":"), caching: name == "Cache-Control" || name == "Expires"}
	for _, value := range values {
		if !parse.ValidField(name, value) {
			return field{}, fmt.Errorf("the header %q has a character that HTTP does not allow there", name+": "+value)
		}
		if value != "" {
			f.lines = fmt.Appendf(f.lines, "%s: %s\r\n", name, value)
		}
	}
	return f, nil
}

func (rs rules) admit(name []byte, client netip.Addr) bool {
	for i := range rs {
		if r := &rs[i]; r.admits != nil {
			if _, covered := cutFolder(name, r.prefix); covered && !r.admits(client) {
				return false
			}
		}
	}
	return true
}

func (rs rules) fieldsFor(name []byte) []field {
	for i := range rs {
		if _, covered := cutFolder(name, rs[i].prefix); covered {
			return rs[i].fields
		}
	}
	return nil
}

// appendFields adds to a head those fields that it does not have already.
func appendFields(head []byte, fields []field, status int) []byte {
	own := len(head)
	for i := range fields {
		if f := &fields[i]; (!f.caching || status < http.StatusBadRequest) && (string(f.start) == "\r\nVary:" || !bytes.Contains(head[:own], f.start)) {
			head = append(head, f.lines...)
		}
	}
	return head
}
