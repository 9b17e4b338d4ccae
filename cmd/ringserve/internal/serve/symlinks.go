package serve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
	"github.com/ringserve/ringserve/conn"
)

// maxLinkTargets bounds the folders of one site, since a look-up compares a link with each.
const maxLinkTargets = 1024

// addSymlinks applies --symlinks and --symlinks-into, and each site's keys of those names.
func (p *preparation) addSymlinks() error {
	added := map[string]bool{}
	if err := p.addLinkTargets(p.Files.SymlinksInto, p.Files.Symlinks, added); err != nil {
		return fmt.Errorf("--symlinks-into: %w", err)
	}
	p.config.SymlinksInto = slices.Clone(p.Files.SymlinksInto)
	followsAll := p.config.Root != "" && p.Files.Symlinks == conn.SymlinksFollow
	for i, table := range p.invocation.Sites {
		site := &p.config.Sites[i]
		if table.Symlinks != nil {
			site.Symlinks = *table.Symlinks
		}
		policy := cmp.Or(site.Symlinks, p.Files.Symlinks)
		if err := p.addLinkTargets(table.SymlinksInto, policy, added); err != nil {
			return table.Blame("symlinks-into", err)
		}
		site.SymlinksInto = slices.Clone(table.SymlinksInto)
		followsAll = followsAll || policy == conn.SymlinksFollow
	}
	if followsAll {
		p.service.Sandbox.More = append(p.service.Sandbox.More, sandbox.AnyFile("--symlinks follow widens it to reading any file"))
	}
	return nil
}

// addLinkTargets adds, like roots, the folders that are not in added yet.
func (p *preparation) addLinkTargets(folders []string, policy conn.Symlinks, added map[string]bool) error {
	switch {
	case len(folders) == 0:
		return nil
	case policy == conn.SymlinksNever:
		return errors.New("symlinks is never, so no link would lead there; set it to beneath, or name no folder")
	case policy == conn.SymlinksFollow:
		return errors.New("symlinks is follow, so links would lead anywhere; set it to beneath to keep them to these folders")
	case len(folders) > maxLinkTargets:
		return fmt.Errorf("there are more than %d folders; name one that holds several", maxLinkTargets)
	}
	for _, folder := range folders {
		if added[folder] {
			continue
		}
		added[folder] = true
		if err := p.addTree(folder, " by way of links", false); err != nil {
			return err
		}
	}
	return nil
}

// relocateLinkTargets is relocate for the folders that links may lead into, and must follow it.
// The links on disk still hold the paths that the user gave, so the server gets those too.
func (p *preparation) relocateLinkTargets(jail string) {
	p.hooks.Chroot, p.hooks.Aliases = jail, map[string][]string{}
	move := func(folders []string) {
		for i, given := range folders {
			moved := p.trees.real[given]
			folders[i] = moved
			if alias := absolute(given); !slices.Contains(p.hooks.Aliases[moved], alias) {
				p.hooks.Aliases[moved] = append(p.hooks.Aliases[moved], alias)
			}
		}
	}
	move(p.config.SymlinksInto)
	for _, site := range p.config.Sites {
		move(site.SymlinksInto)
	}
}
