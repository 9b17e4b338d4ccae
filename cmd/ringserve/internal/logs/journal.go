package logs

import (
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/asynclog"
)

// A Journal is the supervisor's part in the error log, wherever the configuration
// has last put that. Logging never waits.
type Journal struct {
	Logger *slog.Logger
	Close  func()

	opener Opener
	where  wire.Log
	sink   atomic.Pointer[Sink]
}

// NewJournal starts on standard error.
func NewJournal(opener Opener) *Journal {
	j := &Journal{opener: opener}
	j.Direct(wire.Log{File: "-"})
	j.Logger, j.Close = asynclog.New(slog.New(slog.NewTextHandler(j, nil)))
	return j
}

// Direct and Reopen report no failure, since a serving process has the same log and does.
func (j *Journal) Direct(where wire.Log) {
	if where == j.where {
		return
	}
	if next, err := Open(j.opener, where, os.Stderr); err == nil {
		j.where = where
		if old := j.sink.Swap(next); old != nil {
			old.close()
		}
	}
}

func (j *Journal) Reopen() { _ = j.sink.Load().Reopen() }

func (j *Journal) Write(p []byte) (int, error) { return errorLog{j.sink.Load()}.Write(p) }
