package serve

import "github.com/ringserve/ringserve/cmd/ringserve/internal/serving"

// doWithout returns err at a first start, a reload, an upgrade or a check. At a restart
// it has err logged and returns nil, and the caller must refuse whatever depends on the
// missing thing. It may also be called from BeforeSandbox and Start.
func (p *preparation) doWithout(err error, consequence string) error {
	if err == nil || !p.restart {
		return err
	}
	p.service.Omissions = append(p.service.Omissions, serving.Omission{Cause: err, Consequence: consequence})
	return nil
}

// doWithoutFile is doWithout for a file that is read during Prepare.
func (p *preparation) doWithoutFile(_ string, err error, consequence string) error {
	return p.doWithout(err, consequence)
}
