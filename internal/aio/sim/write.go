package sim

import (
	"hash/crc32"

	"golang.org/x/sys/unix"
)

// write takes the disk's time, and then changes the real file.
func (w *World) write(p *pendingOp) {
	op := &p.submitted
	flags, err := unix.FcntlInt(uintptr(op.File), unix.F_GETFL, 0)
	direct := flags&unix.O_DIRECT != 0
	switch {
	case !p.engine.writes:
		p.finish(0, unix.EACCES)
		return
	case err != nil:
		w.Fail("a write to a file that is not open")
	case op.Lane == nil:
		w.Fail("a write waited for the disk on the loop")
	case direct && w.Disk.NoDirect:
		p.finish(0, unix.EINVAL)
		return
	case direct && (op.Offset%pageSize != 0 || len(op.Buf)%pageSize != 0):
		w.Fail("a direct write of %d bytes at %d is not aligned", len(op.Buf), op.Offset)
	}
	w.diskFree = max(w.diskFree, w.now) + w.duration(len(op.Buf))
	w.After(w.diskFree-w.now, func() {
		if crc32.ChecksumIEEE(op.Buf) != p.checksum {
			w.Fail("a buffer changed while a write had it")
		}
		if now, _ := unix.FcntlInt(uintptr(op.File), unix.F_GETFL, 0); now != flags {
			w.Fail("a file was closed or changed with a write in flight")
		}
		p.finish(w.store(op.File, flags, op.Buf, op.Offset))
	})
}

// store writes some of data, or fails.
func (w *World) store(fd, flags int, data []byte, offset int64) (int, unix.Errno) {
	if w.chance(w.Faults.DiskError) {
		return 0, []unix.Errno{unix.EIO, unix.ENOSPC}[w.Rand.IntN(2)]
	}
	if flags&unix.O_DIRECT != 0 { // The real disk's speed must not matter.
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags&^unix.O_DIRECT)
		defer unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) //nolint:errcheck // It has had these flags.
		w.Disk.DirectWrites++
	}
	n, err := unix.Pwrite(fd, data[:w.shorten(len(data))], offset)
	if err != nil {
		return 0, err.(unix.Errno) //nolint:errorlint // System calls return an unwrapped Errno.
	}
	return n, 0
}
