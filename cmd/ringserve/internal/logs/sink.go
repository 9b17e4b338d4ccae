// Package logs writes to a log file that may be rotated, or to syslog.
package logs

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// An Opener opens logs, with privileges that the caller may lack.
type Opener interface {
	Log(path string) (*os.File, error)
	Syslog() (*os.File, error)
}

// A Sink is where one log goes. It takes no lock, so a write that is stuck on the
// old file cannot hold up Reopen.
type Sink struct {
	opener  Opener
	path    string // Empty for an inherited stream or syslog.
	syslog  bool
	journal bool         // The stream is systemd's journal.
	dialled atomic.Int64 // When syslog was last tried, in seconds.
	current atomic.Pointer[os.File]
}

// Open opens a log. It succeeds even if syslog is not running, since that may start later: see
// Connected.
func Open(opener Opener, where wire.Log, standard *os.File) (*Sink, error) {
	s := &Sink{opener: opener}
	switch inherited := inheritedStream(string(where.File)); {
	case inherited != nil:
		s.current.Store(inherited)
	case where.File == "" && where.Syslog:
		s.syslog = true
		_ = s.Reopen()
		return s, nil
	case where.File == "" || where.File == "-":
		s.current.Store(standard)
	default:
		s.path = string(where.File)
	}
	err := s.Reopen()
	s.journal = isJournal(s.current.Load())
	return s, err
}

// Connected reports whether there is anywhere to write.
func (s *Sink) Connected() bool { return s.current.Load() != nil }

// File returns the log's file as it is now, or nil for syslog and standard error.
func (s *Sink) File() *os.File {
	file := s.current.Load()
	if s.syslog || file == os.Stderr {
		return nil
	}
	return file
}

// close leaves the standard streams open.
func (s *Sink) close() {
	if file := s.current.Load(); file != os.Stdout && file != os.Stderr {
		_ = file.Close()
	}
}

// Reopen switches to whatever the path names now. If it fails, the old file stays in use.
func (s *Sink) Reopen() (err error) {
	var next *os.File
	switch {
	case s.syslog:
		next, err = s.opener.Syslog()
	case s.path != "":
		next, err = s.opener.Log(s.path)
	}
	if next != nil {
		if old := s.current.Swap(next); old != nil {
			old.Close()
		}
	}
	return err
}

// Stat lets the access log see a pipe, and keep its writes small enough to stay whole.
func (s *Sink) Stat() (fs.FileInfo, error) { return s.current.Load().Stat() }

func (s *Sink) Write(p []byte) (int, error) {
	if s.syslog {
		return s.sendLines(p)
	}
	return s.write(p)
}

func (s *Sink) write(p []byte) (int, error) {
	written := 0
	for {
		file := s.current.Load()
		n, err := file.Write(p[written:])
		written += n
		if !errors.Is(err, os.ErrClosed) || file == s.current.Load() {
			return written, err
		}
	}
}

// Logger returns an error log that writes to s.
func (s *Sink) Logger(verbose bool) *slog.Logger {
	level := slog.LevelInfo
	if verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(errorLog{s}, &slog.HandlerOptions{Level: level}))
}
