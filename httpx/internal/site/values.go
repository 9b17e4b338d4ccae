package site

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/glob"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/control"
)

// The bounds of a rule's rate are those of the server's own limit on a client.
const minClientRate, maxClientRate = 1 << 10, 1 << 40

// values are what one rule sets. A zero field sets nothing.
type values struct {
	Actions
	fields           []field
	dotNames         []glob.Name
	listing, archive *bool
}

// Actions are what the rules say about the response for a name. A nil field means that none sets it.
type Actions struct {
	Redirect *Redirect
	Type     *media.Type
	Encoding *plan.Encoding // The coding that the file is in already.

	// View.ClientRate completes these.
	clientRate int64
	rateRule   control.RuleID
}

func (v *values) empty() bool {
	return v.Actions == Actions{} && len(v.fields)+len(v.dotNames) == 0 && v.listing == nil && v.archive == nil
}

func newValues(config Rule, sel *selector) (v values, err error) {
	v.fields, err = newFields(config.Header)
	if err != nil {
		return v, badKey("header", err)
	}
	v.Redirect, err = newRedirect(config, sel)
	if err != nil {
		return v, err
	}
	if config.Type != "" {
		kind, err := media.Describe(config.Type)
		if err != nil {
			return v, badKey("type", err)
		}
		v.Type = &kind
	}
	if config.Encoding != "" {
		encoding, known := plan.EncodingNamed([]byte(config.Encoding))
		if !known {
			return v, badKey("encoding", fmt.Errorf("%.80q is not an encoding; use gzip, br, zstd or identity", config.Encoding))
		}
		v.Encoding = &encoding
	}
	for _, pattern := range config.DotNames {
		name, err := glob.ParseName(pattern)
		if err == nil && !strings.HasPrefix(pattern, ".") {
			err = errors.New("it must start with a dot, as .zarray does")
		}
		if err != nil {
			return v, badPattern("dot-names", pattern, err)
		}
		v.dotNames = append(v.dotNames, name)
	}
	v.listing, v.archive, v.clientRate = copyOf(config.Listing), copyOf(config.Archive), config.ClientRate
	if v.clientRate != 0 && (v.clientRate < minClientRate || v.clientRate > maxClientRate) {
		return v, badKey("client-rate", fmt.Errorf("a client's rate of %d bytes a second is not between 1 KiB and 1 TiB", v.clientRate))
	}
	return v, nil
}

// copyOf keeps a Set from changing when its Config does.
func copyOf(b *bool) *bool {
	if b == nil {
		return nil
	}
	return new(*b)
}

// SetsValues reports whether Actions can return anything on this site.
func (s *Site) SetsValues() bool { return s.setsValues }

// Actions returns what the rules say about a name. It also returns their header fields, in buffer's memory.
// Those of one name are adjacent.
func (v *View) Actions(name []byte, buffer []message.Field) (a Actions, fields []message.Field) {
	fields = buffer[:0]
	for _, r := range v.appendApplying(make([]*rule, 0, usualRules), valueRule, name) {
		set := &r.values
		a.Redirect, a.Type, a.Encoding = cmp.Or(set.Redirect, a.Redirect), cmp.Or(set.Type, a.Type), cmp.Or(set.Encoding, a.Encoding)
		if set.clientRate > 0 {
			a.clientRate, a.rateRule = set.clientRate, control.RuleID{Site: r.site, Index: r.index}
		}
		fields = replaceFields(fields, set.fields)
	}
	return a, fields
}

// ClientRate returns the lowest rate that the rules give any name of a target, or zero, and the rule that gives it.
// a is for its own name.
func (v *View) ClientRate(t *Target, a *Actions) (rate int64, by control.RuleID) {
	if !v.Site.hasRates {
		return 0, by
	}
	rate, by = a.clientRate, a.rateRule
	v.eachOtherName(t, func(name []byte) {
		if other, otherBy := v.rateOf(name); other > 0 && (rate == 0 || other < rate) {
			rate, by = other, otherBy
		}
	})
	return rate, by
}

func (v *View) rateOf(name []byte) (rate int64, by control.RuleID) {
	for _, r := range v.appendApplying(make([]*rule, 0, usualRules), valueRule, name) {
		if r.values.clientRate > 0 {
			rate, by = r.values.clientRate, control.RuleID{Site: r.site, Index: r.index}
		}
	}
	return rate, by
}

// Offers says in which forms a folder can be had.
type Offers struct{ Listing, Archive bool }

// Offers applies the rules to the site's settings. What they turn off for another name of the folder is off too.
// An archive gives all that a listing does, so it needs one.
func (v *View) Offers(t *Target) Offers {
	o := v.offersOf(t.Name, Offers{v.Site.Listing, v.Site.Archives})
	v.eachOtherName(t, func(name []byte) {
		other := v.offersOf(name, Offers{true, true})
		o = Offers{o.Listing && other.Listing, o.Archive && other.Archive}
	})
	return Offers{o.Listing, o.Listing && o.Archive}
}

func (v *View) offersOf(name []byte, o Offers) Offers {
	for _, r := range v.appendApplying(make([]*rule, 0, usualRules), valueRule, name) {
		o = Offers{*cmp.Or(r.values.listing, &o.Listing), *cmp.Or(r.values.archive, &o.Archive)}
	}
	return o
}
