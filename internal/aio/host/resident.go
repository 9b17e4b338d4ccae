package host

import (
	"math/rand/v2"
	"runtime"

	"golang.org/x/sys/unix"
)

// probeSpan tries a random page of a span, and reports whether it was cached. The
// page is random because a miss brings it in, which would mislead a second try.
// The call may wait, so it belongs in a lane.
func probeSpan(file int, offset int64, length int) bool {
	randomOffset := func() int64 { return offset + rand.Int64N(int64(length)) }
	resident, known := askResident(file, randomOffset())
	if known {
		return resident
	}

	// Overlays, FUSE and most network file systems refuse RWF_NOWAIT, and neither
	// cachestat nor mincore is dependable there. What a real read cost is the evidence.
	cost := measureRead(file, randomOffset())
	if cost.slept && !cost.fetched {
		// A read may also sleep to refresh the file's attributes, but not twice running.
		cost = measureRead(file, randomOffset())
	}
	return !cost.slept && !cost.fetched
}

// askResident asks whether one page is cached, without waiting for it.
// The second result is false if the file system cannot say.
func askResident(file int, offset int64) (resident, known bool) {
	var one [1]byte
	n, err := read(file, one[:], offset, unix.RWF_NOWAIT)
	// Linux 5.9 and 5.10 may report a miss as the end of the file.
	return n > 0, err == nil || err == unix.EAGAIN //nolint:errorlint // System calls give bare numbers.
}

// readCost is what the kernel charged a thread for a read.
type readCost struct {
	fetched bool // It started input from a device. FUSE does not count this.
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
