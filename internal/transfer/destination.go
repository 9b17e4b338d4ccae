package transfer

import (
	"errors"
	"io"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/files/beneath"
)

// ErrTooLarge is the error for a body that is longer than its Destination's Limit.
var ErrTooLarge = errors.New("the request's body is too large")

// A Destination says where a Receiver writes.
type Destination struct {
	FD     int // Nothing else may use it until the Receiver is done, since O_DIRECT is turned on and off.
	Offset int64
	Limit  int64 // The most bytes to take.

	// These are called off the loop, and may be nil. Hash gets the bytes that have been written, in order.
	// Check is told how many there are, at least once for every 16 MiB, and its error ends the body.
	Hash  io.Writer
	Check func(written int64) error

	device  *beneath.Device
	flags   int  // The descriptor's own status flags.
	hasDisk bool // The file is on a local disk, behind the page cache.
}

// Inspect must be called before d is used. It may block.
func (d *Destination) Inspect() (err error) {
	var stat unix.Stat_t
	if err := unix.Fstat(d.FD, &stat); err != nil {
		return err
	}
	d.flags, err = unix.FcntlInt(uintptr(d.FD), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	if d.flags&(unix.O_APPEND|unix.O_DIRECT) != 0 || d.Offset < 0 || d.Limit < 0 {
		return fs.ErrInvalid
	}
	d.device, d.hasDisk = beneath.DeviceOf(stat.Dev), beneath.Classify(d.FD).CachesReads()
	return nil
}

// setDirect turns O_DIRECT on or off. It never waits.
func (d *Destination) setDirect(on bool) error {
	flags := d.flags
	if on {
		flags |= unix.O_DIRECT
	}
	_, err := unix.FcntlInt(uintptr(d.FD), unix.F_SETFL, flags)
	return err
}

// writeBack starts to write the pages from middle to end to the disk. It then waits for those from
// start to middle, and drops them from the page cache. The offsets count from d.Offset.
func (d *Destination) writeBack(start, middle, end int64) error {
	const wait = unix.SYNC_FILE_RANGE_WAIT_BEFORE | unix.SYNC_FILE_RANGE_WRITE | unix.SYNC_FILE_RANGE_WAIT_AFTER
	if unix.SyncFileRange(d.FD, d.Offset+middle, end-middle, unix.SYNC_FILE_RANGE_WRITE) != nil || start == middle {
		return nil // The last sync will do the work, and report any error.
	}
	// The kernel reports a failed write-back only once, so the last sync would not see this error.
	if err := unix.SyncFileRange(d.FD, d.Offset+start, middle-start, wait); err != nil {
		return err
	}
	_ = unix.Fadvise(d.FD, d.Offset+start, middle-start, unix.FADV_DONTNEED)
	return nil
}
