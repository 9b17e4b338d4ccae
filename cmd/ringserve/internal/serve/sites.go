package serve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/serving"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/supervisor"
	"github.com/ringserve/ringserve/httpx"
)

func checkIndex(index string) error {
	if strings.Contains(index, "/") || index == "." || index == ".." {
		return fmt.Errorf("%q is a path; give a file's name, such as index.html", index)
	}
	return nil
}

func (p *preparation) addSites() (err error) {
	for _, table := range p.invocation.Sites {
		site := httpx.Site{Hosts: table.Hosts, Root: table.Root}
		if err := p.addTree(site.Root, " for "+strings.Join(site.Hosts, ", "), true); err != nil {
			return table.Blame("root", err)
		}
		site.Mounts, err = p.addMounts(table.Mount, site.Hosts[0])
		if err != nil {
			return table.Blame("mount", err)
		}
		site.Rules, err = p.rules(table.Rules)
		if err != nil {
			return err
		}
		if err := p.applySiteSettings(&site, table); err != nil {
			return err
		}
		if len(table.Header) > 0 {
			site.Rules = slices.Insert(site.Rules, 0, httpx.Rule{Prefix: "/", Header: table.Header.HTTP()})
		}
		p.config.Sites = append(p.config.Sites, site)
	}
	return nil
}

// applySiteSettings gives a site what its table sets for itself, except what addSymlinks handles.
func (p *preparation) applySiteSettings(site *httpx.Site, table *cli.Site) error {
	if err := checkIndex(table.Index); err != nil {
		return table.Blame("index", err)
	}
	site.Index, site.NoListing, site.NoArchive, site.Protect = table.Index, table.NoListing, table.NoArchive, table.Protect
	site.Upload = table.Upload
	if table.LogFormat != nil {
		site.LogFormat = *table.LogFormat
	}
	path, kept := p.accessLogOf(table)
	site.NoAccessLog = !kept
	if isCommon := !p.Logging.Quiet && path == p.Logging.AccessLog; kept && !isCommon && p.service.SiteLogs[path] == nil {
		p.service.AddSiteLog(path, func(err error) error { return table.Blame("access-log", err) })
	}
	return nil
}

// accessLogOf returns where a site's requests are logged, and whether they are.
func (p *preparation) accessLogOf(table *cli.Site) (path string, kept bool) {
	quiet := p.Logging.Quiet && table.AccessLog == ""
	return cmp.Or(table.AccessLog, p.Logging.AccessLog), !*cmp.Or(table.Quiet, &quiet)
}

// attachSiteLogs gives the sites the logs that the serving process has opened for them.
func (p *preparation) attachSiteLogs(sites []httpx.Site) {
	for i, table := range p.invocation.Sites {
		if path, kept := p.accessLogOf(table); kept && p.service.SiteLogs[path] != nil {
			sites[i].AccessLog = p.service.SiteLogs[path].Writer
		}
	}
}

func (p *preparation) checkSiteLogs() error {
	for _, path := range p.service.SiteLogPaths() {
		if err := supervisor.CheckLog(path); err != nil {
			return p.service.SiteLogs[path].Blame(serving.LogError(path, err))
		}
	}
	return nil
}

// protectingSite returns the first site that has protected prefixes of its own, or nil.
func (p *preparation) protectingSite() *cli.Site {
	if i := slices.IndexFunc(p.invocation.Sites, func(s *cli.Site) bool { return len(s.Protect) > 0 }); i >= 0 {
		return p.invocation.Sites[i]
	}
	return nil
}
