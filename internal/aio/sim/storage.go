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

// Disk describes the one device that all files are on. It serves a read at a time.
type Disk struct {
	BytesPerSecond, ReadsPerSecond int   // Zero for no limit.
	Memory                         int64 // What the server is told. The page cache never fills.

	Cold      bool // No file starts in the page cache.
	Secretive bool // Residency is Unknown, as for a user who does not own the files.
	NoDirect  bool // Direct reads are refused.

	// What it has done.
	Reads     int
	BytesRead int64
}

type storage struct {
	files    map[uint64]*file
	evicted  bool
	diskFree time.Duration // When it will have done the reads that it has.
}

type file struct {
	content []byte
	cached  []bool          // For each page.
	due     []time.Duration // For each page, when a read under way will bring it.
	damaged bool
}

// contents spares each run the reading of files, which must not change.
var contents sync.Map

// Damaged reports whether a fault has touched the file at path.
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
			content, _ = os.ReadFile("/proc/self/fd/" + strconv.Itoa(fd)) // Not by fd, which may be direct.
			contents.Store(key, content)
		}
		f := &file{content: content.([]byte)}
		f.cached = slices.Repeat([]bool{!w.Disk.Cold}, len(f.content)/pageSize+1)
		f.due = make([]time.Duration, len(f.cached))
		w.files[stat.Ino] = f
	}
	return w.files[stat.Ino]
}

func (f *file) span(offset int64, length int) []byte {
	rest := f.content[min(offset, int64(len(f.content))):]
	return rest[:min(length, len(rest))]
}

func (f *file) pages(offset int64, length int) []bool {
	if length = len(f.span(offset, length)); length == 0 {
		return nil
	}
	return f.cached[offset/pageSize : (offset+int64(length)-1)/pageSize+1]
}

func (f *file) has(offset int64, length int) bool {
	return !slices.Contains(f.pages(offset, length), false)
}

func (w *World) residency(fd int, offset int64, length int) aio.Residency {
	switch {
	case w.Disk.Secretive:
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
	d, cost := &w.Disk, w.jitter()
	d.Reads++
	d.BytesRead += int64(bytes)
	if d.ReadsPerSecond > 0 {
		cost = time.Second / time.Duration(d.ReadsPerSecond)
	}
	if d.BytesPerSecond > 0 {
		cost = max(cost, time.Second*time.Duration(bytes)/time.Duration(d.BytesPerSecond))
	}
	return cost
}

// disturb lets faults happen to a file, and reports whether this use of it fails.
func (w *World) disturb(f *file) bool {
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

// checkLane forbids waiting on the loop. A page that is evicted just after Residency
// has seen it is a race that no loop can avoid, so after any eviction a run is let off.
func (w *World) checkLane(fl *flight, f *file, length int) {
	if fl.asked.Lane == nil && !w.evicted && w.Disk.Cold && !f.has(fl.asked.Offset, length) {
		w.Fail("a %v waited for the disk on the loop", fl.asked.Kind)
	}
}

func (w *World) sendFile(fl *flight) {
	op, f := &fl.asked, w.file(fl.asked.File)
	fl.started = true
	if w.disturb(f) {
		fl.finish(0, unix.EIO)
		return
	}
	if op.Flags&aio.IfResident != 0 {
		if at := op.Offset + w.Rand.Int64N(int64(op.Length)); !f.has(at, 1) {
			w.fetch(f, at, 1, false, func(time.Duration) {})
			fl.finish(0, unix.ENODATA)
			return
		}
	}
	w.checkLane(fl, f, op.Length)
	w.fetch(f, op.Offset, min(op.Length, fl.socket.room()), false, func(took time.Duration) {
		if fl.op.Took = took; len(f.span(op.Offset, op.Length)) == 0 {
			fl.finish(0, 0)
		} else {
			fl.finish(fl.socket.take(f.span(op.Offset, op.Length)))
		}
	})
}

func (w *World) read(fl *flight) {
	op, f := &fl.asked, w.file(fl.asked.File)
	flags, _ := unix.FcntlInt(uintptr(op.File), unix.F_GETFL, 0)
	direct := flags&unix.O_DIRECT != 0
	switch {
	case direct && w.Disk.NoDirect:
		fl.finish(0, unix.EINVAL)
		return
	case direct && (op.Offset%pageSize != 0 || len(op.Buf)%pageSize != 0):
		w.Fail("a direct read of %d bytes at %d is not aligned", len(op.Buf), op.Offset)
	case w.disturb(f):
		fl.finish(0, unix.EIO)
		return
	case op.Flags&aio.NoWait != 0 && !f.has(op.Offset, len(op.Buf)):
		fl.finish(0, unix.EAGAIN)
		return
	}
	w.checkLane(fl, f, len(op.Buf))
	w.fetch(f, op.Offset, len(op.Buf), direct, func(time.Duration) {
		data := f.span(op.Offset, len(op.Buf))
		if !direct { // A direct read is short only at the end of the file.
			data = data[:w.shorten(len(data))]
		}
		if len(op.Buf) > 0 && (op.Buf[0] != poisonByte || op.Buf[len(op.Buf)-1] != poisonByte) {
			w.Fail("a buffer was used while a read had it")
		}
		fl.finish(copy(op.Buf, data), 0)
	})
}

func (w *World) useFile(fl *flight) {
	op := fl.op
	fl.started = true
	switch kind := fl.asked.Kind; {
	case kind == aio.Read:
		w.read(fl)
	case kind == aio.Evict:
		clear(w.file(op.File).pages(op.Offset, op.Length))
		w.evicted = true
		fl.finish(0, 0)
	case kind != aio.CloseFile && w.chance(w.Faults.NoFiles):
		fl.finish(0, unix.EMFILE)
	case kind == aio.Open && w.chance(w.Faults.Evict):
		fl.finish(0, unix.EAGAIN)
	default:
		if kind == aio.Open {
			op.Opening.How.Resolve &^= aio.ResolveCached // What the real kernel has cached must not matter.
		}
		new(host.Inbox).Perform(op)
		if kind == aio.CloseFile && op.Err != 0 {
			w.Fail("closing a file: %v", op.Err)
		}
		fl.finish(op.N, op.Err)
	}
}
