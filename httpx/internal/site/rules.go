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

// reservedFields describe the message or the file, so a second value would break clients.
var reservedFields = []string{
	"Accept-Ranges", "Connection", "Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Date",
	"Etag", "Keep-Alive", "Last-Modified", "Location", "Trailer", "Transfer-Encoding", "Upgrade",
}

// A field replaces those of its name from shorter prefixes. Without values it only removes them.
type field struct {
	name   string
	values []string
}

// Check returns what New would say of the rule.
func (r Rule) Check() error { return addRules(&prefixIndex{}, []Rule{r}) }

func addRules(prefixes *prefixIndex, rules []Rule) error {
	for _, rule := range rules {
		if !strings.HasPrefix(rule.Prefix, "/") {
			return fmt.Errorf("rule %q needs a prefix that starts with a slash", rule.Prefix)
		}
		name := nameOf(rule.Prefix)
		if rule.Admits != nil {
			p := addPrefix(prefixes, name, accessRule)
			p.admits = append(p.admits, rule.Admits)
		}
		if rule.Internal {
			addPrefix(prefixes, name, internalRule)
		}
		for _, key := range slices.Sorted(maps.Keys(rule.Header)) {
			f, err := newField(http.CanonicalHeaderKey(key), rule.Header[key])
			if err != nil {
				return err
			}
			p := addPrefix(prefixes, name, headerRule)
			p.fields = slices.DeleteFunc(p.fields, func(earlier field) bool { return earlier.name == f.name })
			p.fields = append(p.fields, f)
		}
	}
	return nil
}

func newField(name string, values []string) (field, error) {
	if slices.Contains(reservedFields, name) {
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

// refuses reports whether a rule at this very prefix refuses a client.
func (p *prefix) refuses(client netip.Addr) bool {
	for _, admits := range p.admits {
		if !admits(client) {
			return true
		}
	}
	return false
}

// refusesName reports whether any rule that covers a name refuses a client.
func refusesName(prefixes *prefixIndex, name []byte, client netip.Addr) bool {
	for n := prefixes; n.holds(accessRule); n, name = n.next(name, accessRule) {
		if n.value.refuses(client) {
			return true
		}
	}
	return false
}

// AppendFields appends the header fields that the rules give a name. Those of one name are adjacent.
// A longer prefix replaces a shorter one's fields, and at one prefix the site's replace the shared ones.
func (s *Site) AppendFields(fields []message.Field, name []byte) []message.Field {
	start := len(fields)
	shared, own := &s.shared, &s.own
	sharedRest, ownRest := name, name
	for shared.holds(headerRule) || own.holds(headerRule) {
		fields = replaceFields(replaceFields(fields, start, shared), start, own)
		shared, sharedRest = shared.next(sharedRest, headerRule)
		own, ownRest = own.next(ownRest, headerRule)
	}
	return fields
}

// replaceFields applies the fields of one prefix, which may be nil, to fields[start:].
func replaceFields(fields []message.Field, start int, n *prefixIndex) []message.Field {
	if n == nil {
		return fields
	}
	for _, f := range n.value.fields {
		kept := slices.DeleteFunc(fields[start:], func(old message.Field) bool { return old.Name == f.name })
		fields = fields[:start+len(kept)]
		for _, value := range f.values {
			fields = append(fields, message.Field{Name: f.name, Value: value})
		}
	}
	return fields
}
