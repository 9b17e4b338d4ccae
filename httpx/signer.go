package httpx

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/signing"
)

// maxDownloadName is the longest name that common file systems take.
const maxDownloadName = 255

// A Signer makes and verifies links that expire. They are the links of "ringserve sign",
// so the command accepts them if it has the same secret. Any goroutine may call its methods.
type Signer struct{ secret signing.Secret }

// NewSigner needs a random secret of at least 32 bytes. That of the command is the
// content of its --secret-file, without final line ends.
func NewSigner(secret []byte) (*Signer, error) {
	if len(secret) < signing.MinSecret {
		return nil, fmt.Errorf("httpx: the secret has %d bytes, and needs %d", len(secret), signing.MinSecret)
	}
	return &Signer{bytes.Clone(secret)}, nil
}

// A Link says what a signed link gives.
type Link struct {
	Path    string    // The site's own path, not encoded.
	Expires time.Time // After this, no transfer can begin or resume.

	Recursive bool   // Path is a folder, and the link gives all beneath it, archives too.
	Archive   bool   // Path is a folder, and the link gives only its archive.
	Name      string // What a file or an archive is saved as. It may be empty.

	// Upload makes a link that creates Path by PUT. It neither replaces nor reads a file.
	Upload bool
}

// Sign returns an encoded path with its query. The caller puts the site's URL before it.
func (s *Signer) Sign(link Link) (string, error) {
	switch err := link.check(); {
	case err != nil:
		return "", err
	case len(s.secret) == 0:
		return "", errors.New("httpx: the Signer is not from NewSigner")
	case link.Upload:
		return s.secret.UploadLink(link.Path, link.Expires), nil
	case link.Recursive:
		return s.secret.FolderLink(link.Path, link.Expires), nil
	case link.Name != "":
		return s.secret.NamedLink(link.Path, link.Archive, link.Name, link.Expires), nil
	}
	return s.secret.Link(link.Path, link.Archive, link.Expires), nil
}

func (l Link) check() error {
	isFolder := strings.HasSuffix(l.Path, "/") || path.Clean("/"+l.Path) == "/"
	switch {
	case strings.Contains(l.Path, "://") || slices.Contains(strings.Split(l.Path, "/"), ".."):
		return errors.New(`give the path alone, with no host and no "..", such as /private/big.iso`)
	case l.Expires.IsZero():
		return errors.New("a link needs a time at which it expires")
	case l.Upload && (isFolder || l.Recursive || l.Archive || l.Name != ""):
		return errors.New("an upload link creates one file; give its whole path, such as /inbox/report.pdf, and ask for no folder, archive or name")
	case l.Recursive && l.Archive:
		return errors.New("a recursive link includes the archive; ask for only one of them")
	case l.Name == "":
		return nil
	case l.Recursive || isFolder && !l.Archive:
		return errors.New("a name is for one file or one archive, and this link is for a folder")
	case len(l.Name) > maxDownloadName:
		return fmt.Errorf("the name has %d bytes, and may have %d", len(l.Name), maxDownloadName)
	case l.Name == "." || l.Name == ".." || !utf8.ValidString(l.Name) || strings.ContainsAny(l.Name, `/\`) || strings.ContainsFunc(l.Name, unicode.IsControl):
		return fmt.Errorf("%q is not a file's name; give one in UTF-8, without slashes or control characters", l.Name)
	}
	return nil
}

// Authorize admits a GET or HEAD whose URL is a valid link, and a PUT whose URL is a valid upload link,
// as the user "(link)". Its refusal is a 403.
//
// Use it as Config.Authorize, or call it from there with the same request. The server then keeps a
// recursive link inside its folder, and sends a link's Name. Called elsewhere, it only checks the URL,
// and refuses a PUT, since nothing would keep that from replacing a file.
func (s *Signer) Authorize(r *http.Request) (user string, refusal http.Handler) {
	grant, err := s.secret.VerifyRequest(r, time.Now())
	upload := r.Method == http.MethodPut
	if len(s.secret) == 0 || upload && !authz.TakesTerms(r) {
		err = signing.ErrUnsigned
	}
	if err != nil {
		return "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			http.Error(w, "403 Forbidden: "+err.Error()+".", http.StatusForbidden)
		})
	}
	if authz.TakesTerms(r) {
		authz.SetTerms(r, authz.Terms{Link: &authz.Link{Folder: grant.Folder, Query: grant.Query, Name: grant.Name, Upload: upload}})
	}
	return signing.User, nil
}
