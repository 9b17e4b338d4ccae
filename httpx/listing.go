package httpx

import (
	"fmt"
	"html"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// A listing is the http.Handler for one folder's page.
type listing struct {
	view *view
	name string
	log  *slog.Logger
}

func (l *listing) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	entries, err := l.entries()
	if err != nil {
		status := statusOf(err, []byte(l.name), l.log)
		http.Error(w, fmt.Sprint(status, " ", http.StatusText(status)), status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")

	title := "Index of /"
	if l.name != "" {
		title += asText(l.name) + "/"
	}
	fmt.Fprintf(w, `<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>%s</title>
<h1>%[1]s</h1>
<ul>
`, title)
	if l.name != "" {
		fmt.Fprintln(w, `<li><a href="../">../</a>`)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if entries[name] {
			name += "/"
		}
		if _, err := fmt.Fprintf(w, "<li><a href=\"%s\">%s</a>\n", resolve.AppendEscaped(nil, []byte(name)), asText(name)); err != nil {
			return
		}
	}
	fmt.Fprintln(w, "</ul>")
}

func asText(name string) string { return html.EscapeString(strings.ToValidUTF8(name, "\uFFFD")) }

// entries returns what a client could fetch from the folder, and whether each is a folder.
func (l *listing) entries() (map[string]bool, error) {
	site := l.view.site
	mounts := site.mountsIn([]byte(l.name))
	found, err := l.read()
	if err != nil && (!isMissing(err) || len(mounts) == 0) {
		return nil, err
	}

	entries := make(map[string]bool, len(found))
	for _, entry := range found {
		name := appendChild([]byte(l.name), entry.Name())
		switch {
		case !site.shows(name) || l.view.checkName(name) != nil:
		case entry.Type() == fs.ModeSymlink:
			if target, info, err := l.view.open(name); err == nil {
				entries[entry.Name()] = info.IsDir()
				_ = target.Close()
			}
		case entry.IsDir() || entry.Type().IsRegular():
			entries[entry.Name()] = entry.IsDir()
		}
	}
	for _, name := range mounts {
		if l.view.checkName(appendChild([]byte(l.name), name)) == nil {
			entries[name] = true
		}
	}
	return entries, nil
}

func (l *listing) read() ([]fs.DirEntry, error) {
	folder, _, err := l.view.open([]byte(l.name))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(-1)
}
