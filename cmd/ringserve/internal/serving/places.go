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

// maxRetryWait ends the doubling of the wait between failed attempts at a renewal.
const maxRetryWait = 30 * time.Second

// Follow has a new process started when another file takes one of these names, since the
// sandbox allows only the file that is there now. A missing file is no error, and none of
// them affects health. Call it from Prepare.
func (s *Service) Follow(paths ...string) {
	for _, path := range paths {
		if slices.ContainsFunc(s.Places, func(p wire.Place) bool { return p.Kind == wire.Followed && string(p.Path) == path }) {
			continue
		}
		place := places.Record(wire.Followed, path, wire.Place{})
		s.Places, s.Stamps = append(s.Places, place), append(s.Stamps, string(place.Found.Version))
	}
}

// returnToFolder is for a server that was started in a folder which has since been
// removed. Relative paths then start at whatever has that name now.
func returnToFolder(name wire.Path) {
	if name != "" && places.CurrentFolderRemoved() {
		_ = os.Chdir(string(name)) // On failure, each relative path is reported as missing.
	}
}

// watchPlaces goes on until ctx ends. Its calls have no time limit, so that a hung file
// system holds one call and not one for each inspection.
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
