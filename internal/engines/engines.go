// Package engines finds out what the kernel offers and chooses an engine.
package engines

import (
	"fmt"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/ring/proactor"
)

// The names that a user asks for.
const (
	Auto  = "auto"
	Uring = "uring"
)

// helpful is the ring features that are on unless the user says otherwise.
const helpful = aio.Multishot | aio.ProvidedBuffers | aio.FixedBuffers | aio.RegisteredRing | aio.DeferTaskrun

// A Request is what the user asked for.
type Request struct {
	Name string
}

// A Choice is an engine that works here.
type Choice struct {
	Name     string
	Fallback string // Why it is not the best that there is, or empty.
	New      aio.Factory
}

func Choose(request Request) (Choice, error) {
	if request.Name != Auto && request.Name != Uring {
		return Choice{}, fmt.Errorf("unknown engine %q", request.Name)
	}
	offered, err := proactor.Detect()
	if err != nil {
		return Choice{}, fmt.Errorf("io_uring is not available: %w", err)
	}
	tuning := aio.Tuning{Ring: offered & helpful}
	return Choice{Name: Uring, New: func(config aio.Config) (aio.Engine, error) {
		return proactor.New(config, tuning)
	}}, nil
}
