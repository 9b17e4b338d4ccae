package asynclog

import (
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"testing"
)

func TestSignaturesAreRedacted(t *testing.T) {
	const link = "/a?signature=secret"
	var out strings.Builder
	log, flush := New(slog.New(slog.NewTextHandler(&out, nil)))
	log.With("script", link).Warn(link, "text", link, "bytes", []byte(link), "error", errors.New(link),
		"url", &url.URL{RawQuery: "next=" + url.QueryEscape(link)}, slog.Group("group", "inner", link), "count", 7)
	flush()
	if line := out.String(); strings.Contains(line, "secret") || strings.Count(line, "REDACTED") != 7 || !strings.Contains(line, "count=7") {
		t.Errorf("the log holds %s", line)
	}
}
