package serve

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/internal/authz"
)

// protectedPrefixes returns --protect, or what stands in for it. Listed users who have nothing else
// to sign in for make the whole server private.
func (p *preparation) protectedPrefixes() []string {
	flags := &p.Accounts
	namesReaders := func(r *cli.Rule) bool { return r.Read != nil }
	switch {
	case len(flags.Protect) > 0 || p.protectingSite() != nil || slices.ContainsFunc(p.invocation.AllRules(), namesReaders):
	case p.hasUploads() && flags.listsUsers():
		p.service.Warnf("anyone can read everything, uploads too, since with --upload users sign in only to write; add --protect / for a private share")
	case p.hasUploads():
	case flags.listsUsers():
		return []string{"/"}
	default:
		p.service.Warnf("everything is public, since --accounts and --secret-file apply only to what --protect names")
	}
	return flags.Protect
}

// checkRights refuses rules that name users and could not work.
func (p *preparation) checkRights() error {
	uploads := slices.Clone(p.Uploads.Upload)
	for _, site := range p.invocation.Sites {
		uploads = append(uploads, site.Upload...)
	}
	for _, r := range p.invocation.AllRules() {
		key, names := "read", r.Read
		if len(names) == 0 && r.Write != nil {
			key, names = "write", r.Write
		}
		onlyLinks := len(names) == 0 && p.Accounts.SecretFile != ""
		switch {
		case names != nil && !p.Accounts.hasUsers() && !onlyLinks:
			return r.Blame(key, errors.New("nobody could sign in; above the first table, add accounts, htpasswd or auth"))
		case r.Write != nil && !slices.ContainsFunc(uploads, func(prefix string) bool { return overlaps(r, prefix) }):
			unused := fmt.Errorf("it has no effect, since the rule covers no upload prefix; correct the rule, or above the first table add upload = [%q]", folderOf(r))
			p.service.Warnf("%s", cli.OneLine(r.Blame("write", unused)))
		}
	}
	return nil
}

func folderOf(r *cli.Rule) string {
	folder, _ := r.Folder()
	return path.Clean("/" + folder)
}

func isWithin(inner, outer string) bool {
	in, out := segments(inner), segments(outer)
	return len(in) >= len(out) && slices.Equal(in[:len(out)], out)
}

func overlaps(r *cli.Rule, prefix string) bool {
	return isWithin(prefix, folderOf(r)) || isWithin(folderOf(r), prefix)
}

// checkRegistration refuses --open-registration unless, on each site, a rule names the writers of each upload prefix.
func (p *preparation) checkRegistration() error {
	if !p.Accounts.OpenRegistration {
		return nil
	}
	sites := p.invocation.Sites
	if p.config.Root != "" {
		sites = append([]*cli.Site{{}}, sites...)
	}
	for _, site := range sites {
		rules := slices.Concat(p.invocation.Rules, site.Rules)
		for _, prefix := range slices.Concat(p.Uploads.Upload, site.Upload) {
			if !slices.ContainsFunc(rules, func(r *cli.Rule) bool { return namesAllWriters(r, prefix) }) {
				return fmt.Errorf("--open-registration: with --upload, anyone could register and then replace or remove the files in %s; "+
					`add a [[rule]] with prefix = %[1]q and a write list, or with prefix = %q and write = ["{user}"]`, prefix, path.Join(prefix, authz.Owner))
			}
		}
	}
	return nil
}

// namesAllWriters reports whether a rule has a write list for all that is beneath a prefix.
func namesAllWriters(r *cli.Rule, prefix string) bool {
	folder := strings.TrimSuffix(path.Clean("/"+r.Prefix), "/"+authz.Owner)
	return r.Write != nil && r.Match == "" && isWithin(prefix, folder)
}

// warnOfUnknownUsers is for a server without a database, whose users are all known at the start.
func (p *preparation) warnOfUnknownUsers() {
	isUnknown := func(name string) bool { return name != authz.Owner && name != authz.Anyone && !p.listed.Has(name) }
	for _, r := range p.invocation.AllRules() {
		warn := func(key string, names []string) {
			if i := slices.IndexFunc(names, isUnknown); i >= 0 {
				p.service.Warnf("%s", cli.OneLine(r.Blame(key, fmt.Errorf("there is no user %s in --auth or --htpasswd", names[i]))))
			}
		}
		warn("read", r.HTTP().Read)
		warn("write", r.HTTP().Write)
	}
}

// namedUsers returns every name that a rule or a group has.
func (p *preparation) namedUsers() map[string]bool {
	named := map[string]bool{}
	add := func(names []string) {
		for _, name := range names {
			named[name] = true
		}
	}
	for _, members := range p.invocation.Groups {
		add(members)
	}
	for _, r := range p.invocation.AllRules() {
		add(r.Read)
		add(r.Write)
	}
	return named
}
