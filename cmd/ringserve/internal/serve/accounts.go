package serve

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sign"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/signing"
)

// accountFlags holds the flags that protect paths and grant access to them.
type accountFlags struct {
	Protect          cli.Prefixes    `guard:"each" placeholder:"PREFIX" sep:"none" help:"Give this path, and all beneath it, only to users and signed links. Repeatable."`
	Accounts         store.DSN       `placeholder:"DSN" help:"Where users are kept: a SQLite file, or mysql://USER:PASSWORD@HOST:PORT/DATABASE. See ringserve user."`
	Auth             cli.Credentials `guard:"" placeholder:"NAME:PASSWORD" sep:"none" help:"A user who needs no database. Without --protect, --upload or a read rule, it makes everything private. Repeatable."`
	Htpasswd         string          `guard:"" placeholder:"FILE" help:"As --auth, for the users in a file that htpasswd has made."`
	OpenRegistration bool            `help:"Let anyone make an account, and so have all that is protected."`
	SecretFile       string          `placeholder:"FILE" help:"Accept the links that ringserve sign makes with this secret."`
}

func (p *preparation) addAccounts() error {
	flags := p.Accounts
	if err := cmp.Or(p.checkRights(), p.checkRegistration()); err != nil {
		return err
	}
	noCredentials := !flags.hasUsers() && flags.SecretFile == ""
	protecting := p.protectingSite()
	switch {
	case flags.OpenRegistration && flags.Accounts == "":
		return errors.New("--open-registration: there is nowhere to keep users; add --accounts, such as --accounts users.db")
	case noCredentials && len(flags.Protect) > 0:
		return errors.New("--protect: nobody could be let in; add --accounts for passwords, or --secret-file for signed links")
	case noCredentials && protecting != nil:
		return protecting.Blame("protect", errors.New("nobody could be let in; above the first table, add accounts for passwords, or secret-file for signed links"))
	case noCredentials:
		return nil
	}
	flags.Protect = p.protectedPrefixes()
	secret, err := p.readSecret()
	if err != nil {
		return err
	}
	// The printed settings omit the secret and the database's password, so a reload compares their hashes.
	p.service.Stamps = append(p.service.Stamps, fmt.Sprintf("%x %x", sha256.Sum256(secret), sha256.Sum256([]byte(flags.Accounts))))
	gate := accounts.New(secret, flags.OpenRegistration)
	gate.NoListing = p.Files.NoListing
	isRoot := func(prefix string) bool { return path.Clean(prefix) == "/" }
	gate.RootIsProtected = slices.ContainsFunc(flags.Protect, isRoot) ||
		slices.ContainsFunc(p.invocation.AllRules(), func(r *cli.Rule) bool { return r.Read != nil && isRoot(r.Prefix) && r.Match == "" })
	for _, site := range p.invocation.Sites { // All sites share the pages, which offer no link that one would refuse.
		gate.NoListing = gate.NoListing || site.NoListing != nil && *site.NoListing
		gate.RootIsProtected = gate.RootIsProtected || slices.ContainsFunc(site.Protect, isRoot)
	}
	if flags.SecretFile != "" && secret == nil {
		gate.SuspendLinks()
	}
	p.config.Protect, p.config.Authorize = flags.Protect, gate.Authorize
	return p.addUsers(gate)
}

// readSecret returns nil without --secret-file, and at a restart that cannot read the file.
func (p *preparation) readSecret() (signing.Secret, error) {
	file := p.Accounts.SecretFile
	if file == "" {
		return nil, nil
	}
	p.config.Withhold = append(p.config.Withhold, canonical(file))
	secret, err := sign.ReadSecret(file)
	if err != nil {
		return nil, p.doWithoutFile(file, err, "signed links get 503")
	}
	if warning := sign.Warning(secret); warning != "" {
		p.service.Warnf("%s", warning)
	}
	return secret, nil
}

// stampProtected lets a reload notice that a protected prefix is a link, and leads elsewhere.
// httpx.Config.Check calls it.
func (p *preparation) stampProtected(found authz.ProtectedPaths) {
	p.service.Stamps = append(p.service.Stamps, found.Links...)
	if p.restart {
		p.watchForLinks(found.Named)
	}
}
