package supervisor

import (
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
)

// logWarnings logs the warnings of a reload that keeps the serving process. A new process logs its own
// warnings, so that they also appear under an older supervisor.
func (s *supervisor) logWarnings(plan wire.Plan) {
	for _, warning := range plan.Warnings {
		s.log.Warn(warning)
	}
}

// printWarnings returns the warnings of the configuration in force, a line each. It also
// prints them, unless the error log is standard error and so has shown them.
func (s *supervisor) printWarnings() string {
	s.mu.Lock()
	warnings, errorLog := s.plan.Warnings, s.plan.ErrorLog
	s.mu.Unlock()
	if len(warnings) == 0 {
		return ""
	}
	text := "Warning: " + strings.Join(warnings, "\nWarning: ")
	onStandardError := errorLog.File == "-" || errorLog.File == "" && !errorLog.Syslog
	if !onStandardError {
		s.out.Printf("%s", text)
	}
	return text + "\n"
}
