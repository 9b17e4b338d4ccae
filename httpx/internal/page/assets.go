package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"strings"
	"sync"
)

//go:embed *.html *.css *.js write
var files embed.FS

// assets is a page's template, what it inlines, and the Content-Security-Policy that allows only that.
type assets struct {
	template *template.Template
	Style    template.CSS
	Script   template.JS
	policy   string
}

// A listingKind says which optional parts a listing inlines.
type listingKind struct{ readme, writing bool }

// writeScripts are in the order in which they run, after the listing's own.
var writeScripts = []string{"request", "dialog", "refresh", "change", "transfer", "queue", "panel", "choose"}

var (
	errorAssets   = sync.OnceValue(func() *assets { return loadAssets("error", "") })
	listingAssets = sync.OnceValue(func() map[listingKind]*assets {
		all := map[listingKind]*assets{}
		for _, kind := range []listingKind{{false, false}, {false, true}, {true, false}, {true, true}} {
			all[kind] = loadListingAssets(kind)
		}
		return all
	})
)

func loadListingAssets(kind listingKind) *assets {
	moreStyle, scripts := "", []string{embedded("listing.js"), embedded("digests.js")}
	if kind.readme {
		moreStyle += embedded("readme.css")
	}
	if kind.writing {
		moreStyle += embedded("write/write.css")
		for _, name := range writeScripts {
			scripts = append(scripts, embedded("write/"+name+".js"))
		}
	}
	a := loadAssets("listing", moreStyle)
	template.Must(a.template.Parse(embedded("write/write.html")))
	a.Script = template.JS(strings.Join(scripts, ""))
	a.policy += "; connect-src 'self'; script-src " + hashSource(string(a.Script))
	if kind.writing {
		a.policy += "; frame-ancestors 'self'" // Another site could otherwise lead a user's clicks to Delete.
	}
	return a
}

func loadAssets(name, moreStyle string) *assets {
	style := embedded("base.css") + embedded(name+".css") + moreStyle
	return &assets{
		template: template.Must(template.New(name).Funcs(template.FuncMap{"text": text}).Parse(embedded("account.html") + embedded(name+".html"))),
		Style:    template.CSS(style),
		policy:   "default-src 'none'; img-src data:; base-uri 'none'; form-action 'self'; style-src " + hashSource(style),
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
