package serve

import (
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/httpx"
)

// pageFlags holds the flags for listings and error pages.
type pageFlags struct {
	Readme    bool           `help:"Show a folder's README under its listing. Markdown is rendered, without raw HTML."`
	Title     string         `placeholder:"TEXT" help:"The site's name, for its listings."`
	Style     cli.SiteFile   `placeholder:"/PATH" help:"A style sheet of the site, which listings load after their own."`
	ErrorPage cli.ErrorPages `placeholder:"STATUS=/PATH" sep:"none" help:"Send this file of the site with that status, such as 404=/missing.html. Repeatable."`
}

// urlFlags holds the flags that say where the site lies, and which other sites may read it.
type urlFlags struct {
	BasePath cli.BasePath `placeholder:"/PATH" unset:"/" help:"Where the site lies in URLs, for a proxy that does not strip it."`
	CORS     cli.Origins  `name:"cors" placeholder:"ORIGIN" sep:"none" help:"Let pages of this origin read responses, with credentials; * lets any page, without. Repeatable."`
}

func (s *Settings) setPagesAndURLs(config *httpx.Config) {
	config.Readme, config.Title, config.Style = s.Pages.Readme, s.Pages.Title, string(s.Pages.Style)
	config.ErrorPages = s.Pages.ErrorPage.ByStatus()
	config.BasePath, config.CORS = string(s.URLs.BasePath), s.URLs.CORS
}
