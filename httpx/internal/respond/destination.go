package respond

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has the Destination and Overwrite fields of MOVE and COPY, from sections 10.3 and 10.6 of RFC 4918.

var (
	errFragment    = &refusedWrite{http.StatusBadRequest, "a # in a name must be written as %23"}
	errOverwrite   = &refusedWrite{http.StatusBadRequest, "Overwrite must be T or F"}
	errTaken       = &refusedWrite{http.StatusPreconditionFailed, "the destination exists already"}
	errDestination = &refusedWrite{http.StatusBadRequest, `Destination must be one URL or absolute path, without ".."`}
	errOtherServer = &refusedWrite{http.StatusBadGateway, "the destination is not on this site"}
)

// destinationGuard says whether what exists at a destination may be replaced.
func (q *writeRequest) destinationGuard(r *http.Request, destination []byte) (upload.Guard, error) {
	overwrite := strings.ToUpper(cmp.Or(r.Header.Get("Overwrite"), "T"))
	if overwrite != "T" && overwrite != "F" {
		return upload.Guard{}, errOverwrite
	}
	return upload.Guard{Allows: q.mayBeneath(destination, site.Change), Condition: func(existing upload.Info) error {
		switch {
		case existing.Kind == upload.Missing:
			return nil
		case overwrite == "F":
			return errTaken
		}
		return q.may(site.Change, destination)
	}}, nil
}

// destinationOf returns the name in the site that a Destination field stands for. The client has
// written it as it sees the site, so it has the base path or a proxy's prefix.
func destinationOf(r *http.Request) ([]byte, error) {
	values := r.Header.Values("Destination")
	if len(values) != 1 {
		return nil, errDestination
	}
	return nameAt(r, values[0])
}

// nameAt is destinationOf for a URL in any field of a request.
func nameAt(r *http.Request, text string) ([]byte, error) {
	if strings.Contains(text, "#") {
		return nil, errFragment
	}
	target, err := url.Parse(text)
	if err != nil {
		return nil, errDestination
	}
	name, _, refusal := resolve.Path(nil, []byte(target.EscapedPath()))
	if refusal != 0 {
		return nil, errDestination
	}
	public := authz.PublicURLOf(r)
	prefix, _, _ := resolve.Path(nil, []byte(public.Prefix))
	name, inside := site.CutFolder(name, prefix)
	if !inside || target.Host != "" && !sameHost(target.Host, r.Host) && !sameHost(target.Host, public.Host) {
		return nil, errOtherServer
	}
	return name, nil
}

// sameHost ignores the ports, which proxies often drop or change.
func sameHost(a, b string) bool {
	return strings.EqualFold((&url.URL{Host: a}).Hostname(), (&url.URL{Host: b}).Hostname())
}
