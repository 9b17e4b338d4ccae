package site

import (
	"cmp"
	"slices"

	"github.com/ringserve/ringserve/httpx/internal/glob"
)

// usualRules is how many rules can cover one name before a look-up allocates.
const usualRules = 32

// A ruleSet is the rules of one kind at one node. Most patterns fix an ending such as ".iso".
// They are filed by it, so that a name is tried only against those that can match.
type ruleSet struct {
	kind     kind
	byEnding map[string][]*rule
	others   []*rule

	// lastBytes has the last byte of each ending, and lengths a bit for each one's length.
	// They spare most segments the search for a dot, and the map.
	lastBytes [256 / 64]uint64
	lengths   uint64
}

func lengthBit(length int) uint64 { return 1 << min(length, 63) }

func (set *ruleSet) add(r *rule) {
	ending := cmp.Or(r.hides.Ending(), r.match.Ending())
	if ending == "" {
		set.others = append(set.others, r)
		return
	}
	if set.byEnding == nil {
		set.byEnding = map[string][]*rule{}
	}
	set.byEnding[ending] = append(set.byEnding[ending], r)
	last := ending[len(ending)-1]
	set.lastBytes[last/64] |= 1 << (last % 64)
	set.lengths |= lengthBit(len(ending))
}

// filedFor returns the rules that are filed by a segment's ending.
func (set *ruleSet) filedFor(segment []byte) []*rule {
	if len(segment) == 0 {
		return nil
	}
	if last := segment[len(segment)-1]; set.lastBytes[last/64]&(1<<(last%64)) == 0 {
		return nil
	}
	ending := glob.Ending(segment)
	if set.lengths&lengthBit(len(ending)) == 0 {
		return nil
	}
	return set.byEnding[string(ending)]
}

// fileRule stores a rule at the node of its folder.
func fileRule(prefixes *prefixIndex, entry kind, r *rule) {
	p := addPrefix(prefixes, r.folder, entry)
	i := slices.IndexFunc(p.rules, func(set ruleSet) bool { return set.kind == entry })
	if i < 0 {
		i, p.rules = len(p.rules), append(p.rules, ruleSet{kind: entry})
	}
	p.rules[i].add(r)
}

// appendCovering appends the rules of one kind that cover a name, whatever the user agent.
func appendCovering(found []*rule, n *prefixIndex, wanted kind, name []byte) []*rule {
	for rest := name; n.holds(wanted); n, rest = n.next(rest, wanted) {
		for i := range n.value.rules {
			if set := &n.value.rules[i]; set.kind == wanted {
				found = set.appendCovering(found, name, rest)
			}
		}
	}
	return found
}

// appendCovering takes a name, and the same name relative to the set's node.
func (set *ruleSet) appendCovering(found []*rule, name, relative []byte) []*rule {
	found = appendIfCovering(found, set.others, name, relative)
	if set.byEnding == nil {
		return found
	}
	// Each list is tried once, or a path that repeats an ending would cost the square of its length.
	tried := make([]*rule, 0, 8)
	for rest := relative; len(rest) > 0; {
		var segment []byte
		segment, rest = cutSegment(rest)
		if rules := set.filedFor(segment); rules != nil && !slices.Contains(tried, rules[0]) {
			tried = append(tried, rules[0])
			found = appendIfCovering(found, rules, name, relative)
		}
	}
	return found
}

func appendIfCovering(found, rules []*rule, name, relative []byte) []*rule {
	for _, r := range rules {
		if r.covers(name, relative) {
			found = append(found, r)
		}
	}
	return found
}

func (sel *selector) covers(name, relative []byte) bool {
	if _, within := CutFolder(name, sel.within); !within || sel.exact && len(relative) > 0 {
		return false
	}
	return sel.match.Covers(relative) && (sel.hides == nil || sel.hides.MatchesAny(relative))
}

// appendApplying appends the site's rules of one kind that apply to a name and to the view's user agent.
// Where they set the same thing, the last one wins.
func (v *View) appendApplying(found []*rule, wanted kind, name []byte) []*rule {
	found = appendCovering(appendCovering(found, &v.Site.shared, wanted, name), &v.Site.own, wanted, name)
	kept := found[:0]
	for _, r := range found {
		if v.isAgentOf(r) {
			kept = append(kept, r)
		}
	}
	if len(kept) > 1 {
		slices.SortFunc(kept, comparePrecedence)
	}
	return kept
}

// comparePrecedence puts a longer prefix after a shorter one, and then a site's rule after a shared one.
func comparePrecedence(a, b *rule) int {
	return cmp.Or(a.depth-b.depth, a.site-b.site, a.index-b.index)
}
