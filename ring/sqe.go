package ring

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SQE is a submission queue entry: a request. Get one from [Ring.SQE], call one
// method that names an operation, then any that modify it, such as
// [SQE.UserData] and [SQE.Flags]. Each returns the entry, for chaining.
//
// Flag arguments and results are those of the system call of the same name.
// The caller keeps every slice and pointer argument reachable, and leaves it
// alone, until the request's last CQE; see Memory in the package's comment.
type SQE struct {
	opcode      Opcode
	flags       SQEFlags
	ioprio      uint16
	fd          int32
	off         uint64 // Some operations use it for a second address.
	addr        uint64
	len         uint32
	opFlags     uint32
	userData    uint64
	bufIndex    uint16 // Some operations use it for a buffer group.
	personality uint16
	spliceIn    int32 // Some operations use it for a slot, a length or options.
	addr3       uint64
	_           uint64
}

// SQEFlags modify a request of any operation.
type SQEFlags uint8

const (
	// FixedFile says that the request's descriptor is a slot in the table of
	// [Ring.RegisterFiles]. Openat2, Statx and Close refuse it.
	FixedFile SQEFlags = 1 << 0
	// Drain starts the request only once all before it have completed, and holds
	// back all after it. A ring that has used SkipSuccess refuses it.
	Drain SQEFlags = 1 << 1
	// Link starts the next entry only once this one has succeeded. Otherwise the
	// rest of the chain completes with ECANCELED. A short read, write or splice
	// counts as a failure; a short send or receive does only with MSG_WAITALL.
	// A chain ends at an entry without the flag, or with the submit.
	Link SQEFlags = 1 << 2
	// HardLink is Link, except that the chain goes on whatever the result.
	HardLink SQEFlags = 1 << 3
	// Async goes straight to a worker thread, without first trying the
	// operation inside the submit.
	Async SQEFlags = 1 << 4
	// SkipSuccess posts no CQE if the request succeeds. If it fails, its CQE is
	// posted and those of the links that it cancels are not. See [FeatCQESkip].
	SkipSuccess SQEFlags = 1 << 6
)

// UserData sets the value that identifies the request in its CQEs and to
// [SQE.Cancel].
func (s *SQE) UserData(v uint64) *SQE {
	s.userData = v
	return s
}

// Flags adds to the entry's flags.
func (s *SQE) Flags(f SQEFlags) *SQE {
	s.flags |= f
	return s
}

// PollFirst makes a send or receive (Linux 5.19) or an accept (Linux 6.10) wait
// for the socket before its first attempt, which saves one that is expected to
// fail. It must follow the operation, and has no effect on any other.
func (s *SQE) PollFirst() *SQE {
	switch s.opcode {
	case OpRecv, OpSend, OpSendZC, OpRecvmsg, OpSendmsg, OpSendmsgZC:
		s.ioprio |= recvSendPollFirst
	case OpAccept:
		s.ioprio |= acceptPollFirst
	}
	return s
}

// Bundle lets [SQE.RecvSelect] or [SQE.RecvMultishot] fill several buffers for
// one CQE. [CQE.BufferID] names the first and [BufferRing.Next] the others, and
// all but the last are full. See [FeatRecvSendBundle].
func (s *SQE) Bundle() *SQE {
	s.ioprio |= recvSendBundle
	return s
}

// BufferSelect makes a read, receive or send take its buffer from a group. Give
// the operation a nil buffer.
func (s *SQE) BufferSelect(group uint16) *SQE {
	s.flags |= bufferSelect
	s.bufIndex = group
	return s
}

// AllocSlot stands for a free slot of the kernel's choice, which is then the result (Linux 5.19).
const AllocSlot = -1

// Direct makes a preceding open, accept, socket or pipe put its file in a slot
// of the table of files, and make no descriptor. It excludes O_CLOEXEC, and a
// multishot needs [AllocSlot] (Linux 5.15).
func (s *SQE) Direct(slot int) *SQE {
	s.spliceIn = int32(slot)
	if slot >= 0 {
		s.spliceIn++ // Zero means no slot.
	}
	return s
}

// Personality runs the request with the credentials of [Ring.RegisterPersonality].
func (s *SQE) Personality(id uint16) *SQE {
	s.personality = id
	return s
}

// prepare sets the fields that most operations have.
func (s *SQE) prepare(op Opcode, fd, opFlags int) *SQE {
	s.opcode, s.fd, s.opFlags = op, int32(fd), uint32(opFlags)
	return s
}

// buffer sets the memory of a transfer.
func (s *SQE) buffer(buf []byte) *SQE {
	s.addr, s.len = address(unsafe.SliceData(buf)), length(len(buf))
	return s
}

// vectors sets the memory of a vectored transfer.
func (s *SQE) vectors(iov []unix.Iovec) *SQE {
	s.addr, s.len = address(unsafe.SliceData(iov)), length(len(iov))
	return s
}

// fixedBuffer says that the memory of a send or receive is in a registered buffer.
func (s *SQE) fixedBuffer(index uint16) *SQE {
	s.ioprio |= recvSendFixedBuf
	s.bufIndex = index
	return s
}

// length caps a count at what a result can hold, so that an enormous transfer is short instead of
// wrapping around to zero.
func length(n int) uint32 {
	return uint32(min(n, math.MaxInt32))
}
