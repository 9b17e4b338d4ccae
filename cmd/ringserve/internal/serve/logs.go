package serve

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/logfile"
)

// logs stay open until the process exits.
type logs struct {
	access io.Writer // Nil with --quiet.
	errors *slog.Logger
	files  []*logfile.File
}

func (l Logging) open() (*logs, error) {
	file, err := openLog("--error-log", l.ErrorLog, os.Stderr)
	if err != nil {
		return nil, err
	}
	level := slog.LevelInfo
	if l.Verbose {
		level = slog.LevelDebug
	}
	opened := &logs{
		errors: slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: level})),
		files:  []*logfile.File{file},
	}
	if l.Quiet {
		return opened, nil
	}
	if file, err = openLog("--access-log", l.AccessLog, os.Stdout); err != nil {
		return nil, err
	}
	opened.access = file
	opened.files = append(opened.files, file)
	return opened, nil
}

func openLog(flag, path string, standard *os.File) (*logfile.File, error) {
	file, err := logfile.Open(path, standard)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot open %s: %w; name a file in a folder that this user can write to",
			flag, path, cli.Cause(err))
	}
	return file, nil
}

func (l *logs) reopen() {
	for _, file := range l.files {
		if err := file.Reopen(); err != nil {
			l.errors.Error("cannot reopen a log, so the old file stays in use", "error", err)
		}
	}
	l.errors.Debug("handled SIGHUP")
}
