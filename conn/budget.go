package conn

import (
	"fmt"

	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/files"
)

// A budget divides the limit on open files, so that neither accepting
// a client nor opening a file fails because the other has taken every descriptor.
type budget struct {
	conns, files int // These are totals over all loops.
	transient    int // Each loop may have this many look-ups in flight, and as many surplus connections.
}

// newBudget follows the formula in docs/architecture.md, under "Descriptors and memory".
func newBudget(c Config, listeners int, handler Handler) (budget, error) {
	limit, err := files.DescriptorLimit()
	if err != nil {
		return budget{}, err
	}
	roots := max(files.OpenRoots(), 1)
	rest := limit - 15 - roots - listeners - 6*c.Loops - limit/16
	if user, ok := handler.(connapi.LoopUser); ok {
		rest -= user.Descriptors()
	}
	each := 1 + c.Dials
	conns := min(c.MaxConns, min(rest*9/10, rest-c.Loops)/each)
	if conns < c.Loops {
		return budget{}, fmt.Errorf("a limit of %d open files is too low for %d loops, with %d taken by roots and mounts: raise it with ulimit -n", limit, c.Loops, roots)
	}
	return budget{conns: conns, files: rest - conns*each, transient: min(max(limit/64/c.Loops, 1), 64)}, nil
}
