package files

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/files/beneath"
)

// A directState is whether a file has a second descriptor, with O_DIRECT.
type directState uint8

const (
	directUntried directState = iota
	directOpen
	directRefused // It is open, but its reads fail because the device needs a coarser alignment.
	directImpossible
)

// Direct returns the descriptor for direct reads, if there is one that works.
func (d *Descriptor) Direct() (fd int, ok bool) { return d.directFD, d.direct == directOpen }

func (d *Descriptor) hasDirectFD() bool { return d.direct == directOpen || d.direct == directRefused }

// DirectRefused records that a read from the descriptor of Direct gave EINVAL.
func (d *Descriptor) DirectRefused() { d.direct = directRefused }

// precacheExtents is EXT4_IOC_PRECACHE_EXTENTS. Without it, starting a direct read on ext4 may wait for
// the file's block map. Other file systems refuse it.
const precacheExtents = 'f'<<8 | 18

// A Reopening opens a file again for direct reads. The only way is by name, so it
// checks that the name still leads to the same file.
type Reopening struct {
	root     *beneath.Root
	name     string
	original int
	local    bool
	fd       int // The result, or -1.
}

// Reopening returns nil if reopening has been tried, or no descriptor is free. Otherwise the caller
// calls Run in a lane, and then Reopened on the loop even if Run was cancelled.
func (d *Descriptor) Reopening() *Reopening {
	if d.direct != directUntried || d.table.room() <= 0 {
		return nil
	}
	return &Reopening{root: d.root, name: string(d.Name), original: d.FD, local: d.Class == beneath.Local, fd: -1}
}

// Run opens the file again with O_DIRECT. It may block.
func (r *Reopening) Run() {
	walk := r.root.Walk(r.name)
	walk.Finish()
	if walk.Err != nil {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(r.original, &stat) == nil && stat.Dev == walk.Stat.Dev && stat.Ino == walk.Stat.Ino &&
		stat.Ctim == walk.Stat.Ctim && stat.Size == walk.Stat.Size {
		if _, err := unix.FcntlInt(uintptr(walk.FD), unix.F_SETFL, unix.O_DIRECT); err == nil {
			r.fd = walk.FD
			if r.local {
				_ = unix.IoctlSetInt(r.fd, precacheExtents, 0)
			}
			return
		}
	}
	_ = unix.Close(walk.FD)
}

// Reopened stores the result of r. Several transfers may have tried at once.
func (d *Descriptor) Reopened(r *Reopening) {
	switch {
	case d.direct == directUntried && r.fd >= 0:
		d.direct, d.directFD = directOpen, r.fd
		d.table.used++
	case r.fd >= 0:
		d.table.close(r.fd, d.Device.Lookups)
	case d.direct == directUntried:
		d.direct = directImpossible
	}
}
