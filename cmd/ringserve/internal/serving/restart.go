package serving

import (
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// isRestart reports whether this process replaces one that crashed or is out of date. An older
// supervisor gives no reason, so it is inferred. Such a supervisor makes its first start with its own
// release, so this process is never the first.
func (p *process) isRestart(request wire.PrepareRequest) bool {
	switch {
	case request.Reason != "":
		return request.Reason == wire.Restart
	case request.Previous != nil:
		return request.Config != nil // A reload or an upgrade reads the file again.
	}
	all, err := call(p, wire.GetState, link.None{})
	return err == nil && !slices.ContainsFunc(all.Processes, func(other wire.Process) bool { return !other.Replaced })
}

func (p *process) logOmissions() {
	for _, omission := range p.service.Omissions {
		p.log.Error("restarted with something missing: "+omission.Consequence, "reason", cli.OneLine(omission.Cause))
	}
}
