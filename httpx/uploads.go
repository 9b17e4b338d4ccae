package httpx

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
)

// setUploads checks that no upload can become part of the server's own pages, and puts the limits in answers.
func (c Config) setUploads(answers *respond.Config) error {
	sites := answers.Sites
	switch {
	case c.MaxUpload < 0:
		return errors.New("httpx: MaxUpload is negative")
	case !sites.HasUploads():
		return nil
	case c.Style != "" && sites.MayBeUploaded(answers.Look.StyleName):
		return fmt.Errorf("the style sheet %s is in an upload folder, where a client could replace it; move it", c.Style)
	}
	for status, file := range answers.ErrorPages {
		if sites.MayBeUploaded(string(file.Name)) {
			return fmt.Errorf("the error page %s is in an upload folder, where a client could replace it; move it", c.ErrorPages[status])
		}
	}
	limit, err := files.DescriptorLimit()
	if err != nil {
		return err
	}
	answers.Uploads = respond.NewUploads(cmp.Or(c.MaxUpload, math.MaxInt64), c.MinFree, limit)
	return nil
}

func uploadFolders(sites *site.Set) (paths []string) {
	for path, dir := range sites.UploadFolders {
		_ = dir.Close()
		paths = append(paths, path)
	}
	return paths
}
