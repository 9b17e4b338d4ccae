package serve

import "github.com/ringserve/ringserve/cmd/ringserve/internal/cli"

// loadNetworks reads the files of networks that the flags and the rules name.
func (p *preparation) loadNetworks() error {
	files := &p.networkFiles
	files.Tolerate = func(path string, err error) error {
		return p.doWithoutFile(path, err, "that list denies every address, and allows and exempts none")
	}
	if err := p.Sharing.Check(); err != nil {
		return err
	}
	if err := files.Apply(&p.Sharing, &p.service.Sharing); err != nil {
		return err
	}
	for _, rule := range p.invocation.AllRules() {
		if err := files.Read(cli.AllowKey, rule.Allow); err != nil {
			return rule.Blame("allow", err)
		}
		if err := files.Read(cli.DenyKey, rule.Deny); err != nil {
			return rule.Blame("deny", err)
		}
	}
	p.service.Stamps = append(p.service.Stamps, files.Stamps...)
	p.service.Warnings = append(p.service.Warnings, files.Warnings...)
	return nil
}
