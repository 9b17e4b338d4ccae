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
)

// finding is the search for the file that answers a request. It never holds one
// file while it waits for another, or requests could wait for each other's descriptors.
type finding struct {
	mount *mount
	name  []byte // Relative to the mount.

	kind    media.Type
	modTime time.Time // Of the file itself, which a twin must not be older than.
	twins   [3]plan.Encoding
	tried   int
	offered int
}

func (x *exchange) startFinding() {
	if len(x.view.site.mounts) == 0 {
		x.answer(http.StatusNotFound)
		return
	}
	m, rest := x.view.site.mountFor(x.name)
	f := &x.finding
	f.mount, f.name, x.step = m, append(f.name[:0], rest...), findTarget
	switch {
	case m.unavailable():
		x.answer(http.StatusServiceUnavailable)
	case m.only != "" && len(rest) == 0:
		// Not permanent: the next server on this port will have another file.
		x.name = appendChild(x.name, m.only)
		x.redirect(http.StatusFound, "", false)
	case m.only != "" && string(rest) == m.only:
		f.name = append(f.name[:0], m.onDisk...)
	case !x.view.site.shows(x.name):
		x.answer(http.StatusForbidden)
	case m.only != "":
		x.answer(http.StatusNotFound)
	case m.byHost:
		x.step = findHome
	case x.wantsIndex():
		x.step = findIndex
	}
}

// wantsIndex is false if the query asks for the folder itself, in a form that is on offer.
func (x *exchange) wantsIndex() bool {
	site, r := x.view.site, &x.request
	return x.folder && (!site.listing || !r.Asks("json")) && (!site.archives || !r.Asks("tar"))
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
	home, err := x.conn.Open(x.finding.mount.root, x.host)
	if err != nil {
		return err
	}
	defer home.Close()
	v := &x.view
	v.realHome = append(v.realHome[:0], home.RealName()...)
	if v.home = append(v.home[:0], v.realHome...); bytes.HasPrefix(v.home, []byte("/")) {
		v.home = append(v.home[:0], x.host...)
	}
	if !home.IsDir() || len(v.home) == 0 {
		return syscall.ENOENT
	}
	return nil
}

func (x *exchange) findIndex() bool {
	f, d := &x.finding, x.driver
	d.scratch = appendChild(append(d.scratch[:0], f.name...), x.view.site.index)
	file, err := x.open(d.scratch)
	switch {
	case err == conn.ErrPending: //nolint:errorlint // As above.
		return false
	case err == nil && !file.IsDir():
		f.name = appendChild(f.name, x.view.site.index)
		x.chooseEncoding(file, f.name)
	case err == nil:
		file.Close()
		x.step = findTarget
	case isMissing(err):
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
	case err != nil && isMissing(err) && len(x.view.site.mountsIn(x.name)) > 0:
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
	server, site, tar := x.driver.server, x.view.site, x.request.Asks("tar")
	switch {
	case !x.folder:
		x.redirect(http.StatusMovedPermanently, "", true)
		return
	case !site.listing || tar && !site.archives:
		x.answer(http.StatusForbidden)
		return
	}
	var device uint64
	if x.file != nil {
		device = x.file.Device()
	}
	f := &folderRequest{x.view.detached(), server.filesystem(device), server, bytes.Clone(x.name), x.request.Asks("json")}
	if tar {
		x.suspend(http.HandlerFunc(f.layOut), f.handlers)
	} else {
		x.startHandler(http.HandlerFunc(f.list), f.handlers)
	}
}

// chooseEncoding answers with file, unless a compressed twin is worth looking for.
func (x *exchange) chooseEncoding(file *conn.File, name []byte) {
	f := &x.finding
	f.kind, f.tried, f.offered = x.view.site.types.Lookup(name), 0, 0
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

func (f *finding) varies() bool { return f.kind.Compresses && f.mount.only == "" }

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
	if errors.Is(err, errProtected) {
		x.authorize()
	} else {
		x.answer(statusOf(err, x.name, x.driver.server.log))
	}
}
