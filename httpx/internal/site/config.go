package site

import (
	"net/http"
	"net/netip"

	"github.com/ringserve/ringserve/internal/files"
)

// A Config says what to serve. Its fields are those of httpx.Config, which describes them.
type Config struct {
	Root         string
	Mounts       map[string]string
	VirtualHosts bool
	Sites        []SiteConfig
	Rules        []Rule
	Routes       map[string]http.Handler

	Explains bool // View.Explain will be called.

	Protect    []string
	Authorize  func(*http.Request) (user string, refusal http.Handler)
	SignInPath string

	Withhold, Unavailable []string
	Hidden                bool

	Upload     []string
	OpenUpload bool

	Settings // For Root.

	// These are the fields of authz.Hooks.
	Chroot  string
	Aliases map[string][]string

	UploadsMayBeMissing bool
}

// Settings are what each site may choose for itself. Nothing in them is inherited here.
type Settings struct {
	Index             string
	Listing, Archives bool
	Symlinks          files.Symlinks
	SymlinksInto      []string
}

// A SiteConfig is httpx.Site.
type SiteConfig struct {
	Hosts  []string
	Root   string
	Mounts map[string]string
	Rules  []Rule

	Protect []string
	Upload  []string
	Settings
}

// A Rule is httpx.Rule.
type Rule struct {
	Prefix, Match string
	UserAgent     []string

	Admits func(client netip.Addr) bool
	Header http.Header

	Read, Write []string

	Redirect         string
	RedirectStatus   int
	Exact            bool
	Type, Encoding   string
	Hide             []string
	DotNames         []string
	Listing, Archive *bool
	ClientRate       int64
	Internal         bool
}
