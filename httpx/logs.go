package httpx

import (
	"cmp"
	"fmt"

	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/respond"
)

var logFormats = map[LogFormat]accesslog.Format{
	"": accesslog.Combined, LogCombined: accesslog.Combined, LogJSON: accesslog.JSON, LogExtended: accesslog.Extended,
}

// logOutputs returns the outputs of the access log, and the index of each site's output. bySite is nil
// if every site uses the first.
func (c Config) logOutputs() (outputs []accesslog.Output, bySite []int, err error) {
	differs := false
	for i, s := range append([]Site{{}}, c.Sites...) { // The first stands for Root.
		name := cmp.Or(s.LogFormat, c.LogFormat)
		format, ok := logFormats[name]
		if !ok {
			return nil, nil, fmt.Errorf("unknown log format %q", name)
		}
		index, writer := respond.NoLog, s.AccessLog
		if writer == nil {
			writer = c.AccessLog
		}
		switch {
		case s.NoAccessLog || writer == nil:
		case i > 0 && s.AccessLog == nil && s.LogFormat == "":
			index = bySite[0]
		default:
			index, outputs = len(outputs), append(outputs, accesslog.Output{Writer: writer, Format: format})
		}
		bySite, differs = append(bySite, index), differs || index != 0
	}
	if !differs {
		bySite = nil
	}
	return outputs, bySite, nil
}
