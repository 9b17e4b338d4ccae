package sim

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
)

const pageSize = 4 << 10

// Disk describes the one device that all files are on. It serves one read or write at a time.
type Disk struct {
	BytesPerSecond, ReadsPerSecond int   // Zero for no limit.
	Memory                         int64 // The memory that the engine reports. The page cache never fills.

	Cold          bool // No file starts in the page cache.
	HideResidency bool // Residency is Unknown, as for a user who does not own the files.
	NoDirect      bool // Direct reads and writes are refused.

	// These count the reads so far.
	Reads     int
	BytesRead int64
	LoopWaits int // Sends and reads that made a loop wait for the disk.

	DirectWrites int
}

type storage struct {
	files    map[uint64]*file
	evicted  bool
	diskFree time.Duration // When the disk will have finished its queued reads.
}

type file struct {
	content []byte
	cached  []bool          // For each page.
	due     []time.Duration // For each page, when a read under way will bring it.
	damaged bool
}

// contents caches the files' bytes for all runs. A file may be replaced or truncated, but not written to.
var contents sync.Map

// Damaged reports whether a fault has truncated the file at path, or made a read of it fail.
func (w *World) Damaged(path string) bool { return w.fileAt(path).damaged }

// Cached returns how many bytes of the file at path are in the page cache.
func (w *World) Cached(path string) (n int) {
	for _, cached := range w.fileAt(path).cached {
		if cached {
			n += pageSize
		}
	}
	return n
}

// Warm puts the file at path in the page cache.
func (w *World) Warm(path string) {
	f := w.fileAt(path)
	f.cached = slices.Repeat([]bool{true}, len(f.cached))
}

// Evict drops part of the file at path from the page cache.
func (w *World) Evict(path string, offset int64, length int) {
	clear(w.fileAt(path).pages(offset, length))
	w.evicted = true
}

func (w *World) fileAt(path string) *file {
	opened, err := os.Open(path)
	if err != nil {
		panic(err)
	}
	defer opened.Close()
	return w.file(int(opened.Fd()))
}

func (w *World) file(fd int) *file {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		w.Fail("a file that is not open was used")
		return &file{}
	}
	if w.files[stat.Ino] == nil {
		key := [2]any{stat.Ino, stat.Ctim}
		content, ok := contents.Load(key)
		if !ok {
			content, _ = os.ReadFile("/proc/self/fd/" + strconv.Itoa(fd)) // It is opened again, since fd may have O_DIRECT.
			contents.Store(key, content)
		}
		f := &file{content: content.([]byte)}
		f.cached = slices.Repeat([]bool{!w.Disk.Cold}, len(f.content)/pageSize+1)
		f.due = make([]time.Duration, len(f.cached))
		w.files[stat.Ino] = f
	}
	f := w.files[stat.Ino]
	f.content = f.content[:min(int64(len(f.content)), stat.Size)]
	return f
}

func (f *file) span(offset int64, length int) []byte {
	rest := f.content[min(offset, int64(len(f.content))):]
	return rest[:min(length, len(rest))]
}

func (f *file) pages(offset int64, length int) []bool {
	length = len(f.span(offset, length))
	if length == 0 {
		return nil
	}
	return f.cached[offset/pageSize : (offset+int64(length)-1)/pageSize+1]
}

func (f *file) has(offset int64, length int) bool {
	return !slices.Contains(f.pages(offset, length), false)
}

func (w *World) residency(fd int, offset int64, length int) aio.Residency {
	switch {
	case w.Disk.HideResidency:
		return aio.Unknown
	case w.file(fd).has(offset, length):
		return aio.Resident
	}
	return aio.Absent
}

// fetch brings a span from the disk, and then calls done with how long that took.
func (w *World) fetch(f *file, offset int64, length int, direct bool, done func(time.Duration)) {
	pages := f.pages(offset, length)
	var missing []int
	ready := w.now
	for i, cached := range pages {
		switch due := f.due[offset/pageSize+int64(i)]; {
		case direct || !cached && due <= w.now:
			missing = append(missing, i)
		case !cached:
			ready = max(ready, due)
		}
	}
	if len(missing) > 0 {
		w.diskFree = max(w.diskFree, w.now) + w.cost(len(missing)*pageSize)
		ready = w.diskFree
	}
	if !direct {
		for _, i := range missing {
			f.due[offset/pageSize+int64(i)] = ready
		}
	}
	took := ready - w.now
	w.After(took, func() {
		for _, i := range missing {
			pages[i] = pages[i] || !direct
		}
		done(took)
	})
}

func (w *World) cost(bytes int) time.Duration {
	w.Disk.Reads++
	w.Disk.BytesRead += int64(bytes)
	return w.duration(bytes)
}

// duration returns how long the disk takes over one read or write.
func (w *World) duration(bytes int) time.Duration {
	d, cost := &w.Disk, w.jitter()
	if d.ReadsPerSecond > 0 {
		cost = time.Second / time.Duration(d.ReadsPerSecond)
	}
	if d.BytesPerSecond > 0 {
		cost = max(cost, time.Second*time.Duration(bytes)/time.Duration(d.BytesPerSecond))
	}
	return cost
}

