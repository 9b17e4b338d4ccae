package ring

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Restrictions is all that a ring will do after [Ring.Restrict]. Anything else fails with EACCES,
// except what [Ring.Enable], [Ring.Close] and [BufferRing.Close] need.
type Restrictions struct {
	Ops      []Opcode
	Flags    SQEFlags // The flags that entries may have. BufferSelect is always allowed.
	Required SQEFlags // The flags that every entry must have.

	Buffers     bool // Allow RegisterBuffers, UpdateBuffer and UnregisterBuffers.
	Files       bool // Allow UpdateFiles.
	BufferRings bool // Allow NewBufferRing, SetupBufferRing and BufferRing.Available.
	NAPI        bool // Allow RegisterNAPI and UnregisterNAPI.

	Registrations []uint8 // Allow other operations of io_uring_register, by the kernel's numbers.
}

// restriction is struct io_uring_restriction.
type restriction struct {
	kind  uint16
	value uint8
	_     uint8
	_     [3]uint32
}

const (
	restrictRegister = 0
	restrictOp       = 1
	restrictFlags    = 2
	restrictRequired = 3
)

// Restrict limits the ring permanently. It works once, between [SetupDisabled] and [Ring.Enable], and
// needs Linux 5.10. Seccomp cannot see a ring's operations, so this is the way to filter them; it does
// not stop the process making another ring.
func (r *Ring) Restrict(allowed Restrictions) error {
	list := []restriction{{kind: restrictFlags, value: uint8(allowed.Flags | bufferSelect)}, {kind: restrictRequired, value: uint8(allowed.Required)}}
	for _, op := range allowed.Ops {
		list = append(list, restriction{kind: restrictOp, value: uint8(op)})
	}
	calls := []uint8{registerEnableRings, unregisterRingFDs, unregisterBufRing}
	if allowed.Buffers {
		calls = append(calls, registerBuffers, registerBuffersUpdate, unregisterBuffers)
	}
	if allowed.Files {
		calls = append(calls, registerFilesUpdate)
	}
	if allowed.BufferRings {
		calls = append(calls, registerBufRing, registerBufStatus)
	}
	if allowed.NAPI {
		calls = append(calls, registerNAPI, unregisterNAPI)
	}
	calls = append(calls, allowed.Registrations...)
	slices.Sort(calls)
	for _, call := range calls {
		list = append(list, restriction{kind: restrictRegister, value: call})
	}

	// A kernel refuses a list that names a register call which it does not know, and cannot be asked
	// which calls it has. Newer calls have higher numbers, so the last is dropped until the list is
	// accepted.
	for {
		_, err := r.register("restrict ring", registerRestrictions, unsafe.Pointer(&list[0]), len(list))
		if !errors.Is(err, unix.EINVAL) || list[len(list)-1].value == registerEnableRings {
			return err
		}
		list = list[:len(list)-1]
	}
}

// filterSetup is struct io_uring_bpf, with its struct io_uring_bpf_filter.
type filterSetup struct {
	command          uint16
	_                [3]uint16
	op, flags, count uint32
	_                uint32
	program          uint64
	_                [5]uint64
}

const (
	filterCommand  = 1
	filterDenyRest = 1 << 0
)

// RegisterBPFFilter runs a classic BPF program, over struct io_uring_bpf_ctx, on
// each later request of one operation. If it returns zero the request fails with
// EACCES. With denyRest, so does every operation that has no filter. A filter
// cannot be removed (Linux 7.0).
func (r *Ring) RegisterBPFFilter(op Opcode, program []unix.SockFilter, denyRest bool) error {
	setup := filterSetup{command: filterCommand, op: uint32(op), count: length(len(program)), program: address(unsafe.SliceData(program))}
	if denyRest {
		setup.flags = filterDenyRest
	}
	_, err := r.register("register filter", registerBPFFilter, unsafe.Pointer(&setup), 1)
	runtime.KeepAlive(program)
	return err
}
