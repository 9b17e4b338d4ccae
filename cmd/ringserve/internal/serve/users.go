package serve

import (
	"fmt"
	"maps"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/listed"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

func (a *accountFlags) listsUsers() bool { return len(a.Auth) > 0 || a.Htpasswd != "" }

func (a *accountFlags) hasUsers() bool { return a.listsUsers() || a.Accounts != "" }

// addUsers gives the gate its sources of users, and the server the pages for signing in.
func (p *preparation) addUsers(gate *accounts.Gate) error {
	if !p.Accounts.hasUsers() {
		return nil
	}
	p.config.SignInPath = accounts.SignInPath
	maps.Copy(p.config.Routes, gate.Routes())
	named := p.namedUsers()
	gate.IsReserved = func(name string) bool { return named[name] }
	if err := p.addListedUsers(gate); err != nil {
		return err
	}
	if p.Accounts.Accounts == "" {
		p.warnOfUnknownUsers()
		return nil
	}
	return p.addDatabase(gate)
}

// addListedUsers gives the gate the users of --auth and --htpasswd.
func (p *preparation) addListedUsers(gate *accounts.Gate) error {
	if !p.Accounts.listsUsers() {
		return nil
	}
	p.listed = &listed.Users{}
	gate.AdmitListed(p.listed)
	for _, user := range p.Accounts.Auth {
		if err := p.listed.AddPassword(user.Name, user.Password); err != nil {
			return fmt.Errorf("--auth: %w", err)
		}
	}
	err := p.readHtpasswd()
	if err != nil {
		gate.IsReserved = func(string) bool { return true } // Any name could be one of the file's.
	}
	p.service.Stamps = append(p.service.Stamps, p.listed.Stamp())
	return p.doWithoutFile(p.Accounts.Htpasswd, err, "the file's users cannot sign in, and nobody can register")
}

func (p *preparation) readHtpasswd() error {
	path := p.Accounts.Htpasswd
	if path == "" {
		return nil
	}
	p.config.Withhold = append(p.config.Withhold, canonical(path))
	content, err := cli.ReadAll(path, listed.MaxFile)
	if err != nil {
		return fmt.Errorf("--htpasswd: cannot read %s: %w; %s", path, cli.Cause(err), remedy(err, "a file that htpasswd -B has made"))
	}
	if err := p.listed.AddFile(path, content); err != nil {
		return fmt.Errorf("--htpasswd: %w", err)
	}
	if len(p.listed.Names()) == len(p.Accounts.Auth) {
		p.service.Warnf("--htpasswd: %q has no users; add one with htpasswd -B, and reload", path)
	}
	return nil
}

// checkListedNames refuses a listed user who is also among the database's names. users may be nil.
// A failure to read those is temporary.
func checkListedNames(users *listed.Users, readNames func() ([]string, error)) (temporary bool, err error) {
	if users == nil {
		return false, nil
	}
	names, err := readNames()
	for _, name := range names {
		if users.Has(name) {
			return false, fmt.Errorf("--accounts: the user %s is in %s too; keep one of the two", name, users.Origin(name))
		}
	}
	return err != nil, err
}
