package logs

import (
	"bytes"
	"fmt"
	"log/syslog"
	"os"
	"syscall"
)

var severities = map[string]syslog.Priority{
	"level=DEBUG": syslog.LOG_DEBUG, "level=INFO": syslog.LOG_INFO, "level=WARN": syslog.LOG_WARNING, "level=ERROR": syslog.LOG_ERR,
}

// cutSeverity takes the time and the level from a line of the error log. Any other line stays whole, at LOG_INFO.
func cutSeverity(line []byte) (severity syslog.Priority, rest []byte) {
	if words := bytes.SplitN(line, []byte(" "), 3); len(words) == 3 {
		if own, ok := severities[string(words[1])]; ok {
			return own, words[2]
		}
	}
	return syslog.LOG_INFO, line
}

// isJournal reports whether file is systemd's journal. A service's children inherit the
// variable wherever their output goes, so systemd.exec(5) says to compare it with the file.
func isJournal(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

// Priority returns what a line to file must begin with to have that severity in systemd's
// journal. It is empty if file is not the journal.
func Priority(file *os.File, severity syslog.Priority) string {
	if !isJournal(file) {
		return ""
	}
	return fmt.Sprintf("<%d>", severity)
}

// errorLog writes a line of the error log at each call, as slog gives them.
type errorLog struct{ sink *Sink }

func (e errorLog) Write(line []byte) (int, error) {
	if !e.sink.journal {
		return e.sink.Write(line)
	}
	severity, _ := cutSeverity(line)
	if _, err := e.sink.Write(fmt.Appendf(nil, "<%d>%s", severity, line)); err != nil {
		return 0, err
	}
	return len(line), nil
}
