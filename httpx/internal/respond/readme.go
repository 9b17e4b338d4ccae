package respond

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// readmeNames are in order of preference. Letter case does not matter.
var readmeNames = []string{"README.md", "README.markdown", "README.txt", "README"}

// errUploadedReadme keeps a client's text and links out of the site's own page.
var errUploadedReadme = errors.New("it lies in an upload folder")

// addReadme makes a listing show the README among its rows. Only a row with a link counts, so the
// listing shows no text that the client could not download.
func (f *folderRequest) addReadme(listed *page.Folder) {
	rows, name, rank := listed.Rows, "", len(readmeNames)
	listed.Rows = func(yield func(page.Row) bool) {
		for row := range rows {
			i := slices.IndexFunc(readmeNames[:rank], func(known string) bool { return strings.EqualFold(known, row.Name) })
			if i >= 0 && !row.Dir && !row.NoLink && !row.Unreadable {
				name, rank = row.Name, i
			}
			if !yield(row) {
				return
			}
		}
	}
	listed.Readme = func() *page.Readme {
		if name == "" {
			return nil
		}
		content, err := f.readStart(name, page.MaxReadme+1)
		if err != nil {
			return nil // The file is an upload, or has changed since the folder was read, or a request for it would fail too.
		}
		return &page.Readme{Name: name, Content: content}
	}
}

// readStart returns up to limit bytes of a file in the folder, if the view may have it and it is no upload. It blocks.
func (f *folderRequest) readStart(name string, limit int64) ([]byte, error) {
	t := f.Target(site.AppendChild(slices.Clone(f.name), name))
	file, realName, err := t.Mount.Root.Open(string(t.Path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t.SetReal([]byte(realName), false)
	if err := f.Check(site.Read, t); err != nil {
		return nil, err
	}
	if f.Site.IsUploaded(t) {
		return nil, errUploadedReadme
	}
	return io.ReadAll(io.LimitReader(file, limit))
}
