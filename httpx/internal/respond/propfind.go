package respond

import (
	"bytes"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/upload"
)

var errFindDepth = errors.New("the Depth of a PROPFIND must be 0, 1 or infinity")

// A propfind is the handler of PROPFIND. The loop has found and checked its name, as for a GET.
type propfind struct {
	*folderRequest
	host  []byte
	found dav.Resource // It has only what the disk says.
	depth string
}

// answerProperties takes over the file, which is nil for a folder that only leads to a mount.
func (x *Exchange) answerProperties(file *files.File) {
	x.file = file
	found := dav.Resource{Folder: true}
	if file != nil {
		found = dav.Resource{Folder: file.IsDir(), Size: file.Size(), Modified: file.ModTime()}
	}
	switch {
	case x.folder && !found.Folder:
		x.answer(http.StatusNotFound)
	case found.Folder && !x.view.Offers(&x.responder.target).Listing:
		x.refusal = errNotOffered
		x.answer(http.StatusForbidden)
	default:
		x.startPropfind(found)
	}
}

func (x *Exchange) startPropfind(found dav.Resource) {
	depth := strings.ToLower(string(lastValue(x.request, "depth")))
	switch {
	case depth != "" && depth != "0" && depth != "1" && depth != "infinity":
		x.fail(http.StatusBadRequest, problem{why: errFindDepth})
		return
	case !found.Folder:
		depth = "0"
	case depth == "1" && !x.chargeFolder(listingCost):
		return
	}
	p := &propfind{x.newFolderRequest(), bytes.Clone(x.host), found, depth}
	x.closeFile()
	x.startHandler(p, p.handlers)
}

func (p *propfind) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if refusal := p.identify(w, r); refusal != nil {
		refusal.ServeHTTP(w, r)
		return
	}
	query, err := dav.ReadQuery(r.Body)
	if err != nil {
		status, why := describeWriteError(err)
		failHandler(w, status, why)
		return
	}
	var opened *site.Folder
	switch p.depth {
	case "0":
	case "1":
		if opened, err = p.OpenFolder(r.Context(), p.name, p.read); err != nil {
			p.fail(w, err)
			return
		}
	default:
		dav.RefuseInfinity(w)
		return
	}
	w.Header().Set("Cache-Control", noStore)
	answer := dav.BeginMultistatus(w)
	defer answer.End()
	if p.found.Folder {
		p.found.Quota = p.quota
	}
	if answer.Add(query, p.complete(r, p.Target(p.name), p.found)) != nil || opened == nil {
		return
	}
	for c := range opened.Children {
		found := dav.Resource{Folder: c.Dir}
		if !c.Locked && !c.Mounted {
			found.Size, found.Modified = c.Size, c.ModTime()
		}
		if answer.Add(query, p.complete(r, c.Target, found)) != nil {
			return
		}
	}
}

// identify checks any credentials, since a user may see more of a public folder. It refuses a wrong password,
// or a program that mirrors the folder would take the protected files for deleted.
func (p *propfind) identify(w http.ResponseWriter, r *http.Request) (refusal http.Handler) {
	hasPassword := r.Header.Get("Authorization") != ""
	if p.Authorized || !p.Site.HasUsers() || !hasPassword && !p.Site.HasProtected() {
		return nil
	}
	head := *r
	head.Body, head.ContentLength = http.NoBody, 0
	if refusal := askAuthorize(p.View, w, &head); hasPassword {
		return refusal
	}
	return nil
}

// complete adds what follows from a resource's name. The type, the tag and the time are those of a GET.
func (p *propfind) complete(r *http.Request, t *site.Target, found dav.Resource) *dav.Resource {
	found.Href = hrefOf(r, t.Name, found.Folder)
	_, found.Name = path.Split(string(t.Name))
	if !found.Folder {
		stored := p.service.describeStored(p.View, t.Name, found.Size, found.Modified)
		found.Type, found.ETag = stored.Type, stored.ETag()
	}
	if now := time.Now(); found.Modified.After(now) {
		found.Modified = now
	}
	if folder, rest := p.Site.UploadFor(t.Name); folder != nil && len(rest) > 0 {
		found.Lockable = true
		for _, l := range p.service.WebDAV.locks.Covering(t.Place()) {
			found.Locks = append(found.Locks, describeLock(r, p.View, t, l))
		}
	}
	return &found
}

// quota tells those who may write in a folder how full its disk is.
func (p *propfind) quota() (available, used int64, known bool) {
	folder, _ := p.Site.UploadFor(p.name)
	if folder == nil || p.Check(site.Add, p.Target(site.AppendChild(bytes.Clone(p.name), anyName))) != nil {
		return 0, 0, false
	}
	dir, err := p.OpenUpload(folder, p.host)
	if err != nil {
		return 0, 0, false
	}
	tree := upload.NewTree(upload.Host(dir), &p.service.Uploads.space)
	defer tree.Close()
	return tree.Usage()
}
