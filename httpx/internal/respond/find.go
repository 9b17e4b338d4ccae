package respond

import (
	"errors"
	"net/http"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

var (
	errDotName    = errors.New("a name in it starts with a dot")
	errNotOffered = errors.New("listings or archives are off for this folder")
)

// finding is the state of the search for the file that answers a request. It never holds one file
// while it waits for another, or requests could deadlock on each other's descriptors.
type finding struct {
	mount *site.Mount
	name  []byte // Relative to the mount.

	kind      media.Type
	modTime   time.Time // The original file's mtime. A precompressed copy must not be older.
	encodings [3]plan.Encoding
	stored    plan.Encoding // The coding that the file itself is in.
	tried     int
	offered   int
}

func (x *Exchange) startFinding() {
	if !x.view.Site.HasMounts() {
		x.answer(http.StatusNotFound)
		return
	}
	m, rest := x.view.Site.MountFor(x.name)
	f := &x.finding
	f.mount, f.name, x.step = m, append(f.name[:0], rest...), findTarget
	switch {
	case m.Unavailable():
		x.answer(http.StatusServiceUnavailable)
	case m.Only != "" && len(rest) == 0 && !x.view.Internal:
		// The redirect is temporary, since the next server on this port may serve another file.
		x.name = site.AppendChild(x.name, m.Only)
		x.redirect(http.StatusFound, "", false)
	case m.Only != "" && string(rest) == m.Only:
		f.name = append(f.name[:0], m.OnDisk...)
	case !x.view.Shows(x.name):
		x.refusal = errDotName
		x.answer(http.StatusForbidden)
	case m.Only != "":
		x.answer(http.StatusNotFound)
	case m.ByHost:
		x.step = findHome
	case x.wantsIndex():
		x.step = findIndex
	}
}

// wantsIndex reports whether to look for an index file. It is false if the query asks for the folder
// as JSON or as an archive, and that form is enabled.
func (x *Exchange) wantsIndex() bool {
	switch {
	case !x.folder || x.isPropfind():
		return false
	case !x.request.HasQuery:
		return true
	}
	offers, r := x.offersByName(x.name), x.request
	_, isArchive := archiveAsked(r)
	return (!offers.Listing || !r.Asks("json")) && (!offers.Archive || !isArchive)
}

func (x *Exchange) findHome() bool {
	switch err := x.openHome(); {
	case err == loop.ErrPending: //nolint:errorlint // It is never wrapped, and this is the hot path.
		return false
	case err != nil:
		x.refuse(err)
	case x.wantsIndex():
		x.step = findIndex
	default:
		x.step = findTarget
	}
	return true
}

// openHome finds where a virtual host's folder really is, so that links can be kept inside it.
func (x *Exchange) openHome() error {
	if len(x.host) == 0 {
		return syscall.ENOENT
	}
	home, err := x.opening.Open(x.finding.mount.Root, x.host)
	if err != nil {
		return err
	}
	defer home.Close()
	return x.view.SetHome(x.host, home.RealName(), home.IsDir())
}

func (x *Exchange) findIndex() bool {
	f, r := &x.finding, x.responder
	r.scratch = site.AppendChild(append(r.scratch[:0], f.name...), x.view.Site.Index)
	file, err := x.open(r.scratch)
	switch {
	case err == loop.ErrPending: //nolint:errorlint // It is never wrapped.
		return false
	case err == nil && !file.IsDir() && !x.isUploaded():
		f.name = site.AppendChild(f.name, x.view.Site.Index)
		x.applyRules(r.target.Name)
		x.chooseEncoding(file, f.name)
	case err == nil:
		file.Close()
		x.step = findTarget
	case site.IsMissing(err), errors.Is(err, site.ErrNotListed): // In a folder of homes, the index file's name is that of another's home.
		x.step = findTarget
	default:
		x.refuse(err)
	}
	return true
}

func (x *Exchange) findTarget() bool {
	file, err := x.open(x.finding.name)
	switch {
	case err == loop.ErrPending: //nolint:errorlint // It is never wrapped.
		return false
	case x.isPropfind() && (err == nil || site.IsMissing(err) && x.view.Site.LeadsToMount(x.name)):
		x.answerProperties(file)
	case err != nil && site.IsMissing(err) && x.view.Site.LeadsToMount(x.name):
		x.answerFolder() // The folder exists only as a parent of a mount.
	case err != nil:
		x.refuse(err)
	case file.IsDir():
		x.file = file
		x.answerFolder()
	case x.folder:
		file.Close()
		x.answer(http.StatusNotFound)
	case x.view.Internal: // The query was for the handler.
		x.chooseEncoding(file, x.name)
	case x.service.Digests != nil && x.request.Asks("sha256"):
		x.answerDigest(file)
		file.Close()
	case asksBareDigest(x.request.Query):
		file.Close()
		x.fail(http.StatusNotFound, problem{why: errNoDigests})
	default:
		x.chooseEncoding(file, x.name)
	}
	return true
}

// chooseEncoding answers with file, unless a precompressed one is worth looking for.
func (x *Exchange) chooseEncoding(file *files.File, name []byte) {
	f := &x.finding
	x.describeFile(name)
	f.tried, f.offered = 0, 0
	if f.varies() {
		f.encodings, f.offered = plan.Encodings(x.request.AcceptEncoding)
	}
	if f.offered == 0 {
		x.answerFile(file, plan.Identity)
		return
	}
	f.modTime, x.step = file.ModTime(), findPrecompressed
	file.Close()
}

func (f *finding) varies() bool {
	return f.kind.Compresses && f.stored == plan.Identity && f.mount.Only == ""
}

func (x *Exchange) findPrecompressed() bool {
	for f, r := &x.finding, x.responder; f.tried < f.offered; f.tried++ {
		encoding := f.encodings[f.tried]
		r.scratch = append(append(r.scratch[:0], f.name...), encoding.Suffix()...)
		compressed, err := x.open(r.scratch)
		switch {
		case err == loop.ErrPending: //nolint:errorlint // It is never wrapped.
			return false
		case err != nil:
		case compressed.IsDir() || x.isUploaded() || isStale(compressed.ModTime(), f.modTime):
			compressed.Close()
		default:
			x.answerFile(compressed, encoding)
			return true
		}
	}
	x.step = findIdentity
	return true
}

// isStale reports whether a compressed file is older than its original, at the precision of
// its own time. Compressors copy the original's time, and brotli and pigz cut it to seconds.
func isStale(compressed, original time.Time) bool {
	precision := time.Second
	for time.Duration(compressed.Nanosecond())%precision != 0 {
		precision /= 10
	}
	return compressed.Before(original.Truncate(precision))
}

// findIdentity opens the original file again. That usually reuses the earlier look-up.
func (x *Exchange) findIdentity() bool {
	file, err := x.open(x.finding.name)
	switch {
	case err == loop.ErrPending: //nolint:errorlint // It is never wrapped.
		return false
	case err != nil:
		x.refuse(err)
	case file.IsDir():
		file.Close()
		x.answer(http.StatusNotFound)
	default:
		x.answerFile(file, plan.Identity)
	}
	return true
}

func (x *Exchange) answerFile(file *files.File, encoding plan.Encoding) {
	x.file = file
	if x.finding.stored != plan.Identity {
		encoding = x.finding.stored
	}
	if x.accel != nil {
		x.finding.kind.Name = x.accel.contentType(x.finding.kind.Name)
	}
	modTime := file.ModTime()
	x.plan.File(x.request, plan.File{
		Size: file.Size(), ModTime: modTime.Unix(), ModNanos: int32(modTime.Nanosecond()),
		Type: x.finding.kind.Name, Encoding: encoding, Varies: x.finding.varies(),
	}, x.responder.date())
	if !x.admitBody(0) {
		return
	}
	fields := x.answerWithPlan()
	if x.isUploaded() {
		addSandbox(fields, x.finding.kind.Name)
	}
	if x.service.Digests != nil && x.plan.Succeeds() {
		x.addDigest(fields)
	}
	x.fillBodyFromFile()
}

// refuse responds to a failed check or open.
func (x *Exchange) refuse(err error) {
	x.refusal = err
	if errors.Is(err, site.ErrProtected) {
		x.authorize()
	} else {
		x.answer(statusOf(err, x.name, x.service.Log))
	}
}
