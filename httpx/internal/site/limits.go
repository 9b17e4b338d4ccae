package site

import (
	"bytes"
	"fmt"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// errHidden wraps ENOENT, so that the answer is the same as for a missing file.
var errHidden = fmt.Errorf("a rule hides it: %w", syscall.ENOENT)

// originalOf returns the name that a precompressed file is a copy of, if the name has such a suffix.
func originalOf(name []byte) (original []byte, ok bool) {
	for encoding := plan.Brotli; encoding <= plan.Gzip; encoding++ {
		if original, ok := bytes.CutSuffix(name, []byte(encoding.Suffix())); ok {
			return original, len(original) > 0 && original[len(original)-1] != '/'
		}
	}
	return nil, false
}

// appendLimits appends the limit rules that cover a name. A precompressed file has the same content as
// its original, so it has the original's too.
func appendLimits(found []*rule, rules *prefixIndex, name []byte) []*rule {
	if !rules.holds(limitRule) {
		return found
	}
	if original, ok := originalOf(name); ok {
		found = appendCovering(found, rules, limitRule, original)
	}
	return appendCovering(found, rules, limitRule, name)
}

// checkLimits applies the rules that hide a name, or that refuse clients by a pattern or a user agent.
func (v *View) checkLimits(name []byte) (err error) {
	s := v.Site
	if !s.shared.holds(limitRule) && !s.own.holds(limitRule) {
		return nil
	}
	found := make([]*rule, 0, usualRules)
	for _, r := range appendLimits(appendLimits(found, &s.shared, name), &s.own, name) {
		err = v.applyLimit(r, err)
	}
	return err
}

// applyLimit adds one rule to the outcome of others. A refusal comes first, as it does for a missing file.
func (v *View) applyLimit(r *rule, earlier error) error {
	switch {
	case !v.isAgentOf(r):
	case r.hides == nil && !r.admits(v.Client):
		return ErrNotAdmitted
	case r.hides != nil && earlier == nil:
		return errHidden
	}
	return earlier
}

// checkAliases applies the limit rules to each name of a place. Those with a pattern hold on every site.
func (v *View) checkAliases(aliases *aliasIndex, t *Target, place []byte) (err error) {
	found := make([]*rule, 0, usualRules)
	aliases.eachName(place, &t.aliasBuffer, func(a *alias, name []byte) {
		for _, r := range appendLimits(found, a.rules, name) {
			on := v.Site
			if r.match != nil || r.hides != nil {
				on = nil
			}
			if a.origin.leadsTo(name, on) {
				err = v.applyLimit(r, err)
			}
		}
	})
	return err
}

// checkOtherNames is checkAliases for a path that is beneath the root of t's mount or absolute.
func (v *View) checkOtherNames(t *Target, path []byte) error {
	aliases := &v.Site.aliases
	if !aliases.holds(limitRule) || !v.isAliased(t.Mount) && !bytes.HasPrefix(path, []byte("/")) {
		return nil
	}
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], path)
	return v.checkAliases(aliases, t, t.placeBuffer)
}

// checkOutsideName is for a link that has left its mount, where its target may have no name in URLs. It applies
// the limit rules as if the target were beside the link, so that a link without ".iso" does not get round "*.iso".
func (v *View) checkOutsideName(t *Target) error {
	return v.checkLimits(t.nameBesideLink())
}

// nameBesideLink returns the name that a link's target would have in the link's folder.
func (t *Target) nameBesideLink() []byte {
	folder, base := t.Name[:max(bytes.LastIndexByte(t.Name, '/'), 0)], t.real[bytes.LastIndexByte(t.real, '/')+1:]
	t.nameBuffer = AppendChild(append(t.nameBuffer[:0], folder...), base)
	return t.nameBuffer
}

// Shows reports whether a name may be asked for at all. Each segment with a leading dot
// needs Config.Hidden, or a rule that names it at or beneath its prefix.
func (v *View) Shows(name []byte) bool {
	if v.Site.Shows(name) {
		return true
	}
	rules := v.appendApplying(make([]*rule, 0, usualRules), valueRule, name)
	for depth := 1; len(name) > 0; depth++ {
		var segment []byte
		segment, name = cutSegment(name)
		needsRule := bytes.HasPrefix(segment, []byte(".")) && (depth > 1 || !v.Site.Shows(segment))
		if needsRule && !showsDotName(rules, segment, depth) {
			return false
		}
	}
	return true
}

func showsDotName(rules []*rule, segment []byte, depth int) bool {
	for _, r := range rules {
		for _, pattern := range r.values.dotNames {
			if depth >= r.depth && pattern.Matches(segment) {
				return true
			}
		}
	}
	return false
}