// injectFaults draws the faults for a file, and reports whether this use of it fails.
func (w *World) injectFaults(f *file) bool {
	if w.chance(w.Faults.Evict) {
		f.cached, w.evicted = slices.Repeat([]bool{w.chance(0.3)}, len(f.cached)), true
	}
	if w.chance(w.Faults.Shrink) {
		f.content, f.damaged = f.content[:w.Rand.IntN(len(f.content)+1)], true
	}
	failed := w.chance(w.Faults.DiskError)
	f.damaged = f.damaged || failed
	return failed
}

// checkLane records a violation if the loop would wait for the disk. No loop can avoid that
// if a page is evicted just after Residency saw it, so the check ends at the first eviction.
func (w *World) checkLane(p *pendingOp, f *file, length int) {
	if p.submitted.Lane != nil || f.has(p.submitted.Offset, length) {
		return
	}
	w.Disk.LoopWaits++
	if !w.evicted && w.Disk.Cold {
		w.Fail("a %v waited for the disk on the loop", p.submitted.Kind)
	}
}

// probe tries one page of a span. A miss costs the disk a read.
func (w *World) probe(op *aio.Op, f *file) (hit bool) {
	if op.Probes != nil && !op.Probes.Take() {
		return false
	}
	at := op.Offset + w.Rand.Int64N(int64(op.Length))
	if !f.has(at, 1) {
		w.fetch(f, at, 1, false, func(time.Duration) {})
		return false
	}
	if op.Probes != nil {
		op.Probes.Hit()
	}
	return true
}

func (w *World) sendFile(p *pendingOp) {
	op, f := &p.submitted, w.file(p.submitted.File)
	p.started = true
	if w.injectFaults(f) {
		p.finish(0, unix.EIO)
		return
	}
	if op.Flags&aio.IfResident != 0 {
		if !w.probe(op, f) {
			p.finish(0, unix.ENODATA)
			return
		}
	}
	w.checkLane(p, f, op.Length)
	// The socket may have more room after the wait, but only what was fetched can be sent.
	length := min(op.Length, max(p.socket.room(), 1))
	w.fetch(f, op.Offset, length, false, func(took time.Duration) {
		p.op.Took = took
		if len(f.span(op.Offset, op.Length)) == 0 {
			p.finish(0, 0)
		} else {
			p.finish(p.socket.take(f.span(op.Offset, length)))
		}
	})
}

func (w *World) read(p *pendingOp) {
	op, f := &p.submitted, w.file(p.submitted.File)
	flags, _ := unix.FcntlInt(uintptr(op.File), unix.F_GETFL, 0)
	direct := flags&unix.O_DIRECT != 0
	switch {
	case direct && w.Disk.NoDirect:
		p.finish(0, unix.EINVAL)
		return
	case op.Flags&aio.DropBehind != 0: // The simulated file system is one that lacks RWF_DONTCACHE.
		p.finish(0, unix.EOPNOTSUPP)
		return
	case direct && (op.Offset%pageSize != 0 || len(op.Buf)%pageSize != 0):
		w.Fail("a direct read of %d bytes at %d is not aligned", len(op.Buf), op.Offset)
	case w.injectFaults(f):
		p.finish(0, unix.EIO)
		return
	case op.Flags&aio.NoWait != 0 && !f.has(op.Offset, len(op.Buf)):
		p.finish(0, unix.EAGAIN)
		return
	}
	w.checkLane(p, f, len(op.Buf))
	w.fetch(f, op.Offset, len(op.Buf), direct, func(time.Duration) {
		data := f.span(op.Offset, len(op.Buf))
		if !direct { // A direct read is short only at the end of the file.
			data = data[:w.shorten(len(data))]
		}
		if len(op.Buf) > 0 && (op.Buf[0] != poisonByte || op.Buf[len(op.Buf)-1] != poisonByte) {
			w.Fail("a buffer was used while a read had it")
		}
		p.finish(copy(op.Buf, data), 0)
	})
}

func (w *World) useFile(p *pendingOp) {
	op := p.op
	p.started = true
	switch kind := p.submitted.Kind; {
	case kind == aio.Read:
		w.read(p)
	case kind == aio.Write:
		w.write(p)
	case kind == aio.Evict:
		clear(w.file(op.File).pages(op.Offset, op.Length))
		w.evicted = true
		p.finish(0, 0)
	case kind != aio.CloseFile && w.chance(w.Faults.NoFiles):
		p.finish(0, unix.EMFILE)
	case kind == aio.Open && w.chance(w.Faults.Evict):
		p.finish(0, unix.EAGAIN)
	default:
		if kind == aio.Open {
			op.Opening.How.Resolve &^= aio.ResolveCached // What the real kernel has cached must not matter.
		}
		new(host.Inbox).Perform(op)
		if kind == aio.CloseFile && op.Err != 0 {
			w.Fail("closing a file: %v", op.Err)
		}
		p.finish(op.N, op.Err)
	}
}
