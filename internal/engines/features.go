package engines

import (
	"fmt"
	"strings"

	"github.com/ringserve/ringserve/internal/aio"
)

// Defaults is the ring features that are on unless the user says otherwise.
const Defaults = aio.Multishot | aio.ProvidedBuffers | aio.FixedBuffers | aio.DeferTaskrun

// switches is what the user has turned on and off. If a feature is named twice, the later one wins.
type switches struct{ on, off aio.RingFeatures }

func parseSwitches(list string) (s switches, err error) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		name, off := strings.CutPrefix(word, "-")
		feature := featureNamed(strings.TrimPrefix(name, "+"))
		switch {
		case feature == 0:
			return s, fmt.Errorf("unknown ring feature %q: use %v, each after + or -", word, aio.Switchable)
		case off:
			s.on, s.off = s.on&^feature, s.off|feature
		default:
			s.on, s.off = s.on|feature, s.off&^feature
		}
	}
	if s.on.Has(aio.Multishot) && s.off.Has(aio.ProvidedBuffers) {
		return s, fmt.Errorf("the ring feature %v needs %v", aio.Multishot, aio.ProvidedBuffers)
	}
	if s.on.Has(aio.SQPoll | aio.DeferTaskrun) {
		return s, fmt.Errorf("the ring features %v and %v exclude each other", aio.SQPoll, aio.DeferTaskrun)
	}
	return s, nil
}

func featureNamed(name string) aio.RingFeatures {
	for feature := range aio.Switchable.Each {
		if feature.String() == name {
			return feature
		}
	}
	return 0
}

// wanted returns the default features with the user's switches applied, less any default that
// conflicts with them.
func (s switches) wanted() aio.RingFeatures {
	features := Defaults&^s.off | s.on
	if s.off.Has(aio.ProvidedBuffers) {
		features &^= aio.Multishot
	}
	if features.Has(aio.Multishot) {
		features |= aio.ProvidedBuffers
	}
	if features.Has(aio.SQPoll) {
		features &^= aio.DeferTaskrun
	}
	return features
}
