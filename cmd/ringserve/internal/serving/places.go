package serving

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// maxRetryWait caps the back-off between failed attempts to start a replacement process.
const maxRetryWait = 30 * time.Second

// Follow arranges for a new process to start when one of these files is replaced, since the sandbox
// allows only the file that is there now. A missing file is not an error, and does not affect health.
// Call it from Prepare.
func (s *Service) Follow(paths ...string) {
	for _, path := range paths {
		if slices.ContainsFunc(s.Places, func(p wire.Place) bool { return p.Kind == wire.Followed && string(p.Path) == path }) {
			continue
		}
		place := places.Record(wire.Followed, path, wire.Place{})
		s.Places, s.Stamps = append(s.Places, place), append(s.Stamps, string(place.Found.Version))
	}
}

// returnToFolder changes to the folder of that name if the working folder has been removed, so that
// relative paths work again.
func returnToFolder(name wire.Path) {
	if name != "" && places.CurrentFolderRemoved() {
		_ = os.Chdir(string(name)) // On failure, each relative path is reported as missing.
	}
}

// watchPlaces watches the service's paths until ctx ends. Its calls have no timeout, so a hung file
// system blocks one call instead of one for each inspection.
func (p *process) watchPlaces(ctx context.Context, log *slog.Logger) {
	p.places = places.Watch(ctx, places.Config{
		Places: p.service.Places, Omitted: p.service.OmittedPlaces, Jailed: p.service.Sandbox.Jail != "", Log: log,
		Remote: func(indexes []int) ([]wire.Finding, error) { return wire.Inspect.Call(ctx, p.link.Load(), indexes) },
	})
	go p.renewOnChange(ctx, log)
}

func (p *process) freshProblems() []string {
	p.places.Refresh()
	return p.places.Problems()
}

func (p *process) renewOnChange(ctx context.Context, log *slog.Logger) {
	var reported string
	for wait := time.Second; ; {
		select {
		case <-ctx.Done():
			return
		case <-p.places.Changed():
		}
		change := p.places.Change()
		if change == "" {
			continue
		}
		_, err := wire.Renew.Call(ctx, p.link.Load(), change)
		if err == nil || ctx.Err() != nil {
			return
		}
		if report := change + err.Error(); report != reported {
			log.Error(change+", but no new serving process has started; will keep trying, and a reload does it too", "reason", cli.OneLine(err))
			reported = report
		}
		time.Sleep(wait)
		wait = min(2*wait, maxRetryWait)
	}
}
