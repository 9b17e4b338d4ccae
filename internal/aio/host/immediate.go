// Package host holds what the real engines have in common: operations done by plain system calls, and
// the inbox through which other threads wake a loop.
package host

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

var pageSize = int64(unix.Getpagesize())

// Immediate implements [aio.Immediate] with system calls. Errors on a socket are dropped here, because
// its next operation reports them.
type Immediate struct {
	noCachestat bool
	watcher     *watcher
}

func (*Immediate) Now() time.Time { return time.Now() }

// CloseWrite is a plain system call even with io_uring, which would run it on a worker thread.
func (*Immediate) CloseWrite(s aio.Socket) { _ = unix.Shutdown(int(s.FD), unix.SHUT_WR) }

func (*Immediate) ResetOnClose(s aio.Socket) {
	_ = unix.SetsockoptLinger(int(s.FD), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
}

func (*Immediate) Cork(s aio.Socket, on bool) {
	value := 0
	if on {
		value = 1
	}
	_ = unix.SetsockoptInt(int(s.FD), unix.IPPROTO_TCP, unix.TCP_CORK, value)
}

// Push sets TCP_NODELAY again, which flushes even a corked socket (tcp(7)).
func (*Immediate) Push(s aio.Socket) {
	_ = unix.SetsockoptInt(int(s.FD), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

func (*Immediate) LimitUnsent(s aio.Socket, limit int) {
	_ = unix.SetsockoptInt(int(s.FD), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, limit)
}

func (*Immediate) Unacknowledged(s aio.Socket) int { return queueLength(s, unix.SIOCOUTQ) }

func (*Immediate) Broken(s aio.Socket) bool {
	state := [1]unix.PollFd{{Fd: s.FD}}
	_, _ = unix.Poll(state[:], 0) // If it fails, the caller asks again later.
	return state[0].Revents&unix.POLLERR != 0
}

func (*Immediate) Unsent(s aio.Socket) int { return queueLength(s, unix.SIOCOUTQNSD) }

// Room is the lesser of the free space in the send buffer and under the limit on unsent bytes.
func (h *Immediate) Room(s aio.Socket) int {
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	// The unix package has no wrapper for SO_MEMINFO.
	_, _, _ = unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.FD), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0)
	used := max(memory[unix.SK_MEMINFO_WMEM_QUEUED], memory[unix.SK_MEMINFO_WMEM_ALLOC])
	return max(min(int(memory[unix.SK_MEMINFO_SNDBUF])-int(used), aio.MaxUnsent-h.Unsent(s)), 0)
}

// Window is what the congestion window and the peer's window have left. The latter is reported since Linux 5.4.
func (*Immediate) Window(s aio.Socket) int {
	var info unix.TCPInfo
	size := uint32(unsafe.Sizeof(info))
	// The wrapper in unix allocates.
	_, _, _ = unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(s.FD), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	segment := int(info.Snd_mss)
	return max(min(int(info.Snd_cwnd)*segment, int(info.Snd_wnd))-int(info.Unacked)*segment-int(info.Notsent_bytes), 0)
}

func queueLength(s aio.Socket, request uint) int {
	n, _ := unix.IoctlGetUint32(int(s.FD), request)
	return int(n)
}

func (h *Immediate) Residency(file int, offset int64, length int) aio.Residency {
	if h.noCachestat {
		return aio.Unknown
	}
	var stat unix.Cachestat_t
	span := unix.CachestatRange{Off: uint64(offset), Len: uint64(length)}
	if err := unix.Cachestat(uint(file), &span, &stat, 0); err != nil {
		h.noCachestat = err == unix.ENOSYS
		return aio.Unknown
	}
	// The count includes pages that are still being read. The last page arrives last, so it is checked
	// separately.
	last := offset + int64(length) - 1
	if int64(stat.Cache) < last/pageSize-offset/pageSize+1 {
		return aio.Absent
	}
	if resident, known := askResident(file, last); known && !resident {
		return aio.Absent
	}
	return aio.Resident
}
