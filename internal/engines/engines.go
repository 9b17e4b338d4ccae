// Package engines finds out what the kernel offers and chooses an engine.
package engines

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	epoll "github.com/ringserve/ringserve/fallback_epoll"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
	"github.com/ringserve/ringserve/ring/proactor"
)

// The names that a user asks for.
const (
	Auto  = "auto"
	Uring = "uring"
	Epoll = "epoll"
)

// A Request is what the user asked for.
type Request struct {
	Name           string
	RingFeatures   string // Such as "-multishot,+sqpoll".
	IOFeatures     string // Such as "+dontcache".
	RingEntries    int
	LevelTriggered bool
	Splice         bool // The caller will submit Splice operations.
	ZeroCopy       bool // The caller will submit SendZeroCopy operations.

	io aio.Features // What Choose has made of IOFeatures.
}

// A Choice is an engine that works here.
type Choice struct {
	Name     string
	Fallback string       // Why the best engine or a feature is not in use, or empty.
	Features aio.Features // The ring's features in use.
	IO       aio.Features // The features of aio.IO in use.
	Required aio.Features // The features that the user turned on by name.
	New      aio.Factory

	// StepDown, if it is set, gives the choice to try when New has failed.
	StepDown func(cause error) Choice
}

// provided holds engines that tests have added, by name.
var provided sync.Map

// Provide makes a further engine available under name, until withdraw is called.
func Provide(name string, factory aio.Factory) (withdraw func()) {
	provided.Store(name, factory)
	return func() { provided.Delete(name) }
}

// Choose picks an engine, and falls back as far as the request allows: to a ring without the features
// that this kernel lacks, and then to epoll. For Epoll it never calls io_uring.
func Choose(request Request) (Choice, error) {
	switches, err := parseSwitches(request)
	if err != nil {
		return Choice{}, err
	}
	if request.Name == Epoll {
		switches.on &= aio.IO // The ring's features have no effect, so they bring in no others.
	}
	request.io, err = chooseIO(switches)
	if err != nil {
		return Choice{}, err
	}
	choice, err := chooseEngine(request, switches)
	choice.Required = switches.on
	return choice, err
}

func chooseEngine(request Request, switches switches) (Choice, error) {
	switch request.Name {
	case Epoll:
		if request.ZeroCopy {
			return Choice{}, errors.New("the zerocopy way of sending needs io_uring, and the engine is epoll")
		}
		return reactor(request, nil), nil
	case Auto, Uring:
		return chooseRing(request, switches)
	}
	if factory, ok := provided.Load(request.Name); ok {
		return Choice{Name: request.Name, IO: request.io, New: factory.(aio.Factory)}, nil
	}
	return Choice{}, fmt.Errorf("unknown engine %q: use auto, uring or epoll", request.Name)
}

func chooseRing(request Request, switches switches) (Choice, error) {
	needed := (switches.on & aio.Switchable).Names()
	if request.ZeroCopy {
		needed = append(needed, "zerocopy")
	}
	mayStepDown := request.Name == Auto && len(needed) == 0

	wanted := switches.wanted() & aio.Switchable
	offered, err := proactor.Try(wanted)
	offered |= aio.IO &^ aio.NAPI // Only NAPI has a form of its own on the ring.
	switch {
	case err != nil && mayStepDown:
		return reactor(request, err), nil
	case err != nil && len(needed) > 0:
		return Choice{}, fmt.Errorf("cannot use %s: %s", strings.Join(needed, ", "), Explain(err))
	case err != nil:
		return Choice{}, fmt.Errorf("cannot use the uring engine: %s; the epoll engine needs nothing special", Explain(err))
	case request.ZeroCopy && !offered.Has(aio.RingZeroCopy):
		return Choice{}, errors.New("cannot use zerocopy: this kernel's io_uring lacks SEND_ZC, which came in Linux 6.0")
	case request.Splice && !offered.Has(aio.RingSplice):
		return Choice{}, errors.New("cannot use splice: this kernel's io_uring lacks it")
	case !offered.Has(switches.on):
		return Choice{}, fmt.Errorf("cannot use %v: this kernel's io_uring does not offer it to this user", switches.on&^offered)
	}

	tuning := aio.Tuning{Ring: wanted&offered | request.ringOperations(), IO: request.io & offered, RingEntries: request.RingEntries}
	choice := Choice{Name: Uring, Features: wanted & offered, IO: tuning.IO, New: func(config aio.Config) (aio.Engine, error) {
		engine, err := proactor.New(config, tuning)
		if errors.Is(err, unix.ENOMEM) && !mayStepDown {
			return nil, fmt.Errorf("%w: the rings need more locked memory, which ulimit -l raises", err)
		}
		return engine, err
	}}
	if lacking := wanted &^ offered; lacking != 0 {
		choice.Fallback = "without " + lacking.String() + ", which this kernel's io_uring does not offer"
	}
	if mayStepDown {
		choice.StepDown = func(cause error) Choice { return reactor(request, cause) }
	}
	return choice, nil
}

// ringOperations returns the optional operations that the caller will submit.
func (r Request) ringOperations() (operations aio.Features) {
	if r.Splice {
		operations |= aio.RingSplice
	}
	if r.ZeroCopy {
		operations |= aio.RingZeroCopy
	}
	return operations
}

func reactor(request Request, cause error) Choice {
	choice := Choice{Name: Epoll, IO: request.io, New: func(config aio.Config) (aio.Engine, error) {
		return epoll.New(config, aio.Tuning{IO: request.io, LevelTriggered: request.LevelTriggered})
	}}
	if cause != nil {
		choice.Fallback = Explain(cause)
	}
	return choice
}

var ringSysctl = sync.OnceValue(func() string {
	setting, _ := os.ReadFile("/proc/sys/kernel/io_uring_disabled")
	return strings.TrimSpace(string(setting))
})

// Prepare reads what the engines need from /proc, /sys and /dev, for a process that is about to lose
// access to them.
func Prepare(loops int) {
	ringSysctl()
	host.Prepare(loops)
}

// Explain says in one line why io_uring is unavailable, and which mechanism usually causes that.
func Explain(err error) string {
	var why string
	switch {
	case errors.Is(err, unix.ENOSYS):
		why = "ENOSYS, from a seccomp filter or a kernel without it"
	case errors.Is(err, unix.EPERM):
		why = "EPERM, from a seccomp filter, as in most containers"
		if value := ringSysctl(); value == "1" || value == "2" {
			why = "EPERM, from the sysctl kernel.io_uring_disabled=" + value
		}
	case errors.Is(err, unix.EACCES):
		why = "EACCES, from a security module such as SELinux"
	case errors.Is(err, unix.ENOMEM):
		why = "ENOMEM, from too little locked memory, which ulimit -l raises"
	default:
		return "io_uring is not usable: " + err.Error()
	}
	return fmt.Sprintf("io_uring is not available: %s [%v]", why, err)
}
