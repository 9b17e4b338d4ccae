package serving

import (
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// isRestart works out the occasion if the supervisor is too old to give it. Such a
// supervisor made its first start with its own release, so that case does not arise.
func (p *process) isRestart(given wire.Circumstances) bool {
	switch {
	case given.Occasion != "":
		return given.Occasion == wire.Restart
	case given.Previous != nil:
		return given.Config != nil // A reload or an upgrade reads the file again.
	}
	all, err := call(p, wire.Gather, link.None{})
	return err == nil && !slices.ContainsFunc(all.Processes, func(other wire.Process) bool { return !other.Replaced })
}

func (p *process) logOmissions() {
	for _, omission := range p.service.Omissions {
		p.log.Error("restarted with something missing: "+omission.Consequence, "reason", cli.OneLine(omission.Cause))
	}
}
