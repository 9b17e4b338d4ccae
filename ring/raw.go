package ring

import "unsafe"

// RawSQE is struct io_uring_sqe, for an operation or option that has no method.
// Where the kernel has a union, the comment names its other members.
type RawSQE struct {
	Opcode       Opcode
	Flags        SQEFlags
	IOPrio       uint16
	FD           int32
	Off          uint64 // addr2, cmd_op.
	Addr         uint64 // splice_off_in, level and optname.
	Len          uint32
	OpFlags      uint32 // rw_flags, msg_flags and the like.
	UserData     uint64
	BufIndex     uint16 // buf_group.
	Personality  uint16
	FileIndex    uint32 // splice_fd_in, optlen, addr_len, write_stream.
	Addr3        uint64 // optval, attr_ptr.
	AttrTypeMask uint64
}

// Raw returns the same entry with its fields exposed. Use it on a fresh entry,
// or to adjust one that a method has filled.
func (s *SQE) Raw() *RawSQE { return (*RawSQE)(unsafe.Pointer(s)) }

// Address returns p for a field of a [RawSQE]. Unlike a conversion, it makes
// the compiler put what p points at on the heap, where it does not move.
func Address[T any](p *T) uint64 { return address(p) }

// Register calls io_uring_register, for a registration or option that has no
// method, and returns its result. It must not move or resize the queues.
func (r *Ring) Register(op uint32, arg unsafe.Pointer, n int) (int, error) {
	return r.register("register", uintptr(op), arg, n)
}
