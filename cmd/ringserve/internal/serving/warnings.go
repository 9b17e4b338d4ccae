package serving

import (
	"fmt"
	"slices"
)

// maxWarnings bounds what a start or a reload reports. "ringserve check" prints them all.
const maxWarnings = 20

// Warnf records a probable mistake in the configuration that does not stop the server.
// The message is one line. Call it from Prepare.
func (s *Service) Warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Service) firstWarnings() []string {
	more := len(s.Warnings) - maxWarnings
	if more <= 0 {
		return s.Warnings
	}
	return append(slices.Clip(s.Warnings[:maxWarnings]), fmt.Sprintf("%d more, which ringserve check lists", more))
}
