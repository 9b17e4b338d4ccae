package digest

import (
	"crypto/sha256"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

const (
	readSize = 1 << 20

	// A read waits until downloads leave the disk idle. It waits at most maxYield, so that digests are
	// still computed on a disk that is never idle.
	maxYield  = time.Second
	yieldStep = 10 * time.Millisecond

	// Two writes within one tick of the file system's clock leave the same ctime, so a file must have
	// been unchanged for longer than that. Some file systems count in whole seconds, or in steps of
	// two.
	fineTick   = 250 * time.Millisecond
	coarseTick = 3 * time.Second
)

func (d *Digests) compute(j *job) (sum Sum, err error) {
	tick := fineTick
	if j.Changed.Nsec == 0 {
		tick = coarseTick
	}
	time.Sleep(min(tick-time.Since(time.Unix(j.Changed.Unix())), tick))
	if err := d.stopped.Err(); err != nil {
		return sum, err
	}
	file, _, err := j.root.Open(j.name)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	// A mapping is aligned for O_DIRECT.
	buffer, err := unix.Mmap(-1, 0, readSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return sum, err
	}
	defer unix.Munmap(buffer) //nolint:errcheck // It fails only for a bad address.

	// Direct reads keep a large file from pushing hot ones out of the page cache.
	fd, hash := int(file.Fd()), sha256.New()
	direct := setDirect(fd, j.Size > readSize)
	for offset := int64(0); ; {
		if now, _, err := Stat(fd, "", unix.AT_EMPTY_PATH); err != nil || now != j.Version {
			return sum, ErrChanged
		}
		if offset >= j.Size {
			return Sum(hash.Sum(nil)), nil
		}
		if err := d.yield(j.Device); err != nil {
			return sum, err
		}
		switch n, err := unix.Pread(fd, buffer, offset); {
		case errors.Is(err, unix.EINVAL) && direct:
			direct = setDirect(fd, false)
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return sum, err
		case n == 0:
			return sum, ErrChanged
		default:
			hash.Write(buffer[:min(int64(n), j.Size-offset)])
			offset += int64(n)
		}
	}
}

// setDirect turns O_DIRECT on or off, and reports whether it is on. It also clears O_NONBLOCK.
func setDirect(fd int, wanted bool) bool {
	if wanted {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_DIRECT); err == nil {
			return true
		}
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	return false
}

func (d *Digests) yield(device uint64) error {
	for waited := time.Duration(0); waited < maxYield && d.stopped.Err() == nil && d.busy(device); waited += yieldStep {
		time.Sleep(yieldStep)
	}
	return d.stopped.Err()
}
