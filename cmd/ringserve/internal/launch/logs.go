package launch

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logfile"
)

// Logs stay open until the process exits.
type Logs struct {
	errors *slog.Logger
	files  []*logfile.File
}

// OpenLogs opens the error log.
func OpenLogs(flags cli.Errors) (*Logs, error) {
	l := new(Logs)
	file, err := l.Open("--error-log", flags.ErrorLog, os.Stderr)
	if err != nil {
		return nil, err
	}
	level := slog.LevelInfo
	if flags.Verbose {
		level = slog.LevelDebug
	}
	l.errors = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: level}))
	return l, nil
}

// Open adds a log that SIGHUP reopens. Without a path it is the standard stream.
func (l *Logs) Open(flag, path string, standard *os.File) (*logfile.File, error) {
	file, err := logfile.Open(path, standard)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot open %s: %w; name a file in a folder that this user can write to",
			flag, path, cli.Cause(err))
	}
	l.files = append(l.files, file)
	return file, nil
}

func (l *Logs) reopen() {
	for _, file := range l.files {
		if err := file.Reopen(); err != nil {
			l.errors.Error("cannot reopen a log, so the old file stays in use", "error", err)
		}
	}
	l.errors.Debug("handled SIGHUP")
}
