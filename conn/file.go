package conn

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// smallFile is the size up to which a file is read whole when it is opened,
	// and sent in the same packet as what precedes it.
	smallFile = 16 << 10

	// justSeen is how long after finding a file by name the loop may close it
	// itself. The last close of a deleted file frees its blocks, which takes I/O.
	justSeen = 10 * time.Millisecond
)

// A File is a file or folder as one look-up found it. The connections that asked
// for it at the same time share it, and each must Close it.
type File struct {
	loop  *loop
	users int

	root           *Root
	name, realName []byte
	began          uint64 // The turn at whose end the look-up started.
	err            error  // A failed look-up is shared too, but never handed out.

	folder     bool
	size       int64
	modTime    unix.Timespec
	device     uint64
	content    []byte      // Of a small file.
	descriptor *descriptor // Of a large one.
}

// IsDir reports whether f is a folder. Its Size is then zero.
func (f *File) IsDir() bool { return f.folder }

// Size returns the length that the file had when it was opened.
func (f *File) Size() int64 { return f.size }

// ModTime returns when the file was last modified.
func (f *File) ModTime() time.Time { return time.Unix(f.modTime.Unix()) }

// Device returns a number that is the same for all files of one file system.
func (f *File) Device() uint64 { return f.device }

// RealName returns the file's name beneath the root with every link resolved, or
// the name asked for if a link has left the root. It lasts until Close.
func (f *File) RealName() []byte { return f.realName }

// Close gives up this use of the file. Spans already in the output are still sent.
func (f *File) Close() {
	if f.users--; f.users > 0 {
		return
	}
	if f.users < 0 {
		panic("conn: File closed twice")
	}
	if f.descriptor != nil {
		f.descriptor.release()
	}
	l := f.loop
	l.buffers.put(f.content)
	*f = File{name: f.name[:0], realName: f.realName[:0]}
	l.files.spareFiles.Put(f)
}

func (f *File) describe(stat *unix.Stat_t) {
	f.modTime, f.device = stat.Mtim, stat.Dev
	if f.folder = stat.Mode&unix.S_IFMT == unix.S_IFDIR; !f.folder {
		f.size = stat.Size
	}
}

// A descriptor is an open large file, shared by a loop's transfers of it.
type descriptor struct {
	loop   *loop
	users  int
	fd     int
	inode  inode
	name   []byte
	class  beneath.Class
	device *beneath.Device
	seen   time.Duration // When a look-up last found it.
	blocks bool          // O_NONBLOCK has been cleared.

	root     *beneath.Root
	direct   directState
	directFD int
}

type inode struct{ device, number uint64 }

// files is a loop's open descriptors.
type files struct {
	loop  *loop
	limit int
	used  int // Descriptors of large files.
	held  int // Those, and any that are being closed.
	open  map[inode]*descriptor

	spareFiles       fifo.Spares[File]
	spareDescriptors fifo.Spares[descriptor]
	spareClosers     fifo.Spares[closer]
}

func (fs *files) init(l *loop) {
	fs.loop, fs.open = l, map[inode]*descriptor{}
	fs.limit = share(l.server.budget.files, l.index, l.server.config.Loops)
}

func (fs *files) room() int { return fs.limit - fs.used }

func (fs *files) count(change int) {
	fs.used += change
	fs.held += change
}

// adopt takes over fd, and returns the descriptor that serves its file. It returns
// nil if that would be a new one and mayAdd is false.
func (fs *files) adopt(fd int, found *File, number uint64, class beneath.Class, device *beneath.Device, mayAdd bool) *descriptor {
	id := inode{found.device, number}
	if class == beneath.Foreign {
		// Such a file system may give a new file the number of one that is still open.
		id = inode{^uint64(0), uint64(fd)}
	}
	d := fs.open[id]
	if d == nil && mayAdd {
		d = fs.spareDescriptors.Get()
		*d = descriptor{loop: fs.loop, fd: fd, inode: id, name: append(d.name[:0], found.name...), class: class, device: device, root: found.root.dir}
		fs.open[id] = d
		fs.count(+1)
	} else {
		fs.close(fd, closingLane(class, device))
	}
	if d != nil {
		d.users++
		d.seen = fs.loop.now
	}
	return d
}

func closingLane(class beneath.Class, device *beneath.Device) *aio.Lane {
	if class == beneath.Foreign {
		return device.Lookups
	}
	return nil
}

// forReading returns the descriptor for a read that may wait. It was opened with
// O_NONBLOCK, which some kernels take to mean that a ring's read must not.
func (d *descriptor) forReading() int {
	if !d.blocks {
		d.blocks = true
		_, _ = unix.FcntlInt(uintptr(d.fd), unix.F_SETFL, 0) // Asks nothing of the file system.
	}
	return d.fd
}

func (d *descriptor) release() {
	if d.users--; d.users > 0 {
		return
	}
	fs, lane := &d.loop.files, closingLane(d.class, d.device)
	if d.loop.now-d.seen > justSeen {
		lane = d.device.Lookups
	}
	delete(fs.open, d.inode)
	fs.count(-1)
	fs.close(d.fd, lane)
	if d.direct == directOpen || d.direct == directUseless {
		fs.count(-1)
		fs.close(d.directFD, lane)
	}
	fs.spareDescriptors.Put(d)
}

// A closer is the close of a file, which nothing waits for.
type closer struct {
	files *files
	op    aio.Op
}

func (fs *files) close(fd int, lane *aio.Lane) {
	c := fs.spareClosers.Get()
	c.files, c.op = fs, aio.Op{Owner: c, Kind: aio.CloseFile, File: fd, Lane: lane}
	fs.held++
	fs.loop.submit(&c.op)
}

func (c *closer) Complete(*aio.Op) {
	c.files.held--
	c.files.spareClosers.Put(c)
}
