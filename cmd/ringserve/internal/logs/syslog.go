package logs

import (
	"bytes"
	"fmt"
	"log/syslog"
	"os"
	"time"
)

// sendLines sends each line to syslog. It does not use package syslog, which dials the socket itself:
// a confined process cannot.
func (s *Sink) sendLines(lines []byte) (sent int, err error) {
	for line := range bytes.Lines(lines) {
		now := time.Now()
		message := datagram(line, now)
		_, err = s.write(message)
		if err != nil && s.dialled.Swap(now.Unix()) != now.Unix() {
			// The syslog daemon may have been restarted. Reconnecting is tried once a second.
			err = s.Reopen()
			if err == nil {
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
