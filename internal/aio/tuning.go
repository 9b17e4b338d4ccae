package aio

import (
	"math/bits"
	"strings"
)

// Tuning holds the switches that change how an engine works, but not its results.
type Tuning struct {
	Ring           RingFeatures // The engine uses exactly these features.
	RingEntries    int          // Zero picks a size.
	LevelTriggered bool         // This applies only to epoll.
}

// RingFeatures is a set of the parts of io_uring that the proactor can do without.
type RingFeatures uint16

const (
	Multishot RingFeatures = 1 << iota
	MultishotAccept
	ProvidedBuffers
	FixedBuffers
	FixedFiles
	RegisteredRing
	DeferTaskrun
	SQPoll

	// These two are operations. The way that bodies are sent turns them on.
	RingSplice
	RingZeroCopy

	// Switchable is the features that a user turns on and off by name.
	Switchable = RingSplice - 1
)

var featureNames = [...]string{
	"multishot", "multishot-accept", "provided-buffers", "fixed-buffers", "fixed-files",
	"registered-ring", "defer-taskrun", "sqpoll", "splice", "send-zc",
}

// Has reports whether every one of features is in the set.
func (f RingFeatures) Has(features RingFeatures) bool { return f&features == features }

// Each visits the members of the set.
func (f RingFeatures) Each(yield func(RingFeatures) bool) {
	for f != 0 && yield(f&-f) {
		f &= f - 1
	}
}

// Names lists the members of the set.
func (f RingFeatures) Names() []string {
	var names []string
	for feature := range f.Each {
		names = append(names, featureNames[bits.TrailingZeros16(uint16(feature))])
	}
	return names
}

func (f RingFeatures) String() string { return strings.Join(f.Names(), ", ") }
