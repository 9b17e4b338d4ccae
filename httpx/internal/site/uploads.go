package site

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/internal/upload"
)

var (
	errStaged = fmt.Errorf("it is an unfinished upload: %w", syscall.ENOENT)
	errLinked = errors.New("it is reached through a symbolic link, which uploads never follow")
)

// An UploadFolder is the folder of an upload prefix. A mount beneath the prefix is not part of it.
type UploadFolder struct {
	prefix string
	mount  *Mount
	path   string // Beneath the mount's root, or with virtual hosts beneath each host's folder.
}

// Name returns the folder's name in URLs.
func (f *UploadFolder) Name() []byte { return []byte(f.prefix) }

// addUploads gives each site its upload folders. It blocks.
func (s *Set) addUploads(sites []*Site, config Config) error {
	s.openUpload, s.uploadsMayBeMissing = config.OpenUpload, config.UploadsMayBeMissing
	for _, prefix := range config.Upload {
		if err := s.addUpload(sites, prefix); err != nil {
			return err
		}
	}
	for i, own := range config.Sites {
		for _, prefix := range own.Upload {
			if err := s.addUpload(sites[i+1:i+2], prefix); err != nil {
				return fmt.Errorf("site %q: %w", own.Hosts, err)
			}
		}
	}
	switch {
	case s.HasUploads() && s.authorize == nil && !s.openUpload:
		return errors.New("httpx: Upload needs Authorize or OpenUpload")
	case !s.HasUploads() && s.openUpload:
		return errors.New("httpx: OpenUpload needs Upload")
	}
	return nil
}

// addUpload adds a prefix to some sites. At least one of them must have its folder.
func (s *Set) addUpload(sites []*Site, prefix string) error {
	name := nameOf(prefix)
	if !strings.HasPrefix(prefix, "/") || name != "" && upload.CheckName(name) != nil {
		return fmt.Errorf("upload prefix %q must start with a slash, and have no name that starts with a dot", prefix)
	}
	if s.RouteFor([]byte(name), true) != nil {
		return fmt.Errorf("upload prefix %q belongs to a program or an application", prefix)
	}
	found, cause := false, errors.New("no folder is served there")
	for _, site := range sites {
		m, rest := site.MountFor([]byte(name))
		if m == nil || m.Only != "" {
			continue
		}
		folder := &UploadFolder{name, m, string(rest)}
		site.uploads, s.allUploads = append(site.uploads, folder), append(s.allUploads, folder)
		if paths, err := folder.find(); len(paths) > 0 || m.Unavailable() {
			found = true
		} else if err != nil {
			cause = err
		}
	}
	if !found && !s.uploadsMayBeMissing {
		return fmt.Errorf("upload prefix %q: %w", prefix, cause)
	}
	return nil
}

// find returns the paths beneath the mount's root at which the folder exists, and why another does not. It blocks.
func (f *UploadFolder) find() (paths []string, cause error) {
	if f.mount.Unavailable() {
		return nil, nil
	}
	homes := []string{""}
	if f.mount.ByHost {
		root, _, err := f.mount.Root.Open("")
		if err != nil {
			return nil, err
		}
		defer root.Close()
		homes, _ = root.Readdirnames(0) // The names that were read are used.
	}
	for _, home := range homes {
		path := joinName(home, f.path)
		switch dir, err := f.open(path); {
		case IsMissing(err):
			cause = fmt.Errorf("there is no folder /%s; make it, for the user who serves", joinName(f.mount.place, path))
		case err != nil:
			cause = fmt.Errorf("cannot use /%s: %w", joinName(f.mount.place, path), err)
		default:
			_ = dir.Close()
			paths = append(paths, path)
		}
	}
	return paths, cause
}

func (f *UploadFolder) open(path string) (*os.File, error) {
	if f.mount.Unavailable() {
		return nil, errUnavailable
	}
	dir, realName, err := f.mount.Root.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := dir.Stat()
	switch {
	case err != nil:
	case realName != path:
		err = errLinked
	case !info.IsDir():
		err = syscall.ENOTDIR
	default:
		return dir, nil
	}
	_ = dir.Close()
	return nil, err
}

// HasUploads reports whether any site has an upload prefix.
func (s *Set) HasUploads() bool { return len(s.allUploads) > 0 }

// UploadFolders yields each upload folder that exists now, once, with its absolute path. The caller closes it. It blocks.
func (s *Set) UploadFolders(yield func(path string, dir *os.File) bool) {
	seen := map[string]bool{}
	for _, f := range s.allUploads {
		paths, _ := f.find()
		for _, path := range paths {
			place := "/" + joinName(f.mount.place, path)
			if seen[place] {
				continue
			}
			seen[place] = true
			if dir, err := f.open(path); err == nil && !yield(place, dir) {
				return
			}
		}
	}
}

// UploadFor returns the outermost upload folder that holds a name or is named by it, and the name relative
// to that. The folder is nil if there is none.
func (s *Site) UploadFor(name []byte) (folder *UploadFolder, relative []byte) {
	for _, f := range s.uploads {
		if rest, inside := CutFolder(name, f.prefix); inside && (folder == nil || len(f.prefix) < len(folder.prefix)) {
			if m, _ := s.MountFor(name); m == f.mount {
				folder, relative = f, rest
			}
		}
	}
	return folder, relative
}

// OpenUpload opens an upload folder of the view's site. With virtual hosts it finds the host's
// folder, so it must come before Target. It blocks.
func (v *View) OpenUpload(f *UploadFolder, host []byte) (*os.File, error) {
	path := f.path
	if m := f.mount; m.ByHost && !m.Unavailable() {
		if err := v.findHome(m, host); err != nil {
			return nil, err
		}
		path = joinName(string(v.home), path)
	}
	dir, err := f.open(path)
	if errors.Is(err, errLinked) {
		err = upload.ErrSpecial
	}
	return dir, err
}

// IsUploaded reports whether an opened target lies in an upload folder of any site, by whatever
// name or link it was reached. What is there is not the operator's own.
func (s *Set) IsUploaded(t *Target) bool {
	if !s.HasUploads() {
		return false
	}
	t.placeBuffer = t.Mount.appendPlace(t.placeBuffer[:0], t.realPath())
	return s.isUploadPlace(t.placeBuffer)
}

func (s *Set) isUploadPlace(place []byte) bool {
	for _, f := range s.allUploads {
		rest, inside := CutFolder(place, f.mount.place)
		if f.mount.ByHost {
			_, rest = cutSegment(rest)
		}
		if _, beneath := CutFolder(rest, f.path); inside && beneath {
			return true
		}
	}
	return false
}

// MayBeUploaded reports whether a name leads into an upload folder on any site, as the links are now. It blocks.
func (s *Set) MayBeUploaded(name string) bool {
	for _, site := range s.sites {
		m, rest := site.MountFor([]byte(name))
		if !s.HasUploads() || m == nil || m.Unavailable() {
			continue
		}
		homes := []string{""}
		if m.ByHost {
			entries, _ := os.ReadDir("/" + m.place) // Without them, the name alone is judged.
			homes[0] = "any-host"
			for _, entry := range entries {
				homes = append(homes, entry.Name())
			}
		}
		if slices.ContainsFunc(homes, func(home string) bool {
			return s.isUploadPlace([]byte(realPlace("/" + joinName(joinName(m.place, home), string(rest)))))
		}) {
			return true
		}
	}
	return false
}

// isStaged reports whether a target is an unfinished upload, or a link to one.
func (t *Target) isStaged() bool {
	return upload.IsStaged(t.Name) || t.linked && upload.IsStaged(t.real)
}
