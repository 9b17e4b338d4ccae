package admin

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed status.html
	pageHTML string
	//go:embed status.css
	pageStyle string
	//go:embed status.js
	pageScript string
)

// assemblePage puts the style and the script in the page, and makes a policy that allows
// those two alone. Trusted Types make it an error for the script to parse any text as markup.
var assemblePage = sync.OnceValues(func() (body, policy string) {
	body = strings.NewReplacer(
		"<style></style>", "<style>"+pageStyle+"</style>",
		`<script type="module"></script>`, `<script type="module">`+pageScript+"</script>",
	).Replace(pageHTML)
	return body, "default-src 'none'; style-src " + hashSource(pageStyle) + "; script-src " + hashSource(pageScript) +
		"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" +
		"; require-trusted-types-for 'script'"
})

// hashSource returns a CSP hash of text. A browser converts CRLF to LF before hashing, so this does
// too.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func page(w http.ResponseWriter, _ *http.Request) {
	body, policy := assemblePage()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	_, _ = io.WriteString(w, body) // An error means that the client has gone.
}
