package logs

import (
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/asynclog"
)

// A Journal is the supervisor's writer for the error log. It follows the configuration to a new
// destination, and logging never blocks.
type Journal struct {
	Logger *slog.Logger
	Close  func()

	opener Opener
	where  wire.Log
	sink   atomic.Pointer[Sink]
}

// NewJournal returns a Journal that writes to standard error.
func NewJournal(opener Opener) *Journal {
	j := &Journal{opener: opener}
	j.Direct(wire.Log{File: "-"})
	j.Logger, j.Close = asynclog.New(slog.New(slog.NewTextHandler(j, nil)))
	return j
}

// Direct switches to another destination. Like Reopen it reports no failure, because the serving
// process opens the same log and reports it.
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
