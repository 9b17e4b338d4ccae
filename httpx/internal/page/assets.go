package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
	"sync"
)

//go:embed *.html *.css *.js
var files embed.FS

// assets is a page's template, what it inlines, and the Content-Security-Policy that allows only that.
type assets struct {
	frame  *template.Template
	Style  template.CSS
	Script template.JS
	policy string
}

var (
	listingAssets       = sync.OnceValue(func() *assets { return loadListingAssets("") })
	readmeListingAssets = sync.OnceValue(func() *assets { return loadListingAssets(embedded("readme.css")) })
	errorAssets         = sync.OnceValue(func() *assets { return loadAssets("error", "") })
)

func loadListingAssets(moreStyle string) *assets {
	a := loadAssets("listing", moreStyle)
	a.Script = template.JS(embedded("listing.js") + embedded("digests.js"))
	a.policy += "; connect-src 'self'; script-src " + hashSource(string(a.Script))
	return a
}

func loadAssets(name, moreStyle string) *assets {
	style := embedded("base.css") + embedded(name+".css") + moreStyle
	return &assets{
		frame:  template.Must(template.New(name).Funcs(template.FuncMap{"text": text}).Parse(embedded("account.html") + embedded(name+".html"))),
		Style:  template.CSS(style),
		policy: "default-src 'none'; img-src data:; base-uri 'none'; form-action 'self'; style-src " + hashSource(style),
	}
}

// policyFor widens the policy to the site's own files, where a style sheet or a README may need them.
func (a *assets) policyFor(look Look) string {
	policy := a.policy
	if look.ShowsReadme || look.StyleName != "" {
		policy = strings.Replace(policy, "img-src", "img-src 'self'", 1)
	}
	if look.StyleName != "" {
		policy = strings.Replace(policy, "style-src", "font-src 'self'; style-src 'self'", 1)
	}
	return policy
}

func embedded(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(content)
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
