package conn

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/beneath"
)

// A directState is whether a file has a second descriptor, with O_DIRECT.
type directState uint8

const (
	directUntried directState = iota
	directOpen
	directUseless // Open, but its reads are refused: the device needs a coarser alignment.
	directImpossible
)

// A reopening opens a file again for direct reads. The only way is by name, so it
// checks that the name still leads to the same file.
type reopening struct {
	root     *beneath.Root
	name     string
	original int
	fd       int // The result, or -1.
}

func (d *descriptor) reopening() *reopening {
	return &reopening{root: d.root, name: string(d.name), original: d.fd, fd: -1}
}

// run is not on the loop.
func (r *reopening) run() {
	walk := r.root.Walk(r.name)
	if walk.Finish(); walk.Err != nil {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(r.original, &stat) == nil && stat.Dev == walk.Stat.Dev && stat.Ino == walk.Stat.Ino &&
		stat.Ctim == walk.Stat.Ctim && stat.Size == walk.Stat.Size {
		if _, err := unix.FcntlInt(uintptr(walk.FD), unix.F_SETFL, unix.O_DIRECT); err == nil {
			r.fd = walk.FD
			return
		}
	}
	_ = unix.Close(walk.FD)
}

// reopened takes the result. Several transfers may have tried at once.
func (d *descriptor) reopened(r *reopening) {
	fs := &d.loop.files
	switch {
	case d.direct == directUntried && r.fd >= 0:
		d.direct, d.directFD = directOpen, r.fd
		fs.count(+1)
	case r.fd >= 0:
		fs.close(r.fd, d.device.Lookups)
	case d.direct == directUntried:
		d.direct = directImpossible
	}
}
