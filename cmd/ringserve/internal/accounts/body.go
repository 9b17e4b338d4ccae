package accounts

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
)

// These keep forms that trickle from holding all of the server's handlers.
const (
	maxForm     = 16 << 10
	maxArriving = 128
	formTimeout = 10 * time.Second
)

var (
	errLongForm  = errors.New("the form is too long")
	errSlowForm  = errors.New("the form took too long to arrive")
	errBadForm   = errors.New("the form cannot be read")
	errManyForms = errors.New("too many forms are arriving")
)

// readForm accepts a POST with neither Origin nor Sec-Fetch-Site: no browser sent it, so no other site did.
func (g *Gate) readForm(r *http.Request) error {
	if g.origins.Check(r) != nil {
		return errCrossSite
	}
	defer g.arriving.Add(-1)
	if g.arriving.Add(1) > maxArriving {
		return errManyForms
	}
	var text []byte
	arrived := make(chan error, 1)
	go func(body io.Reader) { // A read has no deadline, but ends with its request.
		var err error
		text, err = io.ReadAll(io.LimitReader(body, maxForm+1))
		arrived <- err
	}(r.Body)
	select {
	case <-time.After(formTimeout):
		return errSlowForm
	case err := <-arrived:
		if len(text) > maxForm {
			return errLongForm
		}
		if r.Body = io.NopCloser(bytes.NewReader(text)); err != nil || r.ParseForm() != nil {
			return errBadForm
		}
		return nil
	}
}
