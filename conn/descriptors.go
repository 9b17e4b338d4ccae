package conn

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
	"github.com/ringserve/ringserve/conn/internal/disk"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

// justSeen is how long after finding a file by name the loop may close it itself.
// The last close of a deleted file frees its blocks, which takes I/O.
const justSeen = 10 * time.Millisecond

// A descriptor is an open large file, shared by a loop's transfers of it.
type descriptor struct {
	loop   *loop
	users  int
	fd     int
	id     disk.FileID
	key    disk.FileID // Its place in files.open.
	size   int64
	name   []byte
	class  beneath.Class
	device *beneath.Device
	seen   time.Duration // When a look-up last found it.
	blocks bool          // See forReading.

	root     *beneath.Root
	direct   directState
	directFD int
}

// files is a loop's open descriptors.
type files struct {
	loop  *loop
	limit int
	used  int // Descriptors of large files.
	held  int // Those, and chores under way.
	open  map[disk.FileID]*descriptor

	spareFiles       fifo.Spares[File]
	spareDescriptors fifo.Spares[descriptor]
	spareChores      fifo.Spares[chore]
}

func (fs *files) init(l *loop) {
	fs.loop, fs.open = l, map[disk.FileID]*descriptor{}
	fs.limit = share(l.server.budget.files, l.index, l.server.config.Loops)
}

func (fs *files) room() int { return fs.limit - fs.used }

func (fs *files) count(change int) {
	fs.used += change
	fs.held += change
}

// adopt takes over fd, and returns the descriptor that serves its file. It returns
// nil if that would be a new one and mayAdd is false.
func (fs *files) adopt(fd int, found *File, class beneath.Class, device *beneath.Device, mayAdd bool) *descriptor {
	id := disk.FileID{Device: found.device, Inode: found.inode}
	key := id
	if class.MayWait() {
		// Such a file system may give a new file the number of one that is still open.
		key = disk.FileID{Device: ^uint64(0), Inode: uint64(fd)}
	}
	d := fs.open[key]
	if d == nil && mayAdd {
		d = fs.spareDescriptors.Get()
		*d = descriptor{loop: fs.loop, fd: fd, id: id, key: key, name: append(d.name[:0], found.name...), class: class, device: device, root: found.root.dir}
		fs.open[key] = d
		fs.count(+1)
	} else {
		fs.close(fd, closingLane(class, device))
	}
	if d != nil {
		d.users++
		d.seen, d.size = fs.loop.now, found.size
	}
	return d
}

func closingLane(class beneath.Class, device *beneath.Device) *aio.Lane {
	if class.MayWait() {
		return device.Lookups
	}
	return nil
}

// forReading returns the descriptor for a read that may wait. It was opened with
// O_NONBLOCK, which some kernels take to mean that a ring's read must not. The
// kernel's read-ahead is turned off, since it would spend the disk out of turn.
func (d *descriptor) forReading() int {
	if !d.blocks {
		d.blocks = true
		_, _ = unix.FcntlInt(uintptr(d.fd), unix.F_SETFL, 0) // Asks nothing of the file system.
		if d.class.CachesReads() {
			_ = unix.Fadvise(d.fd, 0, 0, unix.FADV_RANDOM)
		}
	}
	return d.fd
}

// evict drops part of the file from the page cache.
func (d *descriptor) evict(from, to int64) {
	d.users++
	d.loop.files.start(aio.Op{Kind: aio.Evict, File: d.fd, Offset: from, Length: int(to - from), Lane: d.device.Reads}, d)
}

func (d *descriptor) release() {
	if d.users--; d.users > 0 {
		return
	}
	fs, lane := &d.loop.files, closingLane(d.class, d.device)
	if d.loop.now-d.seen > justSeen {
		lane = d.device.Lookups
	}
	delete(fs.open, d.key)
	fs.count(-1)
	fs.close(d.fd, lane)
	if d.direct == directOpen || d.direct == directUseless {
		fs.count(-1)
		fs.close(d.directFD, lane)
	}
	fs.spareDescriptors.Put(d)
}

// A chore is an operation on a file that nothing waits for.
type chore struct {
	files *files
	op    aio.Op
	uses  *descriptor
}

func (fs *files) close(fd int, lane *aio.Lane) {
	fs.start(aio.Op{Kind: aio.CloseFile, File: fd, Lane: lane}, nil)
}

func (fs *files) start(op aio.Op, uses *descriptor) {
	c := fs.spareChores.Get()
	c.files, c.op, c.uses = fs, op, uses
	c.op.Owner = c
	fs.held++
	fs.loop.submit(&c.op)
}

func (c *chore) Complete(*aio.Op) {
	if c.uses != nil {
		c.uses.release()
	}
	c.files.held--
	c.files.spareChores.Put(c)
}
