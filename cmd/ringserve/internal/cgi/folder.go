package cgi

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
	"github.com/ringserve/ringserve/internal/authz"
)

// A folder is the handler for one prefix.
type folder struct {
	*Gateway
	prefix, dir string
}

// A script is the program that a URL names.
type script struct {
	file     string // The path on disk.
	name     string // The part of the URL's path that led to it.
	pathInfo string // The rest of the URL's path.
}

// ProgramFolder implements [authz.Programs].
func (f *folder) ProgramFolder() string { return f.dir }

func (f *folder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		f.log.Error("cannot open the programs' folder; let the server's user read it, and enter those above it", "error", err)
		httpx.Error(w, http.StatusInternalServerError)
		return
	}
	found, refusal := f.find(root, strings.TrimPrefix(r.URL.Path, f.prefix+"/"))
	root.Close()
	if refusal != 0 {
		httpx.Error(w, refusal)
		return
	}
	if !authz.MayRun(r, found.name, found.file) {
		httpx.Error(w, http.StatusForbidden)
		return
	}
	f.serve(w, r, found)
}

// find follows segments until one is not a folder.
func (f *folder) find(root *os.Root, rest string) (_ script, refusal int) {
	segments, name := strings.Split(rest, "/"), ""
	if slices.Contains(segments, "..") || strings.ContainsRune(rest, 0) {
		return script{}, http.StatusBadRequest
	}
	for _, segment := range segments {
		if strings.HasPrefix(segment, ".") {
			return script{}, http.StatusNotFound
		}
		if segment == "" {
			break
		}
		name = path.Join(name, segment)
		switch info, err := root.Stat(name); {
		case errors.Is(err, fs.ErrPermission):
			return script{}, http.StatusForbidden
		case err != nil:
			return script{}, http.StatusNotFound
		case info.IsDir():
		case !info.Mode().IsRegular() || unix.Access(path.Join(f.dir, name), unix.X_OK) != nil:
			return script{}, http.StatusForbidden
		default:
			return script{path.Join(f.dir, name), f.prefix + "/" + name, rest[len(name):]}, 0
		}
	}
	return script{}, http.StatusForbidden
}
