package page

import (
	"html/template"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxReadme is the size of the largest README that a listing shows.
const MaxReadme = 64 << 10

// A Readme is a file to show under a listing.
type Readme struct {
	Name    string
	Content []byte // It need not go beyond MaxReadme+1 bytes.
}

// A shownReadme has a Problem, or else HTML, or else Text.
type shownReadme struct {
	Name, Problem string
	HTML          template.HTML
	Text          string
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// show returns nil for a nil Readme. prefix is that of the Folder.
func (r *Readme) show(prefix string) *shownReadme {
	if r == nil {
		return nil
	}
	shown := &shownReadme{Name: r.Name}
	if len(r.Content) > MaxReadme {
		shown.Problem = "This file is larger than 64 KiB, so it is not shown here."
		return shown
	}
	// The decoder replaces what is not valid, and never fails.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), r.Content)
	shown.Text = lineEnds.Replace(strings.ToValidUTF8(string(decoded), "\uFFFD"))
	if extension := strings.ToLower(path.Ext(r.Name)); extension == ".md" || extension == ".markdown" {
		shown.HTML = rendered.get(markdownKey{shown.Text, prefix})
	}
	return shown
}
