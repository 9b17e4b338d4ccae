package httpx

import (
	"cmp"
	"fmt"

	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
)

var logFormats = map[LogFormat]accesslog.Format{
	"": accesslog.Combined, LogCombined: accesslog.Combined, LogJSON: accesslog.JSON, LogExtended: accesslog.Extended,
}

// settingsOf returns a site's settings, with the Config's in place of those that it leaves out.
func (c Config) settingsOf(s Site) site.Settings {
	noListing, noArchive := *cmp.Or(s.NoListing, &c.NoListing), *cmp.Or(s.NoArchive, &c.NoArchive)
	if s.Symlinks == "" && len(s.SymlinksInto) == 0 {
		s.SymlinksInto = c.SymlinksInto
	}
	return site.Settings{
		Index:   cmp.Or(s.Index, c.Index, "index.html"),
		Listing: !noListing, Archives: !noArchive,
		Symlinks: files.Symlinks(cmp.Or(s.Symlinks, c.Symlinks)), SymlinksInto: s.SymlinksInto,
	}
}

// logOutputs returns the outputs of the access log, and respond.Config.LogOutputs.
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
