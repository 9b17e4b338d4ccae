// Package fusetest mounts a file system that fails or hangs when a test says so.
// It is one read-only folder, served by the test's own process over /dev/fuse, so
// only other processes should use it.
package fusetest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// An FS is a mounted file system. Any goroutine may use it.
type FS struct {
	device *os.File
	names  []string // Sorted. A name's node is firstFile plus its index.
	files  map[string]string

	mu      sync.Mutex
	hanging []Op
	held    map[uint64]request
	failing Op
	errno   unix.Errno
	toFail  int

	ignoreInterrupts bool
}

// Mount serves files, by name, at dir until the test ends.
func Mount(t testing.TB, dir string, files map[string]string) *FS {
	t.Helper()
	testenv.Root(t, "mount a file system")
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		testenv.Missing(t, "needs /dev/fuse: %v", err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fd)
	if err := unix.Mount("fusetest", dir, "fuse", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		_ = unix.Close(fd)
		testenv.Missing(t, "needs to mount FUSE: %v", err)
	}
	// The device can be polled only now that it is mounted.
	fs := &FS{device: os.NewFile(uintptr(fd), "/dev/fuse"), names: slices.Sorted(maps.Keys(files)), files: files, held: map[uint64]request{}}
	var serving sync.WaitGroup
	serving.Go(fs.serve)
	t.Cleanup(func() {
		_ = fs.device.Close() // Fails whatever is still held.
		serving.Wait()
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			t.Errorf("unmount %s: %v", dir, err)
		}
	})
	return fs
}

// Hang leaves such requests unanswered from now on. A signal ends one with EINTR, but
// only SIGKILL ends a Flush. Requests that a process makes while exiting are answered.
func (fs *FS) Hang(ops ...Op) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.hanging = ops
}

// IgnoreInterrupts keeps a request held even when its caller is killed, so that the
// caller's process cannot exit until Recover.
func (fs *FS) IgnoreInterrupts() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.ignoreInterrupts = true
}

// Held returns how many requests are unanswered.
func (fs *FS) Held() int {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return len(fs.held)
}

// Recover ends a Hang, and answers what was held.
func (fs *FS) Recover() {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, r := range fs.held {
		fs.answer(r)
	}
	fs.hanging = nil
	clear(fs.held)
}

// Fail gives errno to the next count requests of one kind.
func (fs *FS) Fail(op Op, errno unix.Errno, count int) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.failing, fs.errno, fs.toFail = op, errno, count
}

// Failures returns how many of those have yet to come.
func (fs *FS) Failures() int {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.toFail
}

func (fs *FS) serve() {
	buffer := make([]byte, 64<<10)
	for {
		n, err := fs.device.Read(buffer)
		if err != nil {
			return
		}
		fs.dispatch(parse(slices.Clone(buffer[:n])))
	}
}

func (fs *FS) dispatch(r request) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	switch {
	case r.op == forget || r.op == batchForget || r.op == interrupt && fs.ignoreInterrupts:
	case r.op == interrupt:
		fs.interrupt(order.Uint64(r.body))
	case slices.Contains(fs.hanging, r.op) && !exiting(r.thread):
		fs.held[r.unique] = r
	case r.op == fs.failing && fs.toFail > 0:
		fs.toFail--
		fs.reply(r, fs.errno, nil)
	default:
		fs.answer(r)
	}
}

// interrupt answers a held request with EINTR, because its thread has received a signal.
// The caller holds mu.
//
// A program repeats other calls after EINTR, but it cannot repeat close. Any signal, such
// as the SIGURG by which Go preempts goroutines, would thus end a hung Flush for good. So
// a Flush stays held until its thread is killed. The kernel reports only the first signal,
// which is why this polls.
func (fs *FS) interrupt(unique uint64) {
	r, held := fs.held[unique]
	switch {
	case !held:
	case r.op == Flush && !killed(r.thread):
		time.AfterFunc(10*time.Millisecond, func() {
			fs.mu.Lock()
			defer fs.mu.Unlock()
			fs.interrupt(unique)
		})
	default:
		delete(fs.held, unique)
		fs.reply(r, unix.EINTR, nil)
	}
}

// killed reports whether a thread has gone, or has SIGKILL pending. The kernel sends that
// to every thread of a process that exits.
func killed(thread uint32) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	if err != nil {
		return true
	}
	_, rest, _ := strings.Cut(string(status), "\nSigPnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	pending, _ := strconv.ParseUint(mask, 16, 64)
	return pending&(1<<(unix.SIGKILL-1)) != 0
}

// exiting reports whether a thread is exiting. The kernel then flushes its process's
// files, and no signal interrupts that.
func exiting(thread uint32) bool {
	const pfExiting = 0x4
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", thread))
	if err != nil {
		return thread != 0
	}
	flags, _ := strconv.Atoi(strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))[6])
	return flags&pfExiting != 0
}
