package accounts

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(pageCSS) },
	}).Parse(pageHTML))

	styleHash  = sha256.Sum256([]byte(pageCSS))
	pagePolicy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) +
		"'; img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)

// A page with neither an Action nor a User only states its Problem.
type page struct {
	Title, Problem           string
	Prefix                   string // It goes before Action. The other links have it already.
	Action, Next             string
	Name                     string // As it was typed.
	User                     string // Who is signed in.
	Opening                  string // Where the browser goes next by itself.
	Folder, SignIn           string // Links that lead on. Either may be empty.
	Registering, MayRegister bool
}

func (p page) sendProblem(w http.ResponseWriter, r *http.Request, err error) {
	status, text := explain(w.Header(), err)
	p.Problem = text
	p.send(w, r, status)
}

func (p page) send(w http.ResponseWriter, r *http.Request, status int) {
	p.Prefix = prefixOf(r)
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", pagePolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // With no-referrer, a form's Origin would be "null".
	w.WriteHeader(status)
	_ = pageTemplate.Execute(w, p) // It fails only if the client has gone.
}
