package bridge

import (
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/internal/authz"
)

// A Redirect is the Outcome of a handler that has answered with a 2xx status and X-Accel-Redirect.
// Whatever body it wrote has been discarded.
type Redirect struct {
	Targets []string        // The field's values that are not empty. There is at least one.
	Fields  *message.Fields // The handler's other fields.
}

// findRedirect returns nil for a response that is sent as it is.
func findRedirect(status int, header http.Header) *Redirect {
	var targets []string
	for name, values := range header {
		if !strings.EqualFold(name, authz.AccelRedirect) {
			continue
		}
		for _, value := range values {
			if authz.Redirects(status, value) {
				targets = append(targets, value)
			}
		}
	}
	if len(targets) == 0 {
		return nil
	}
	return &Redirect{targets, &newHead(status, header, message.UnknownLength).Fields}
}
