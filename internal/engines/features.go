package engines

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ringserve/ringserve/internal/aio"
)

// defaults is the features that are on unless the user says otherwise.
const defaults = aio.Multishot | aio.ProvidedBuffers | aio.FixedBuffers | aio.DeferTaskrun

// prerequisites holds the ring features that work only with another.
var prerequisites = []struct{ feature, needs aio.Features }{
	{aio.Multishot, aio.ProvidedBuffers},
	{aio.IncrementalBuffers, aio.ProvidedBuffers},
	{aio.FixedSend, aio.FixedBuffers},
	{aio.BundledSend, aio.VectoredSend},
}

// switches is what the user has turned on and off. If a feature is named twice, the later one wins.
type switches struct{ on, off aio.Features }

// add applies a list such as "-multishot,+sqpoll", which may name the features in known.
func (s *switches) add(list, kind string, known aio.Features) error {
	for word := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		name, off := strings.CutPrefix(word, "-")
		feature := featureNamed(strings.TrimPrefix(name, "+"), known)
		switch {
		case feature == 0:
			return fmt.Errorf("unknown %s feature %q: use %v, each after + or -", kind, word, known)
		case off:
			s.on, s.off = s.on&^feature, s.off|feature
		default:
			s.on, s.off = s.on|feature, s.off&^feature
		}
	}
	return nil
}

func parseSwitches(request Request) (s switches, err error) {
	if err := cmp.Or(s.add(request.RingFeatures, "ring", aio.Switchable), s.add(request.IOFeatures, "I/O", aio.IO)); err != nil {
		return s, err
	}
	for _, p := range prerequisites {
		if s.on.Has(p.feature) && s.off.Has(p.needs) {
			return s, fmt.Errorf("the ring feature %v needs %v", p.feature, p.needs)
		}
	}
	// Incremental buffers rely on the order of results. Before Linux 6.15, a result that found the queue
	// full can be overtaken if the loop empties the queue while the kernel's thread runs.
	for feature := range (aio.DeferTaskrun | aio.IncrementalBuffers).Each {
		if s.on.Has(aio.SQPoll | feature) {
			return s, fmt.Errorf("the ring features %v and %v exclude each other", aio.SQPoll, feature)
		}
	}
	return s, nil
}

func featureNamed(name string, known aio.Features) aio.Features {
	for feature := range known.Each {
		if feature.String() == name {
			return feature
		}
	}
	return 0
}

// wanted returns the default features with the user's switches applied, less any default that
// conflicts with them.
func (s switches) wanted() aio.Features {
	features := defaults&^s.off | s.on
	for _, p := range prerequisites {
		if s.off.Has(p.needs) {
			features &^= p.feature
		} else if features.Has(p.feature) {
			features |= p.needs
		}
	}
	if features.Has(aio.SQPoll) {
		features &^= aio.DeferTaskrun
	}
	return features
}
