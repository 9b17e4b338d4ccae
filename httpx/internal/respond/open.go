package respond

import (
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
)

// open checks and opens a name in the request's mount. Every file that the loop opens for a response
// goes through it. It records what it opened in the responder's target.
func (x *Exchange) open(name []byte) (*files.File, error) {
	v, t := &x.view, &x.responder.target
	v.Locate(t, x.finding.mount, name)
	if err := v.Check(site.Read, t); err != nil {
		return nil, err
	}
	file, err := x.opening.Open(t.Mount.Root, t.Path)
	if err != nil {
		return nil, v.CheckFailure(site.Read, t, err)
	}
	if t.SetReal(file.RealName(), file.IsDir()) {
		if err := v.Check(site.Read, t); err != nil {
			file.Close()
			return nil, err
		}
	}
	return file, nil
}
