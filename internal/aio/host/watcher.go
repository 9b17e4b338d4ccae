package host

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

const (
	// Unlinking a file, or renaming another over it, changes its count of links and so gives IN_ATTRIB.
	// Writing through a mapping gives no notice until the IN_CLOSE_WRITE that follows the unmapping.
	folderEvents = unix.IN_ATTRIB | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
	fileEvents   = folderEvents | unix.IN_MODIFY | unix.IN_CLOSE_WRITE

	// maxDrainReads keeps a flood of notices from holding the loop.
	maxDrainReads = 16

	// The user's other programs need watches too, so a process takes 1/watchShare of the limit.
	watchShare = 4
)

var watchLimit = sync.OnceValue(func() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		limit = 8192 // This is the least default that any kernel has.
	}
	return limit / watchShare
})

// mountTables holds descriptors of /proc/self/mountinfo that were opened before the sandbox. Each
// watcher needs its own, since a change is reported once for each open file.
var mountTables struct {
	sync.Mutex
	spare []int
}

func openMountTable() (int, error) {
	return unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// reserveMountTables takes only a small part of the limit on open files, so that the start can go on.
func reserveMountTables(count int) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	count = int(min(uint64(count), limit.Cur/64))
	mountTables.Lock()
	defer mountTables.Unlock()
	for len(mountTables.spare) < count {
		fd, err := openMountTable()
		if err != nil {
			return // The loops without one have no watcher.
		}
		mountTables.spare = append(mountTables.spare, fd)
	}
}

func takeMountTable() (int, error) {
	mountTables.Lock()
	defer mountTables.Unlock()
	last := len(mountTables.spare) - 1
	if last < 0 {
		return openMountTable()
	}
	fd := mountTables.spare[last]
	mountTables.spare = mountTables.spare[:last]
	return fd, nil
}

// watcher implements [aio.Watcher] with inotify.
type watcher struct {
	notices, mounts int
	buf             [16 << 10]byte

	mu     sync.Mutex // It keeps Add and Remove from using a descriptor that has been closed.
	closed bool
}

func (h *Immediate) Watcher() aio.Watcher {
	if h.watcher != nil {
		return h.watcher
	}
	notices, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	mounts, err := takeMountTable()
	if err != nil {
		_ = unix.Close(notices)
		return nil
	}
	h.watcher = &watcher{notices: notices, mounts: mounts}
	return h.watcher
}

// CloseWatcher closes what Watcher has opened, unless a hung file system is holding a call of Add.
func (h *Immediate) CloseWatcher() {
	if w := h.watcher; w != nil && w.mu.TryLock() {
		defer w.mu.Unlock()
		w.closed = true
		_ = unix.Close(w.notices)
		_ = unix.Close(w.mounts)
	}
}

func (*watcher) Limit() int { return watchLimit() }

// Add goes through /proc, since inotify takes no descriptor and the root's own path may lead elsewhere by now.
func (w *watcher) Add(root int, name string, isFolder bool) (aio.WatchID, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, unix.EBADF
	}
	events := uint32(fileEvents)
	if isFolder {
		events = folderEvents | unix.IN_ONLYDIR
	}
	id, err := unix.InotifyAddWatch(w.notices, "/proc/self/fd/"+strconv.Itoa(root)+"/"+name, events|unix.IN_DONT_FOLLOW|unix.IN_MASK_ADD)
	return aio.WatchID(id), err
}

func (w *watcher) Remove(id aio.WatchID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		_, _ = unix.InotifyRmWatch(w.notices, uint32(id)) // The kernel has already removed the watch of a deleted file.
	}
}

func (w *watcher) Drain(changed func(aio.WatchID)) (anything bool) {
	polled := [2]unix.PollFd{{Fd: int32(w.notices), Events: unix.POLLIN}, {Fd: int32(w.mounts), Events: unix.POLLPRI}}
	var noWait unix.Timespec
	// The call cannot block, so it need not involve Go's scheduler.
	_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&polled)), uintptr(len(polled)), uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	if errno != 0 && errno != unix.EINTR { // A signal is reported only if both descriptors were checked and neither was ready.
		return true
	}
	if polled[0].Revents != 0 && !w.readNotices(changed) {
		return true
	}
	return polled[1].Revents != 0
}

// readNotices reports whether it has passed on every change.
func (w *watcher) readNotices(changed func(aio.WatchID)) (complete bool) {
	complete = true
	for range maxDrainReads {
		n, err := unix.Read(w.notices, w.buf[:])
		if err != nil {
			return complete && errors.Is(err, unix.EAGAIN)
		}
		// Each notice is a struct inotify_event.
		for rest, order := w.buf[:n], binary.NativeEndian; len(rest) > 0; {
			id, events, nameLength := order.Uint32(rest), order.Uint32(rest[4:]), order.Uint32(rest[12:])
			rest = rest[unix.SizeofInotifyEvent+nameLength:]
			switch {
			case events&unix.IN_Q_OVERFLOW != 0:
				complete = false
			case nameLength > 0: // It is about something in a watched folder, which has its own watch if it matters.
			case events != unix.IN_IGNORED:
				changed(aio.WatchID(id))
			}
		}
	}
	return false
}
