package ring

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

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

// Capabilities is what a kernel's io_uring knows: struct io_uring_query_opcode.
type Capabilities struct {
	Ops, Registrations uint32 // Each is one more than the highest number.

	Features, SetupFlags, EnterFlags, SQEFlags uint64
}

// queryHeader is struct io_uring_query_hdr.
type queryHeader struct {
	_        uint64
	data     uint64
	op, size uint32
	result   int32
	_        [3]uint32
}

const queryOpcodes = 0

// Query asks the kernel what it knows, without making a ring (Linux 6.18).
func Query() (Capabilities, error) {
	c := new(Capabilities)
	header := queryHeader{data: address(c), op: queryOpcodes, size: uint32(unsafe.Sizeof(*c))}
	_, err := register(noRing, "query", registerQuery, unsafe.Pointer(&header), 0)
	runtime.KeepAlive(c)
	if err == nil && header.result < 0 {
		err = fmt.Errorf("ring: query: %w", unix.Errno(-header.result))
	}
	return *c, err
}
