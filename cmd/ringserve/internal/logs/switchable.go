package logs

import (
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/asynclog"
)

// A Switchable is the supervisor's error log. It follows the configuration to a new
// destination, and logging never blocks.
type Switchable struct {
	Logger *slog.Logger
	Close  func()

	opener Opener
	where  wire.Log
	sink   atomic.Pointer[Sink]
}

// NewSwitchable returns a Switchable that writes to standard error.
func NewSwitchable(opener Opener) *Switchable {
	s := &Switchable{opener: opener}
	s.SwitchTo(wire.Log{File: "-"})
	s.Logger, s.Close = asynclog.New(slog.New(slog.NewTextHandler(s, nil)))
	return s
}

// SwitchTo changes to another destination. Like Reopen it reports no failure, because the serving
// process opens the same log and reports it.
func (s *Switchable) SwitchTo(where wire.Log) {
	if where == s.where {
		return
	}
	if next, err := Open(s.opener, where, os.Stderr); err == nil {
		s.where = where
		if old := s.sink.Swap(next); old != nil {
			old.close()
		}
	}
}

func (s *Switchable) Reopen() { _ = s.sink.Load().Reopen() }

func (s *Switchable) Write(p []byte) (int, error) { return errorLog{s.sink.Load()}.Write(p) }
