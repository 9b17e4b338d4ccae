package logs

import (
	"bytes"
	"fmt"
	"log/syslog"
	"os"
	"time"
)

// Package syslog dials for itself, which a confined process cannot.

func (s *Sink) sendLines(lines []byte) (sent int, err error) {
	for line := range bytes.Lines(lines) {
		now := time.Now()
		message := datagram(line, now)
		if _, err = s.write(message); err != nil && s.dialled.Swap(now.Unix()) != now.Unix() {
			if err = s.Reopen(); err == nil { // It has been restarted.
				_, err = s.write(message)
			}
		}
		if err != nil {
			break
		}
		sent += len(line)
	}
	return sent, err
}

// datagram gives a line of the error log its severity, in place of its time.
func datagram(line []byte, now time.Time) []byte {
	severity, line := cutSeverity(line)
	return fmt.Appendf(nil, "<%d>%s ringserve[%d]: %s", syslog.LOG_DAEMON|severity, now.Format(time.Stamp), os.Getpid(), line)
}
