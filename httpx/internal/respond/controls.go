package respond

import (
	"errors"
	"slices"

	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/page"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// This file decides whether a listing has controls to upload, rename and delete. Each request that they send is checked again.

// anyName stands for a name that the client has yet to choose.
const anyName = "any new name"

// offerWriting gives a listing the controls that its client may use.
func (f *folderRequest) offerWriting(listed *page.Folder, o *site.Folder) {
	if !f.takesWrites(o) {
		return
	}
	writer := f.View
	if f.Terms.Link != nil { // The page's writes do not carry the link.
		writer = f.Detached()
		writer.Grant = site.Grant{}
	}
	check := func(verb site.Verb, name string) error {
		return writer.Check(verb, writer.Target(site.AppendChild(slices.Clone(f.name), name)))
	}
	switch err := check(site.Add, anyName); {
	case err == nil:
		listed.Writing = &page.Writing{Add: true, Replace: check(site.Change, anyName) == nil}
	case writer.Authorized:
		hasHome := slices.ContainsFunc(o.Contents.Entries, func(e folder.Entry) bool { return e.Name == f.User })
		listed.Writing = &page.Writing{Home: f.User != "" && !hasHome && check(site.Add, f.User) == nil}
	default:
		listed.SignInToAdd = errors.Is(err, site.ErrProtected) && listed.SignIn != ""
	}
}

// takesWrites reports whether a folder is at or beneath an upload prefix, and was reached without a symbolic link.
func (f *folderRequest) takesWrites(o *site.Folder) bool {
	uploads, _ := f.Site.UploadFor(o.Name)
	return uploads != nil && o.Contents.Real == string(o.Path)
}

// mayChange reports whether the client may rename and delete an entry.
func (f *folderRequest) mayChange(o *site.Folder, c site.Child) bool {
	return f.Authorized && !c.Link && !c.Locked && f.takesWrites(o) && f.Check(site.Change, c.Target) == nil
}
