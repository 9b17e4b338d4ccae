package message

import (
	"mime"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/letters"
)

// Attachment returns the Content-Disposition of a download. A name that needs filename* also gets
// a filename in ASCII, for clients such as curl that read no other (RFC 6266 appendix D).
func Attachment(name string) string {
	format := func(name string) string {
		return mime.FormatMediaType("attachment", map[string]string{"filename": name})
	}
	exact := format(strings.ToValidUTF8(name, "_"))
	parameter, encoded := strings.CutPrefix(exact, "attachment; filename*=")
	if !encoded {
		return exact
	}
	ascii := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`"%\;`, r) {
			return '_'
		}
		return r
	}, letters.RemoveAccents(name))
	return format(ascii) + "; filename*=" + parameter
}
