package host

import (
	"math/rand/v2"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// probe reports whether an operation with IfResident should go on.
func probe(op *aio.Op, length int) bool {
	if op.Probes != nil && !op.Probes.Take() {
		return false
	}
	resident := probeSpan(op.File, op.Offset, length)
	if resident && op.Probes != nil {
		op.Probes.Hit()
	}
	return resident
}

// probeSpan reads a random page of a span, and reports whether it was cached. The page is random
// because a miss brings it into the cache, which would mislead a second probe. Unless the file
// system is local the call may wait, and must run in a lane.
func probeSpan(file int, offset int64, length int) bool {
	randomOffset := func() int64 { return offset + rand.Int64N(int64(length)) }
	resident, known := askResident(file, randomOffset())
	if known {
		return resident
	}

	// Overlays, FUSE and most network file systems refuse RWF_NOWAIT, and neither cachestat nor
	// mincore is dependable there. So the answer comes from the cost of a real read.
	cost := measureRead(file, randomOffset())
	if cost.slept && !cost.fetched {
		// A read may also sleep to refresh the file's attributes, but not twice in a row.
		cost = measureRead(file, randomOffset())
	}
	return !cost.slept && !cost.fetched
}

// askResident reports whether one page is cached, without waiting for it. The second result is false
// if the file system does not support the check.
func askResident(file int, offset int64) (resident, known bool) {
	var one [1]byte
	n, err := read(file, one[:], offset, unix.RWF_NOWAIT)
	// Linux 5.9 and 5.10 may report a miss as the end of the file.
	return n > 0, err == nil || err == unix.EAGAIN //nolint:errorlint // System calls return an unwrapped Errno.
}

// readCost is the resource usage that the kernel recorded for one read.
type readCost struct {
	fetched bool // The read started block I/O. FUSE does not count this.
	slept   bool
}

// measureRead reads one byte. It ignores errors, which the operation that follows reports.
func measureRead(file int, offset int64) readCost {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Rusage
	var one [1]byte
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &before)
	_, _ = read(file, one[:], offset, 0)
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &after)
	return readCost{fetched: after.Inblock > before.Inblock, slept: after.Nvcsw > before.Nvcsw}
}
