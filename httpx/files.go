package httpx

import (
	"bytes"
	"errors"
	"net/http"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// finding is the search for the file that answers a request. It never holds one
// file while it waits for another, or requests could wait for each other's descriptors.
type finding struct {
	mount *site.Mount
	name  []byte // Relative to the mount.

	kind    media.Type
	modTime time.Time // Of the file itself, which a twin must not be older than.
	twins   [3]plan.Encoding
	tried   int
	offered int
}

func (x *exchange) startFinding() {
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
	case m.Only != "" && len(rest) == 0:
		// Not permanent: the next server on this port will have another file.
		x.name = site.AppendChild(x.name, m.Only)
		x.redirect(http.StatusFound, "", false)
	case m.Only != "" && string(rest) == m.Only:
		f.name = append(f.name[:0], m.OnDisk...)
	case !x.view.Site.Shows(x.name):
		x.answer(http.StatusForbidden)
	case m.Only != "":
		x.answer(http.StatusNotFound)
	case m.ByHost:
		x.step = findHome
	case x.wantsIndex():
		x.step = findIndex
	}
}

// wantsIndex is false if the query asks for the folder itself, in a form that is on offer.
func (x *exchange) wantsIndex() bool {
	settings, r := x.settings, &x.request
	return x.folder && (!settings.listing || !r.Asks("json")) && (!settings.archives || !r.Asks("tar"))
}

func (x *exchange) findHome() bool {
	switch err := x.openHome(); {
	case err == conn.ErrPending: //nolint:errorlint // Never wrapped, and on the hot path.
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
func (x *exchange) openHome() error {
	if len(x.host) == 0 {
		return syscall.ENOENT
	}
	home, err := x.conn.Open((*conn.Root)(x.finding.mount.Root), x.host)
	if err != nil {
		return err
	}
	defer home.Close()
	return x.view.SetHome(x.host, home.RealName(), home.IsDir())
}

func (x *exchange) findIndex() bool {
	f, d := &x.finding, x.driver
	d.scratch = site.AppendChild(append(d.scratch[:0], f.name...), x.settings.index)
	file, err := x.open(d.scratch)
	switch {
	case err == conn.ErrPending: //nolint:errorlint // As above.
		return false
	case err == nil && !file.IsDir():
		f.name = site.AppendChild(f.name, x.settings.index)
		x.chooseEncoding(file, f.name)
	case err == nil:
		file.Close()
		x.step = findTarget
	case site.IsMissing(err):
		x.step = findTarget
	default:
		x.refuse(err)
	}
	return true
}

func (x *exchange) findTarget() bool {
	file, err := x.open(x.finding.name)
	switch {
	case err == conn.ErrPending: //nolint:errorlint // As above.
		return false
	case err != nil && site.IsMissing(err) && x.view.Site.LeadsToMount(x.name):
		x.answerFolder() // It exists only on the way to a mount.
	case err != nil:
		x.refuse(err)
	case file.IsDir():
		x.file = file
		x.answerFolder()
	case x.folder:
		file.Close()
		x.answer(http.StatusNotFound)
	case x.driver.server.digests != nil && x.request.Asks("sha256"):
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

func (x *exchange) answerFolder() {
	server, settings, tar := x.driver.server, x.settings, x.request.Asks("tar")
	switch {
	case !x.folder:
		x.redirect(http.StatusMovedPermanently, "", true)
		return
	case !settings.listing || tar && !settings.archives:
		x.answer(http.StatusForbidden)
		return
	}
	var device uint64
	if x.file != nil {
		device = x.file.Device()
	}
	f := &folderRequest{x.view.Detached(), server.filesystem(device), server, bytes.Clone(x.name), x.request.Asks("json")}
	if tar {
		x.suspend(http.HandlerFunc(f.layOut), f.handlers)
	} else {
		x.startHandler(http.HandlerFunc(f.list), f.handlers)
	}
}

// chooseEncoding answers with file, unless a compressed twin is worth looking for.
func (x *exchange) chooseEncoding(file *conn.File, name []byte) {
	f := &x.finding
	f.kind, f.tried, f.offered = x.settings.types.Lookup(name), 0, 0
	if f.varies() {
		f.twins, f.offered = plan.Encodings(x.request.AcceptEncoding)
	}
	if f.offered == 0 {
		x.answerFile(file, plan.Identity)
		return
	}
	f.modTime, x.step = file.ModTime(), findTwin
	file.Close()
}

func (f *finding) varies() bool { return f.kind.Compresses && f.mount.Only == "" }

func (x *exchange) findTwin() bool {
	for f, d := &x.finding, x.driver; f.tried < f.offered; f.tried++ {
		encoding := f.twins[f.tried]
		d.scratch = append(append(d.scratch[:0], f.name...), encoding.Suffix()...)
		twin, err := x.open(d.scratch)
		switch {
		case err == conn.ErrPending: //nolint:errorlint // As above.
			return false
		case err != nil:
		case twin.IsDir() || isStale(twin.ModTime(), f.modTime):
			twin.Close()
		default:
			x.answerFile(twin, encoding)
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

// findIdentity usually gets the look-up that found the file before.
func (x *exchange) findIdentity() bool {
	file, err := x.open(x.finding.name)
	switch {
	case err == conn.ErrPending: //nolint:errorlint // As above.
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

func (x *exchange) answerFile(file *conn.File, encoding plan.Encoding) {
	d, modTime := x.driver, file.ModTime()
	x.file = file
	if x.finding.kind.Gzipped {
		encoding = plan.Gzip
	}
	x.response.File(&x.request, plan.File{
		Size: file.Size(), ModTime: modTime.Unix(), ModNanos: int32(modTime.Nanosecond()),
		Type: x.finding.kind.Name, Encoding: encoding, Varies: x.finding.varies(),
	}, &d.clock)
	if !x.admitBody() {
		return
	}
	head := x.response.AppendHead(d.scratch[:0], &d.clock)
	if d.server.digests != nil && x.response.Succeeds() {
		head = x.appendDigest(head)
	}
	x.sendPlan(head)
}

func (x *exchange) refuse(err error) {
	if errors.Is(err, site.ErrProtected) {
		x.authorize()
	} else {
		x.answer(statusOf(err, x.name, x.driver.server.log))
	}
}
