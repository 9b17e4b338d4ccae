package page

import (
	"bytes"
	"errors"
	"html/template"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	goldtext "github.com/yuin/goldmark/text"
)

// maxRendered limits the HTML, since a small source may refer to a long URL many times.
const maxRendered = 512 << 10

var errTooMuchHTML = errors.New("the rendered text is too large")

// markdown leaves out raw HTML and the URLs of scripts, as goldmark does by default. Cells are aligned
// by an attribute, since the page's policy allows no style attribute.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.Linkify, extension.TaskList,
	))
})

// renderMarkdown returns "" if the source is beyond a limit. A link that starts at the site's root gets the prefix.
func renderMarkdown(source, prefix string) template.HTML {
	if isTooCostly(source) {
		return ""
	}
	content := []byte(source)
	document := markdown().Parser().Parse(goldtext.NewReader(content))
	if err := prefixLinks(document, prefix); err != nil {
		return ""
	}
	var out limitedBuilder
	if err := markdown().Renderer().Render(&out, content, document); err != nil {
		return ""
	}
	return template.HTML(out.text.String())
}

// prefixLinks adds the prefix to the URLs of links and images. It fails if those alone are too large.
func prefixLinks(document ast.Node, prefix string) error {
	size := 0
	return ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok && entering {
			link.Destination = withPrefix(prefix, link.Destination)
			size += len(link.Destination) + len(link.Title)
		} else if image, ok := node.(*ast.Image); ok && entering {
			image.Destination = withPrefix(prefix, image.Destination)
			size += len(image.Destination) + len(image.Title)
		}
		if size > maxRendered {
			return ast.WalkStop, errTooMuchHTML
		}
		return ast.WalkContinue, nil
	})
}

func withPrefix(prefix string, url []byte) []byte {
	if prefix == "" || !bytes.HasPrefix(url, []byte("/")) || bytes.HasPrefix(url, []byte("//")) {
		return url
	}
	return append([]byte(prefix), url...)
}

// A limitedBuilder takes at most maxRendered bytes.
type limitedBuilder struct{ text strings.Builder }

func (b *limitedBuilder) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxRendered {
		return 0, errTooMuchHTML
	}
	return b.text.Write(p)
}
