package main

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestACMEAddressThatIsAddedLaterIsSent(t *testing.T) {
	a := newAuthority(t, ninetyDays)
	p := a.serve()
	a.awaitCertificate(challengeTLSPort, "a.test", nil)
	p.stop()

	var updated output
	a.fail(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/my-account/") {
			a.routes.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		a.routes.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(io.MultiWriter(&updated, w))
	})
	a.serve("--acme=b.test", "--acme-email=ada@a.test")
	a.awaitCertificate(challengeTLSPort, "b.test", nil)
	expectParts(t, updated.String(), "mailto:ada@a.test")
}
