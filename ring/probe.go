package ring

import (
	"strconv"
	"unsafe"
)

// Opcode is the kernel's number for an operation.
type Opcode uint8

// The operations that [SQE] can prepare. Variants, such as the multishots,
// share the opcode of the plain operation.
const (
	OpNop         Opcode = 0
	OpReadFixed   Opcode = 4
	OpPollAdd     Opcode = 6
	OpTimeout     Opcode = 11
	OpAccept      Opcode = 13
	OpAsyncCancel Opcode = 14
	OpLinkTimeout Opcode = 15
	OpClose       Opcode = 19
	OpFilesUpdate Opcode = 20
	OpStatx       Opcode = 21
	OpRead        Opcode = 22
	OpWrite       Opcode = 23
	OpSend        Opcode = 26
	OpRecv        Opcode = 27
	OpOpenat2     Opcode = 28
	OpSplice      Opcode = 30
	OpShutdown    Opcode = 34
	OpSendZC      Opcode = 47
)

var opcodeNames = map[Opcode]string{
	OpNop:         "NOP",
	OpReadFixed:   "READ_FIXED",
	OpPollAdd:     "POLL_ADD",
	OpTimeout:     "TIMEOUT",
	OpAccept:      "ACCEPT",
	OpAsyncCancel: "ASYNC_CANCEL",
	OpLinkTimeout: "LINK_TIMEOUT",
	OpClose:       "CLOSE",
	OpFilesUpdate: "FILES_UPDATE",
	OpStatx:       "STATX",
	OpRead:        "READ",
	OpWrite:       "WRITE",
	OpSend:        "SEND",
	OpRecv:        "RECV",
	OpOpenat2:     "OPENAT2",
	OpSplice:      "SPLICE",
	OpShutdown:    "SHUTDOWN",
	OpSendZC:      "SEND_ZC",
}

// String returns the kernel's name without its prefix, such as "SEND_ZC", or
// the number if the package has no constant for the operation.
func (op Opcode) String() string {
	if name, ok := opcodeNames[op]; ok {
		return name
	}
	return "Opcode(" + strconv.Itoa(int(op)) + ")"
}

// Probe is the set of operations that a kernel has.
type Probe struct {
	supported [4]uint64
}

// Supports reports whether the kernel has the operation. It says nothing of
// the operation's variants.
func (p Probe) Supports(op Opcode) bool {
	return p.supported[op/64]&(1<<(op%64)) != 0
}

// Probe asks the kernel which operations it has.
func (r *Ring) Probe() (Probe, error) {
	var reply probeReply
	if _, err := r.register("probe", registerProbe, unsafe.Pointer(&reply), len(reply.ops)); err != nil {
		return Probe{}, err
	}
	var p Probe
	for op, info := range reply.ops {
		if info.flags&probeSupported != 0 {
			p.supported[op/64] |= 1 << (op % 64)
		}
	}
	return p, nil
}
