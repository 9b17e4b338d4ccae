package aio

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/fifo"
)

// Kind says what an operation does, and which fields of [Op] it uses.
type Kind uint8

const (
	// Accept waits for a client of the listener Socket. N is its descriptor,
	// which does not block, and Peer is filled in. Several may be in flight.
	Accept Kind = iota

	// Recv waits for bytes from Socket and sets Buf to them, in the engine's own
	// memory, so that an idle connection needs none. N is 0 when the stream ends.
	Recv

	// Send gives Socket as much of Buf as it takes, at least one byte. With the VectoredSend
	// feature it may have a Head, which goes before Buf and counts in N.
	Send

	// SendZeroCopy is a Send that lends Buf to the network card, and so ends only
	// when the peer has the bytes. Cancelling it may break the connection.
	// It gives ENOMEM, and sends nothing, if the user may lock no more memory.
	SendZeroCopy

	// Writable waits until Socket has room, or has failed. The end of the peer's stream does not end the wait.
	Writable

	// SendFile gives Socket up to Length bytes of File from Offset, without a
	// copy. It never waits for the socket: a full one gives EAGAIN. N is 0 at the
	// end of the file.
	SendFile

	// Splice is SendFile by way of a pipe.
	Splice

	// Close closes Socket.
	Close

	// Open opens Opening.Path in the folder File and fills in Opening.Stat. N is
	// the descriptor. The caller makes sure that it cannot wait: RESOLVE_CACHED.
	Open

	// Read fills Buf from File at Offset. It may read fewer bytes.
	Read

	// Evict drops Length bytes of File, from Offset, from the page cache. It needs a Lane.
	Evict

	// CloseFile closes File.
	CloseFile

	// Call runs Func in Lane. If it ends with an error, Func has not run.
	Call

	// Write puts Buf in File at Offset. It may write fewer bytes. It needs a Lane, and
	// gives EACCES unless the engine was made with Config.Writes.
	Write

	// Kinds is the number of kinds.
	Kinds
)

var kindNames = [Kinds]string{
	"accept", "recv", "send", "send-zerocopy", "writable", "sendfile",
	"splice", "close", "open", "read", "evict", "close-file", "call", "write",
}

func (k Kind) String() string { return kindNames[k] }

// Flags change how an operation behaves.
type Flags uint8

const (
	// NoWait makes a Send to a full socket, or a Read of uncached data, give EAGAIN.
	// Such a Read may instead give 0 (Linux 5.10) or be refused, so it never proves
	// that the file has ended.
	NoWait Flags = 1 << iota

	// More tells a Send that further bytes follow at once, to share its packet.
	More

	// IfResident makes a SendFile or a Read first try one page of its span, and give
	// ENODATA if that page is not cached. It is a hint, where Residency is Unknown.
	// It needs a Lane, except on a local file system.
	IfResident

	// Prompt says that a direct Read is not expected to wait before it has started. An engine
	// that need not wait for the result may then start it on the loop's thread. It may also
	// register the file, so the file must be closed with a CloseFile.
	Prompt

	// HugePage is a hint for a Read in a lane: it is of 2 MiB at a multiple of 2 MiB, and its
	// bytes will be sent many times from the page cache.
	HugePage

	// DropBehind makes a Read remove from the page cache the pages that it brought there
	// (RWF_DONTCACHE). A file system that cannot do so gives EOPNOTSUPP.
	DropBehind
)

// A ProbeBudget limits the tries of IfResident. It is used on a lane's thread.
type ProbeBudget interface {
	// Take reports whether a page may be tried. If not, the operation gives ENODATA.
	Take() bool

	// Hit is called if the page was cached.
	Hit()
}

// A Socket is a descriptor, and the slot under which an engine may keep state
// for it. The slot is not reused until the socket's Close has returned.
type Socket struct{ FD, Slot int32 }

// An Owner receives the result of its operation, on the loop's thread.
type Owner interface{ Complete(op *Op) }

// An Op is one operation. Its owner embeds and reuses it, so I/O allocates nothing.
type Op struct {
	Owner Owner

	Kind    Kind
	Flags   Flags
	Socket  Socket
	File    int
	Offset  int64
	Length  int
	Buf     []byte
	Head    []byte
	Peer    *Peer
	Opening *Opening
	Func    func()
	Probes  ProbeBudget // It is nil for no limit.

	// Lane is set if the operation may wait for a disk. The engine then keeps it
	// off the loop's thread: in that lane, or in the kernel's own workers.
	Lane *Lane

	N    int
	Err  unix.Errno    // Zero on success.
	Took time.Duration // How long a lane's thread spent on it, or how long a SendFile with IfResident made the loop wait.

	// Token and Link are for the engine's use: Token identifies the operation, and Link queues it.
	Token uint64
	Link  fifo.Link[*Op]

	runner Runner
}

// Finish records the result of a system call.
func (op *Op) Finish(n int, err error) {
	op.N, op.Err = n, 0
	if err != nil {
		op.N, op.Err = 0, err.(unix.Errno) //nolint:errorlint // System calls return an unwrapped Errno.
	}
}

// ResolveCached is RESOLVE_CACHED, which the unix package lacks.
const ResolveCached = 0x20

// Opening holds the arguments and the result of an Open.
type Opening struct {
	Path []byte // Ends in a NUL.
	How  unix.OpenHow
	Stat unix.Stat_t
}
