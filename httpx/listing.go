package httpx

import (
	"fmt"
	"html"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// A listing is the http.Handler for one folder's page.
type listing struct {
	site *site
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
	m, rest := l.site.mountFor([]byte(l.name))
	mounts := l.site.mountsIn([]byte(l.name))
	found, err := l.read(m, rest)
	if err != nil && (!isMissing(err) || len(mounts) == 0) {
		return nil, err
	}

	entries := make(map[string]bool, len(found))
	for _, entry := range found {
		name := entry.Name()
		switch {
		case !l.site.shows(appendChild([]byte(l.name), name)):
		case entry.Type() == fs.ModeSymlink:
			if target, folder, err := l.open(m, appendChild(slices.Clone(rest), name)); err == nil {
				entries[name] = folder
				_ = target.Close()
			}
		case entry.IsDir() || entry.Type().IsRegular():
			entries[name] = entry.IsDir()
		}
	}
	for _, name := range mounts {
		entries[name] = true
	}
	return entries, nil
}

func (l *listing) read(m *mount, name []byte) ([]fs.DirEntry, error) {
	folder, _, err := l.open(m, name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(-1)
}

// open is exchange.open, off the loop.
func (l *listing) open(m *mount, name []byte) (file *os.File, folder bool, err error) {
	file, actual, err := m.root.Open(string(name))
	if err != nil {
		return nil, false, l.site.checkFailure(m, name, err)
	}
	info, err := file.Stat()
	if err == nil {
		err = l.site.checkReach(m, name, []byte(actual), info.IsDir())
	}
	if err != nil {
		_ = file.Close()
		return nil, false, err
	}
	return file, info.IsDir(), nil
}
