package lab

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// A Contender is one way to run ringserve.
type Contender struct {
	Name    string
	Program string // Empty means Options.Ringserve.
	Flags   []string
}

// contenders returns the servers of a comparison of flags or binaries, and records their versions.
func (l *lab) contenders(ctx context.Context, results *report.Results) (all []servers.Server, err error) {
	for i, c := range l.Contenders {
		if c.Program != "" {
			c.Program, err = copyProgram(c.Program, filepath.Join(l.Scratch, "bin", fmt.Sprint("ringserve-", i+1)))
			if err != nil {
				return nil, err
			}
		}
		s := servers.Ringserve(c.Name, cmp.Or(c.Program, l.Ringserve))
		s.Flags = append(append(s.Flags, l.RingserveFlags...), c.Flags...)
		all = append(all, s)
		results.Versions[s.Name] = s.Version(ctx)
	}
	return all, nil
}
