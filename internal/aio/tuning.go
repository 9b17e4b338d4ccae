package aio

import (
	"math/bits"
	"strings"
	"time"
)

// Tuning holds the switches that change how an engine works, but not its results.
type Tuning struct {
	Ring           Features // The engine uses exactly these features.
	IO             Features // Those of the set IO that are on.
	RingEntries    int      // Zero picks a size.
	LevelTriggered bool     // This applies only to epoll.
}

// BusyPoll is how long a wait with the NAPI feature polls the network card before it sleeps.
const BusyPoll = 50 * time.Microsecond

// Features is a set of the kernel's features that a server can do without.
type Features uint32

const (
	Multishot Features = 1 << iota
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

	BundledSend
	FixedSend
	IncrementalBuffers
	MinWait

	// These are for both engines.
	NAPI // The ring has its own form of it, so it must fit in a RingFeatures.
	DontCache
	VectoredSend
	MPTCP

	// Switchable is the features of the ring that a user turns on and off by name.
	Switchable = (NAPI - 1) &^ (RingSplice | RingZeroCopy)

	// IO is the features of both engines that a user turns on and off by name.
	IO = DontCache | VectoredSend | NAPI | MPTCP
)

var featureNames = [...]string{
	"multishot", "multishot-accept", "provided-buffers", "fixed-buffers", "fixed-files",
	"registered-ring", "defer-taskrun", "sqpoll", "splice", "send-zc", "bundled-send", "fixed-send",
	"incremental-buffers", "min-wait", "napi", "dontcache", "vectored-send", "mptcp",
}

// Has reports whether every one of features is in the set.
func (f Features) Has(features Features) bool { return f&features == features }

// Each visits the members of the set.
func (f Features) Each(yield func(Features) bool) {
	for f != 0 && yield(f&-f) {
		f &= f - 1
	}
}

// Names lists the members of the set.
func (f Features) Names() []string {
	var names []string
	for feature := range f.Each {
		names = append(names, featureNames[bits.TrailingZeros32(uint32(feature))])
	}
	return names
}

func (f Features) String() string { return strings.Join(f.Names(), ", ") }

// RingFeatures is the Features that only the ring has. It is the result of the exported proactor.Detect,
// so its size, bits and methods must stay as they were released.
type RingFeatures uint16

func (f RingFeatures) Has(features RingFeatures) bool { return Features(f).Has(Features(features)) }

func (f RingFeatures) Each(yield func(RingFeatures) bool) {
	Features(f).Each(func(one Features) bool { return yield(RingFeatures(one)) })
}

func (f RingFeatures) Names() []string { return Features(f).Names() }

func (f RingFeatures) String() string { return Features(f).String() }
