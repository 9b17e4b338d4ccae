package cgi

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx"
)

// A folder is the handler for one prefix.
type folder struct {
	*Gateway
	prefix, dir string
}

// A script is the program that a URL names.
type script struct {
	file     string // On disk.
	name     string // The part of the URL's path that led to it.
	pathInfo string // The rest.
}

func (f *folder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		f.log.Error("cannot open the programs' folder; let the server's user read it, and enter those above it", "error", err)
		httpx.Error(w, http.StatusInternalServerError)
		return
	}
	found, refusal := f.find(root, strings.TrimPrefix(r.URL.Path, f.prefix+"/"))
	if root.Close(); refusal != 0 {
		httpx.Error(w, refusal)
		return
	}
	if slices.ContainsFunc(f.config.Guards, found.evades) {
		httpx.Error(w, http.StatusForbidden)
		return
	}
	f.serve(w, r, found)
}

// A Guard is a URL prefix that not everybody may have, and the programs that it names on disk.
type Guard struct{ Prefix, Path string }

// evades reports whether a link or a second folder has led to a guarded program from outside its prefix.
func (s script) evades(g Guard) bool {
	beneath := func(name, folder string) bool {
		return strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
	}
	if beneath(s.name, g.Prefix) {
		return false
	}
	guarded, missing := filepath.EvalSymlinks(g.Path)
	actual, err := filepath.EvalSymlinks(s.file)
	return missing == nil && (err != nil || beneath(actual, guarded))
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
