package respond

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has MKCOL, DELETE and MOVE, from sections 9.3, 9.6 and 9.9 of RFC 4918.

var (
	errFolderBody = &refusedWrite{http.StatusUnsupportedMediaType, "MKCOL takes no body"}
	errDepth      = &refusedWrite{http.StatusBadRequest, "a folder is taken with all in it, so Depth must be infinity"}
	errNotAFolder = &refusedWrite{http.StatusNotFound, "the path ends in a slash, and names a file"}
	errUnlisted   = &refusedWrite{http.StatusForbidden, "the folder holds names that are not listed here, and would be at the destination"}
)

func (q *writeRequest) makeFolder(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Add, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	if n, _ := r.Body.Read(make([]byte, 1)); n > 0 {
		return errFolderBody
	}
	if err := q.meetsConditions(upload.Info{}); err != nil {
		return cmp.Or(tree.CheckVacant(name), err) // Other failures come before conditions (RFC 9110 section 13.2.1).
	}
	awaitDisk(w)
	if err := tree.MakeFolder(name); err != nil {
		return err
	}
	acknowledge(w, false)
	return nil
}

func (q *writeRequest) delete(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Change, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	awaitDisk(w)
	if err := tree.Remove(name, upload.Guard{Condition: q.mayTake(r), Allows: q.mayBeneath(q.name, site.Change)}); err != nil {
		return err
	}
	q.releaseLocks()
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// mayTake returns the upload.Condition for removing or moving the request's name.
func (q *writeRequest) mayTake(r *http.Request) upload.Condition {
	return func(existing upload.Info) error {
		switch depth := r.Header.Get("Depth"); {
		case existing.Kind == upload.Missing:
			return nil // The answer is 404, whatever the conditions.
		case existing.Kind == upload.File && q.folder:
			return errNotAFolder
		case existing.Kind == upload.Folder && depth != "" && !strings.EqualFold(depth, "infinity"):
			return errDepth
		}
		return q.meetsConditions(existing)
	}
}

// move needs the right to read what it moves, since the destination may be readable.
func (q *writeRequest) move(w http.ResponseWriter, r *http.Request) (err error) {
	var from, to upload.End
	if from.Tree, from.Name, err = q.open(site.Change, q.name); err != nil {
		return err
	}
	defer from.Tree.Close()
	destination, err := destinationOf(r)
	if err := cmp.Or(q.may(site.Read, q.name), err); err != nil {
		return err
	}
	if to.Tree, to.Name, err = q.open(site.Add, destination); err != nil {
		return err
	}
	defer to.Tree.Close()
	if to.Guard, err = q.destinationGuard(r, destination); err != nil {
		return err
	}
	mayLeave, mayArrive := q.mayBeneath(q.name, site.Change, site.Read), q.mayBeneath(destination, site.Add)
	from.Guard = upload.Guard{Condition: q.mayTake(r), Allows: func(name string) error {
		return cmp.Or(mayLeave(name), mayArrive(name), q.staysUnlisted(name, destination), staysValid(name, to.Name))
	}}
	awaitDisk(w)
	replaced, err := upload.Move(from, to)
	if err != nil {
		return err
	}
	q.releaseLocks()
	if replaced && q.service.WebDAV != nil {
		q.service.WebDAV.locks.ReleaseBeneath(q.placeOf(destination))
	}
	acknowledge(w, replaced)
	return nil
}

// staysUnlisted refuses to move a name beneath the request's folder from where listings are off to where they are on.
func (q *writeRequest) staysUnlisted(child string, destination []byte) error {
	parent := parentOf([]byte(child))
	isListed := func(top []byte) bool { return q.Offers(q.Target(site.AppendChild(bytes.Clone(top), parent))).Listing }
	if !isListed(q.name) && isListed(destination) {
		return errUnlisted
	}
	return nil
}

// staysValid refuses to move a name beneath a folder to where its path would be too long or too deep.
// A name that no client could have made, such as one that is not UTF-8, does not hold up its folder.
func staysValid(child, destination string) error {
	if isValid := upload.CheckName(child) == nil; !isValid {
		return nil
	}
	return upload.CheckName(path.Join(destination, child))
}
