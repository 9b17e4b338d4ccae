package accounts

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/ringserve/ringserve/internal/authz"
)

// These limits keep slowly sent forms from occupying all of the server's handlers.
const (
	maxForm         = 16 << 10
	maxFormsReading = 128
	formTimeout     = 10 * time.Second
)

var (
	errLongForm  = errors.New("the form is too long")
	errSlowForm  = errors.New("the form took too long to arrive")
	errBadForm   = errors.New("the form cannot be read")
	errManyForms = errors.New("too many forms are arriving")
)

func (g *Gate) readForm(w http.ResponseWriter, r *http.Request) error {
	if err := authz.CheckOrigin(r); err != nil {
		return err
	}
	defer g.formsReading.Add(-1)
	if g.formsReading.Add(1) > maxFormsReading {
		return errManyForms
	}
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(formTimeout)); err != nil {
		return errBadForm
	}
	text, err := io.ReadAll(io.LimitReader(r.Body, maxForm+1))
	r.Body = io.NopCloser(bytes.NewReader(text))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSlowForm
	case len(text) > maxForm:
		return errLongForm
	case err != nil || r.ParseForm() != nil:
		return errBadForm
	}
	return nil
}
