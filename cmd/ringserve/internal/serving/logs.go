package serving

import (
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logs"
	"github.com/ringserve/ringserve/internal/asynclog"
)

// A SiteLog is an access log that only some sites write to.
type SiteLog struct {
	Blame  func(error) error // It adds to an error where the log was configured.
	Writer io.Writer         // It is set before Start, except in a trial.
}

// AddSiteLog has a log opened at the start, and reopened with the others.
func (s *Service) AddSiteLog(path string, blame func(error) error) {
	if s.SiteLogs == nil {
		s.SiteLogs = map[string]*SiteLog{}
	}
	s.SiteLogs[path] = &SiteLog{Blame: blame}
}

// SiteLogPaths returns the keys of SiteLogs in order.
func (s *Service) SiteLogPaths() []string { return slices.Sorted(maps.Keys(s.SiteLogs)) }

// LogError explains why a log cannot be opened.
func LogError(path string, err error) error {
	return fmt.Errorf("cannot open %s: %w; name a file in a folder that this user can write to", path, cli.Cause(err))
}

func blameFlag(flag string) func(error) error {
	return func(err error) error { return fmt.Errorf("%s: %w", flag, err) }
}

func (p *process) openLogs() (access io.Writer, err error) {
	s := p.service
	errorLog, err := p.openLog(blameFlag("--error-log"), s.Errors.ErrorLog, os.Stderr)
	if err != nil {
		return nil, err
	}
	p.log = errorLog.Logger(s.Errors.Verbose)
	background, flush := asynclog.New(p.log)
	p.backgroundLog, s.AtExit = background, append(s.AtExit, flush)
	if p.restarted {
		p.log = background // A pipe that is full must not hold up a restart.
	}
	p.setCrashOutput()
	for _, path := range s.SiteLogPaths() {
		log := s.SiteLogs[path]
		log.Writer, err = p.openLog(log.Blame, path, os.Stdout)
		if err != nil {
			return nil, err
		}
	}
	if !s.KeepsAccessLog {
		return nil, nil
	}
	return p.openLog(blameFlag("--access-log"), s.AccessLog, os.Stdout)
}

// openLog opens one log. At a restart, a file that cannot be opened is replaced by a substitute until
// it can.
func (p *process) openLog(blame func(error) error, path string, standard *os.File) (*logs.Sink, error) {
	s := p.service
	sink, err := logs.Open(p, s.logAt(path), standard)
	if err != nil {
		err = blame(LogError(path, err))
		if !p.restarted {
			return nil, err
		}
		opener, consequence := &substitutingOpener{Opener: p, substitute: discardFile}, "requests are not logged until the file opens"
		if standard == os.Stderr {
			opener.substitute, consequence = copyOfStandardError, "errors go to standard error until the file opens"
		}
		s.Omissions = append(s.Omissions, Omission{Cause: err, Consequence: consequence})
		sink, err = logs.Open(opener, s.logAt(path), standard)
		if err != nil {
			return nil, err
		}
		p.substituted = append(p.substituted, sink)
	}
	p.sinks, s.NoSyslog = append(p.sinks, sink), s.NoSyslog || !sink.Connected()
	return sink, nil
}

// A substitutingOpener gives the substitute for the first Log, and the real file after that.
type substitutingOpener struct {
	logs.Opener
	substitute func() (*os.File, error)
}

func (o *substitutingOpener) Log(path string) (*os.File, error) {
	if substitute := o.substitute; substitute != nil {
		o.substitute = nil
		return substitute()
	}
	return o.Opener.Log(path)
}

func discardFile() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_WRONLY, 0) }

func copyOfStandardError() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), os.Stderr.Name()), nil
}

// retryLog reopens the sink every second until that works. The new reader of a named pipe blocks until
// then.
func (p *process) retryLog(sink *logs.Sink) {
	for {
		time.Sleep(time.Second)
		if sink.Reopen() == nil {
			p.setCrashOutput()
			p.log.Info("a log that was missing at the restart is open again")
			return
		}
	}
}

// setCrashOutput sends a crash's stack trace to the error log too, since a daemon has no standard
// error.
func (p *process) setCrashOutput() {
	_ = debug.SetCrashOutput(p.sinks[0].File(), debug.CrashOptions{})
}
