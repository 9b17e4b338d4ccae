// Package page writes a folder's listing, as HTML or JSON, in pieces of bounded size.
//
// The HTML is whole without its script, and tools mirror it: each entry has one
// relative link, and no link has a query.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"html/template"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// rowsPerBody lets a browser skip the layout of what is out of sight.
const rowsPerBody = 200

//go:embed listing.html listing.css listing.js
var files embed.FS

// A Folder is what to list.
type Folder struct {
	Name    string // Without a slash at either end.
	Rows    iter.Seq[Row]
	Archive bool // It can be had as a tar.
	Digests bool

	SignIn string // The path of a page, if there is one.
	User   string
}

// A Row is a file or a folder in it.
type Row struct {
	Name     string
	Dir      bool
	Locked   bool // It takes signing in, and nothing more is told of it.
	Size     int64
	Modified time.Time // Zero if it is not known.
	Digest   []byte    // Nil if it is not known.
}

type assets struct {
	frame  *template.Template
	Style  template.CSS
	Script template.JS
	policy string
}

var load = sync.OnceValue(func() *assets {
	style, _ := files.ReadFile("listing.css") // They are embedded.
	script, _ := files.ReadFile("listing.js")
	allow := func(text []byte) string {
		sum := sha256.Sum256(text)
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return &assets{
		frame: template.Must(template.ParseFS(files, "listing.html")), Style: template.CSS(style), Script: template.JS(script),
		policy: "default-src 'none'; img-src data:; base-uri 'none'; form-action 'self'; style-src " + allow(style) + "; script-src " + allow(script),
	}
})

type crumb struct{ Name, Link string }

type frame struct {
	*assets
	Folder
	Title, Path string
	Crumbs      []crumb // The last has no link.
	Summary     string
}

// HTML stops early if the client has gone.
func HTML(w http.ResponseWriter, f Folder) {
	page := frame{assets: load(), Folder: f, Path: string(resolve.AppendLocation(nil, []byte(f.Name), true, nil, false))}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", page.policy)
	names := []string{""}
	if f.Name != "" {
		names = append(names, strings.Split(text(f.Name), "/")...)
	}
	for i, name := range names {
		page.Crumbs = append(page.Crumbs, crumb{name + "/", strings.Repeat("../", len(names)-1-i)})
		page.Title += name + "/"
	}

	out := bufio.NewWriterSize(w, 32<<10)
	defer out.Flush()
	if page.frame.ExecuteTemplate(out, "top", page) != nil {
		return
	}
	var folders, others int
	var bytes int64
	for row := range f.Rows {
		line := out.AvailableBuffer()
		if (folders+others)%rowsPerBody == 0 {
			line = append(line, "<tbody>\n"...)
		}
		if _, err := out.Write(appendRow(line, &row, f.Digests)); err != nil {
			return
		}
		if bytes += row.Size; row.Dir {
			folders++
		} else {
			others++
		}
	}
	page.Summary = summary(folders, others, bytes)
	_ = page.frame.ExecuteTemplate(out, "bottom", page)
}

func text(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

func appendHref(dst []byte, row *Row) []byte {
	if dst = resolve.AppendEscaped(dst, []byte(row.Name)); row.Dir {
		dst = append(dst, '/')
	}
	return dst
}

// appendRow is by hand, since a template would take a second for a large folder.
func appendRow(dst []byte, row *Row, digests bool) []byte {
	open, slash := "<tr>", ""
	if row.Locked {
		open, slash = `<tr class="folder locked">`, "/"
	} else if row.Dir {
		open, slash = `<tr class="folder">`, "/"
	}
	dst = appendHref(append(append(dst, open...), `<td><a href="`...), row)
	dst = append(append(append(append(dst, `">`...), html.EscapeString(text(row.Name))...), slash...), "</a>"...)
	switch {
	case row.Locked:
		dst = append(dst, "<td>protected"...)
	case row.Dir:
		dst = append(dst, "<td>"...)
	default:
		dst = appendSize(append(strconv.AppendInt(append(dst, `<td title="`...), row.Size, 10), ` bytes">`...), row.Size)
	}
	if row.Modified.IsZero() {
		dst = append(dst, "<td>"...)
	} else {
		dst = strconv.AppendInt(append(dst, `<td data-time="`...), row.Modified.Unix(), 10)
		dst = row.Modified.UTC().AppendFormat(append(dst, `">`...), "2006-01-02 15:04")
	}
	if digests {
		dst = hex.AppendEncode(append(dst, "<td>"...), row.Digest)
	}
	return append(dst, '\n')
}

func appendSize(dst []byte, bytes int64) []byte {
	if bytes < 1024 {
		return append(strconv.AppendInt(dst, bytes, 10), " B"...)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1023.95; unit++ {
		size /= 1024
	}
	return append(strconv.AppendFloat(dst, size, 'f', 1, 64), ' ', "KMGTPE"[unit], 'i', 'B')
}

func summary(folders, files int, bytes int64) string {
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	var parts []string
	if folders > 0 {
		parts = append(parts, count(folders, "folder"))
	}
	if files > 0 {
		parts = append(parts, count(files, "file"), string(appendSize(nil, bytes)))
	}
	if parts == nil {
		return "This folder is empty."
	}
	return strings.Join(parts, " · ")
}
