package httpx

import (
	"cmp"

	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/private"
)

// newSites opens the trees, and prepares the rules and routes.
func (c Config) newSites() (*site.Set, error) {
	hooks := private.Get(&c)
	config := site.Config{
		Root: c.Root, Mounts: c.Mounts, VirtualHosts: c.VirtualHosts, Rules: siteRules(c.Rules), Routes: c.Routes,
		Protect: c.Protect, Authorize: c.Authorize, SignInPath: c.SignInPath,
		Withhold: c.Withhold, Unavailable: hooks.Unavailable, Hidden: c.Hidden,
		Upload: c.Upload, OpenUpload: c.OpenUpload, UploadsMayBeMissing: hooks.UploadsMayBeMissing,
		Settings: c.settingsOf(Site{}), Chroot: hooks.Chroot, Aliases: hooks.Aliases, Explains: hooks.Explain != nil,
	}
	for _, s := range c.Sites {
		config.Sites = append(config.Sites, site.SiteConfig{
			Hosts: s.Hosts, Root: s.Root, Mounts: s.Mounts, Rules: siteRules(s.Rules), Protect: s.Protect, Settings: c.settingsOf(s),
			Upload: s.Upload,
		})
	}
	return site.New(config)
}

func siteRules(rules []Rule) []site.Rule {
	converted := make([]site.Rule, len(rules))
	for i, rule := range rules {
		converted[i] = site.Rule(rule)
	}
	return converted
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
