package httpx

import (
	"fmt"

	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/siteurl"
)

// setURLs checks BasePath and CORS, and puts them in answers.
func (c Config) setURLs(answers *respond.Config) error {
	base, err := siteurl.Prefix([]byte(c.BasePath))
	if err != nil {
		return fmt.Errorf("base path %q: %w", c.BasePath, err)
	}
	name, _, _ := resolve.Path(nil, base)
	answers.BasePath, answers.BaseName = string(base), string(name)
	answers.CORS, err = respond.NewCORS(c.CORS)
	return err
}

// setPages checks the settings of listings and error pages, and puts them in answers.
func (c Config) setPages(answers *respond.Config) (err error) {
	answers.Look = page.Look{Title: c.Title, ShowsReadme: c.Readme}
	if c.Style != "" {
		answers.Look.StyleName, err = siteurl.FileName(c.Style)
		if err != nil {
			return fmt.Errorf("style: %w", err)
		}
	}
	if len(c.ErrorPages) > 0 {
		answers.ErrorPages = map[int]*respond.ErrorFile{}
	}
	for status, path := range c.ErrorPages {
		if status < 400 || status > 599 {
			return fmt.Errorf("error page: %d is not a status from 400 to 599", status)
		}
		name, err := siteurl.FileName(path)
		if err != nil {
			return fmt.Errorf("error page for %d: %w", status, err)
		}
		answers.ErrorPages[status] = &respond.ErrorFile{Name: []byte(name)}
	}
	return nil
}
