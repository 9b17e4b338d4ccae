// Package page writes error pages, and a folder's listing as HTML or JSON in pieces of bounded size.
//
// A listing's HTML is complete without its script, so that tools can mirror it: each entry has one
// relative link, and links have no query, except that of a signed link.
package page

import (
	"bufio"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/plural"
)

// rowsPerBody is how many rows share a tbody, so that a browser can skip the layout of those that are
// off screen.
const rowsPerBody = 200

// A Folder is the content of a listing.
type Folder struct {
	Name    string // The name has no slash at either end.
	Rows    iter.Seq[Row]
	Archive bool // The folder can be downloaded as a tar or a zip.
	Digests bool

	Searchable bool
	Search     *Search // It is nil unless the rows are the results of one.

	Look

	// Prefix is what the client's URLs have before the paths of the site. It is encoded.
	Prefix string

	// Readme is called after Rows, and returns nil if the folder has no README. It may be nil.
	Readme func() *Readme

	Notice string // A sentence to show above the rows.

	// Query is added to every link to a file or a folder. It is encoded, and has no "?".
	Query string

	// CanList reports whether the client may list a folder above this one. Nil allows all.
	CanList func(name string) bool

	SignIn  string // The path of a page, if there is one.
	User    string
	SignOut string // The path that ends the user's session, if there is one.

	Writing     *Writing // It is nil if the page has no controls that write.
	SignInToAdd bool     // The client may not add to the folder, but a user might.
}

// Writing is what the client may do in a folder. Each row says whether it may be changed.
type Writing struct {
	Add     bool
	Replace bool
	Home    bool // The client may only make a folder with the user's name, which does not exist yet.
}

// A Look is what the operator has chosen for all listings.
type Look struct {
	Title       string
	StyleName   string // The name of a style sheet in the site.
	ShowsReadme bool
}

// A Row is a file or a folder in it.
type Row struct {
	Name       string
	Within     string // For a search result in a subfolder, the path to that, with a last slash.
	Dir        bool
	Locked     bool // The entry needs a sign-in, and only its name is shown.
	NoLink     bool // The client may see it, but not open it.
	Unreadable bool // The server may not read it.
	Changeable bool // The client may rename and delete it.
	Size       int64
	Modified   time.Time // Zero if it is not known.
	Digest     []byte    // Nil if it is not known.
}

type crumb struct{ Name, Link string }

// A listingData is what the listing's template gets.
type listingData struct {
	*assets
	Folder
	Path, Next string
	Back       string // The link from a search to its folder.
	StyleURL   string
	Parameters url.Values // Query, parsed.
	Crumbs     []crumb    // The last has no link.
	Summary    string
	Shown      *shownReadme
}

// HTML writes a listing as HTML. It stops early if the client has gone.
func HTML(w http.ResponseWriter, f Folder) {
	page := listingData{Folder: f, Next: string(resolve.AppendLocation([]byte(f.Prefix), []byte(f.Name), true, nil, false))}
	page.assets = listingAssets()[listingKind{readme: f.ShowsReadme, writing: f.Writing != nil}]
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", page.policyFor(f.Look))
	if f.StyleName != "" {
		page.StyleURL = string(resolve.AppendLocation([]byte(f.Prefix), []byte(f.StyleName), false, nil, false))
	}
	page.Parameters, _ = url.ParseQuery(f.Query) // The server encoded it.
	page.Crumbs, page.Back = f.crumbs(), "./"+f.querySuffix()
	for _, c := range page.Crumbs {
		page.Path += c.Name
	}

	out := bufio.NewWriterSize(w, 32<<10)
	defer out.Flush()
	if page.template.ExecuteTemplate(out, "top", page) != nil {
		return
	}
	var folders, others int
	var bytes int64
	for row := range f.Rows {
		line := out.AvailableBuffer()
		if (folders+others)%rowsPerBody == 0 {
			line = append(line, "<tbody>\n"...)
		}
		if _, err := out.Write(f.appendRow(line, &row)); err != nil {
			return
		}
		bytes += row.Size
		if row.Dir {
			folders++
		} else {
			others++
		}
	}
	page.Summary = summary(folders, others, bytes)
	if f.Search != nil {
		page.Summary = searchSummary(folders + others)
	}
	if f.Readme != nil {
		page.Shown = f.Readme().show(f.Prefix)
	}
	_ = page.template.ExecuteTemplate(out, "bottom", page)
}

func (f *Folder) crumbs() []crumb {
	names := []string{""}
	if f.Name != "" {
		names = append(names, strings.Split(f.Name, "/")...)
	}
	crumbs := make([]crumb, len(names))
	for i, name := range names {
		crumbs[i].Name = text(name) + "/"
		up := len(names) - 1 - i
		if up > 0 && (f.CanList == nil || f.CanList(strings.Join(names[1:i+1], "/"))) {
			crumbs[i].Link = strings.Repeat("../", up) + f.querySuffix()
		}
	}
	return crumbs
}

func (f *Folder) querySuffix() string {
	if f.Query == "" {
		return ""
	}
	return "?" + f.Query
}

func summary(folders, files int, bytes int64) string {
	var parts []string
	if folders > 0 {
		parts = append(parts, plural.Count(folders, "folder"))
	}
	if files > 0 {
		parts = append(parts, plural.Count(files, "file"), string(appendSize(nil, bytes)))
	}
	if parts == nil {
		return "This folder is empty."
	}
	return strings.Join(parts, " · ")
}
