package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// A SyscallCounter counts a process group's system calls at a tracepoint. While one
// is open every system call on the machine is a little slower.
type SyscallCounter []int

var tracepoint = sync.OnceValues(func() (uint64, error) {
	const event = "/events/raw_syscalls/sys_enter/id"
	if id := number(read("/sys/kernel/tracing" + event)); id > 0 {
		return uint64(id), nil
	}
	// This is a detached mount, which no other process sees and which ends with its descriptor.
	fs, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("counting needs root, to read tracefs: %w", err)
	}
	defer unix.Close(fs)
	if err := unix.FsconfigCreate(fs); err != nil {
		return 0, fmt.Errorf("counting needs root, to read tracefs: %w", err)
	}
	root, err := unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return 0, fmt.Errorf("mount tracefs: %w", err)
	}
	defer unix.Close(root)
	if id := number(read(fmt.Sprintf("/proc/self/fd/%d%s", root, event))); id > 0 {
		return uint64(id), nil
	}
	return 0, errors.New("the kernel has no tracepoint for system calls")
})

func openCounter(tid int) (int, error) {
	id, err := tracepoint()
	if err != nil {
		return -1, err
	}
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_TRACEPOINT, Config: id, Bits: unix.PerfBitInherit}
	fd, err := unix.PerfEventOpen(&attr, tid, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return -1, fmt.Errorf("perf_event_open: %w", err)
	}
	return fd, nil
}

// CanCountSyscalls explains why system calls cannot be counted, or returns nil.
func CanCountSyscalls() error {
	fd, err := openCounter(0)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

// CountSyscalls starts to count on every thread, and on those that they start.
func (p *Process) CountSyscalls() (c SyscallCounter, err error) {
	for _, pid := range p.members {
		for _, tid := range threads(pid) {
			if fd, err := openCounter(tid); err == nil {
				c = append(c, fd)
			} else if !errors.Is(err, unix.ESRCH) {
				c.Close()
				return nil, err
			}
		}
	}
	return c, nil
}

// Count returns the calls so far.
func (c SyscallCounter) Count() (total int64) {
	var value [8]byte
	for _, fd := range c {
		if _, err := unix.Read(fd, value[:]); err == nil {
			total += int64(binary.NativeEndian.Uint64(value[:]))
		}
	}
	return total
}

// Close stops counting.
func (c SyscallCounter) Close() {
	for _, fd := range c {
		unix.Close(fd)
	}
}
