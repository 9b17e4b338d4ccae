package ring

import "unsafe"

// This file mirrors the private parts of the kernel's <linux/io_uring.h>.
// Both supported architectures are 64-bit and little-endian.

// Offsets at which the ring's descriptor is mapped.
const (
	offRings = 0
	offSQEs  = 0x10000000
)

const (
	setupCQSize    SetupFlags = 1 << 3
	setupAttachWQ  SetupFlags = 1 << 5
	featSingleMmap Features   = 1 << 0
	bufferSelect   SQEFlags   = 1 << 5
)

// Flags that the kernel raises in the submission queue.
const (
	sqNeedWakeup = 1 << 0
	sqCQOverflow = 1 << 1
	sqTaskrun    = 1 << 2
)

// Flags of io_uring_enter.
const (
	enterGetEvents      = 1 << 0
	enterSQWakeup       = 1 << 1
	enterSQWait         = 1 << 2
	enterExtArg         = 1 << 3
	enterRegisteredRing = 1 << 4
	enterExtArgReg      = 1 << 6
	enterNoIOWait       = 1 << 7
)

// Socket operations carry their own flags in the SQE's ioprio field.
const (
	recvSendPollFirst = 1 << 0
	recvMultishot     = 1 << 1
	recvSendFixedBuf  = 1 << 2
	sendReportUsage   = 1 << 3
	recvSendBundle    = 1 << 4
	sendVectorized    = 1 << 5

	acceptMultishot = 1 << 0
	acceptDontWait  = 1 << 1
	acceptPollFirst = 1 << 2
)

const (
	timeoutUpdate      TimeoutFlags = 1 << 1
	pollMultishot                   = 1 << 0
	msgSendFD                       = 1
	msgRingFlagsPass                = 1 << 1
	notificationCopied              = 1 << 31
	cqEventFDDisabled               = 1 << 0
)

// Sizes of the short entries.
const (
	sqeSize = uint32(unsafe.Sizeof(SQE{}))
	cqeSize = uint32(unsafe.Sizeof(CQE{}))
)

// Flags of a CQE. The top half holds a buffer's id.
const (
	cqeBuffer       CQEFlags = 1 << 0
	cqeMore         CQEFlags = 1 << 1
	cqeSockNonEmpty CQEFlags = 1 << 2
	cqeNotification CQEFlags = 1 << 3
	cqeBufferMore   CQEFlags = 1 << 4
	cqeSkip         CQEFlags = 1 << 5
	cqe32           CQEFlags = 1 << 15

	cqeBufferShift = 16
)

// Operations of io_uring_register.
const (
	registerBuffers        = 0
	unregisterBuffers      = 1
	registerFiles          = 2
	unregisterFiles        = 3
	registerEventFD        = 4
	unregisterEventFD      = 5
	registerFilesUpdate    = 6
	registerEventFDAsync   = 7
	registerProbe          = 8
	registerPersonality    = 9
	unregisterPersonality  = 10
	registerRestrictions   = 11
	registerEnableRings    = 12
	registerFiles2         = 13
	registerFilesUpdate2   = 14
	registerBuffers2       = 15
	registerBuffersUpdate  = 16
	registerWorkerCPUs     = 17
	unregisterWorkerCPUs   = 18
	registerMaxWorkers     = 19
	registerRingFDs        = 20
	unregisterRingFDs      = 21
	registerBufRing        = 22
	unregisterBufRing      = 23
	registerSyncCancel     = 24
	registerFileAllocRange = 25
	registerBufStatus      = 26
	registerNAPI           = 27
	unregisterNAPI         = 28
	registerClock          = 29
	registerCloneBuffers   = 30
	registerSendMsgRing    = 31
	registerIfq            = 32
	registerResizeRings    = 33
	registerMemRegion      = 34
	registerQuery          = 35
	registerIfqControl     = 36
	registerBPFFilter      = 37

	registerBySlot = 1 << 31 // It is added to an operation.
)

// params is struct io_uring_params.
type params struct {
	sqEntries, cqEntries      uint32
	flags                     SetupFlags
	sqThreadCPU, sqThreadIdle uint32
	features                  Features
	workersFD                 uint32
	_                         [3]uint32
	sq                        sqOffsets
	cq                        cqOffsets
}

// sqOffsets is struct io_sqring_offsets.
type sqOffsets struct {
	head, tail, mask, entries, flags, dropped, array uint32
	_                                                uint32
	userAddr                                         uint64
}

// cqOffsets is struct io_cqring_offsets.
type cqOffsets struct {
	head, tail, mask, entries, overflow, cqes, flags uint32
	_                                                uint32
	userAddr                                         uint64
}

// waitArg is struct io_uring_getevents_arg.
type waitArg struct {
	_       [3]uint32 // The signal mask, which belongs to the Go runtime.
	minWait uint32    // In microseconds.
	timeout uint64
}

// resourceUpdate is struct io_uring_rsrc_update and struct io_uring_files_update.
type resourceUpdate struct {
	offset uint32
	_      uint32
	data   uint64
}

// taggedUpdate is struct io_uring_rsrc_update2.
type taggedUpdate struct {
	offset     uint32
	_          uint32
	data, tags uint64
	count      uint32
	_          uint32
}

// probeReply is struct io_uring_probe, with room for every possible opcode.
type probeReply struct {
	_   [16]byte
	ops [256]struct {
		_     uint16
		flags uint16
		_     uint32
	}
}

const probeSupported = 1 << 0

// bufRingSetup is struct io_uring_buf_reg.
type bufRingSetup struct {
	addr    uint64
	entries uint32
	group   uint16
	flags   uint16
	_       [3]uint64
}

const bufRingIncremental = 1 << 1

// bufRingStatus is struct io_uring_buf_status.
type bufRingStatus struct {
	group, head uint32
	_           [8]uint32
}

// napiSetup is struct io_uring_napi.
type napiSetup struct {
	busyPoll uint32 // In microseconds.
	prefer   bool
	_        [11]byte
}

// bufRingEntry is struct io_uring_buf. The last field of a ring's first entry
// is the ring's tail, so an entry is never assigned whole.
type bufRingEntry struct {
	addr uint64
	len  uint32
	id   uint16
	_    uint16
}

// escape.enabled is always false, but the compiler cannot prove that.
var escape struct {
	enabled bool
	sink    unsafe.Pointer
}

// address returns p as the kernel takes it. The assignment never runs, but it
// makes the compiler put what p points at on the heap, where it does not move.
func address[T any](p *T) uint64 {
	if escape.enabled {
		escape.sink = unsafe.Pointer(p)
	}
	return uint64(uintptr(unsafe.Pointer(p)))
}

// view returns the n values of type T at an offset in memory shared with the kernel.
func view[T any](mem []byte, offset, n uint32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&mem[offset])), n)
}

// word returns the counter at an offset in memory shared with the kernel.
func word(mem []byte, offset uint32) *uint32 {
	return &view[uint32](mem, offset, 1)[0]
}
