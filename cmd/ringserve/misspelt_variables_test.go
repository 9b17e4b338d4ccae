package main

import (
	"strings"
	"testing"
)

func TestEachCommandWarnsOnceOfAMisspeltVariable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "auto")
	for line, status := range map[string]int{
		"sign /a --secret-file missing":  exitFailure,
		"user list --accounts missing":   exitFailure,
		"ctl status --control ./missing": exitFailure,
		"check":                          0,
	} {
		// The server's own variables are usual where these commands run, as in its container.
		p := f.program(binary, "root", strings.Fields(line)...).with("RINGSERVE_CONTRL=a", "RINGSERVE_RATE=1MiB/s")
		got := p.start().expectExit(status).stderr.String()
		if strings.Count(got, "did you mean RINGSERVE_CONTROL?") != 1 || strings.Contains(got, "RINGSERVE_RATE") {
			t.Errorf("%s prints %q", line, got)
		}
	}
}
