package ring

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CancelFlags say which requests a [Match] finds. With none, it finds one by its user data.
type CancelFlags uint32

const (
	// CancelAll finds every request that matches, not only the first.
	CancelAll CancelFlags = 1 << 0
	// CancelByFD compares the request's file.
	CancelByFD CancelFlags = 1 << 1
	// CancelAny finds every request.
	CancelAny CancelFlags = 1 << 2
	// CancelFixedFD, with CancelByFD, says that FD is a slot in the table of files (Linux 6.0).
	CancelFixedFD CancelFlags = 1 << 3
	// CancelByUserData compares the user data as well as the file or operation (Linux 6.6).
	CancelByUserData CancelFlags = 1 << 4
	// CancelByOp compares the operation (Linux 6.6).
	CancelByOp CancelFlags = 1 << 5
)

// Match describes requests to cancel.
type Match struct {
	Flags    CancelFlags
	UserData uint64
	FD       int
	Op       Opcode
}

// CancelMatch is [SQE.Cancel] for the requests that match. With [CancelAll] or
// [CancelAny] the result is how many it found (Linux 5.19).
func (s *SQE) CancelMatch(m Match) *SQE {
	s.addr, s.len = m.UserData, uint32(m.Op)
	return s.prepare(OpAsyncCancel, m.FD, int(m.Flags))
}

// syncCancel is struct io_uring_sync_cancel_reg.
type syncCancel struct {
	userData uint64
	fd       int32
	flags    CancelFlags
	timeout  unix.Timespec
	op       Opcode
	_        [31]byte
}

// SyncCancel cancels the submitted requests that match, and waits for those
// that are running. Each still gives its CQE. A negative timeout means for
// ever. The error wraps ETIME when it passes, and ENOENT if the one request
// that was asked for is not found (Linux 6.0).
func (r *Ring) SyncCancel(m Match, timeout time.Duration) error {
	arg := syncCancel{userData: m.UserData, fd: int32(m.FD), flags: m.Flags, op: m.Op, timeout: unix.Timespec{Sec: -1, Nsec: -1}}
	if timeout >= 0 {
		arg.timeout = timespec(timeout)
	}
	_, err := r.register("cancel", registerSyncCancel, unsafe.Pointer(&arg), 1)
	return err
}
