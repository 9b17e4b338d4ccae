package conn

import (
	"cmp"
	"fmt"

	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/internal/transfer"
)

// Tuning is for experiments. It changes how the work is done, and never what a client receives. The
// zero value gives the settings that measured best.
type Tuning struct {
	// Body forces one way of sending files that are too large to copy into the output.
	Body Body

	// RingFeatures turns parts of io_uring on and off, as in "-multishot,+sqpoll".
	// The names are multishot, multishot-accept, provided-buffers, fixed-buffers,
	// fixed-files, registered-ring, defer-taskrun, sqpoll, bundled-send, fixed-send,
	// incremental-buffers and min-wait. Start fails if the kernel lacks one that is turned on.
	RingFeatures string

	// IOFeatures does the same for features that both engines have: dontcache, vectored-send,
	// napi and mptcp. With mptcp, Start fails unless each TCP listener is an MPTCP socket,
	// which the caller makes and passes to [Adopt].
	IOFeatures string

	// RingEntries is the size of each submission queue, from 2 to 32768.
	RingEntries int

	// ChunkSize is the most of a file that one operation reads or sends, from
	// 4 KiB to 2 MiB.
	ChunkSize int

	// DiskDepth is how many large reads a device has in flight, up to 64. By default it adapts to the
	// device's latency.
	DiskDepth int

	// LevelTriggered makes epoll level-triggered instead of edge-triggered.
	LevelTriggered bool

	// ReusePort gives each loop its own TCP listener, with SO_REUSEPORT. A client
	// may then wait for a full loop while another has room.
	ReusePort bool
}

// A Body is a way of sending a file.
type Body string

const (
	BodyAuto     Body = "auto"     // The best way is chosen for each chunk.
	BodySendfile Body = "sendfile" // Chunks are sent with sendfile.
	BodySplice   Body = "splice"   // Two splices, through a pipe.
	BodyCopy     Body = "copy"     // A buffered read into the pool, and a send.
	BodyDirect   Body = "direct"   // The same with O_DIRECT, where the file system has it.
	BodyZeroCopy Body = "zerocopy" // A buffered read, and SEND_ZC. It needs the ring.
)

var bodyWays = map[Body]transfer.Way{
	BodyAuto: transfer.Automatic, BodySendfile: transfer.Sendfile, BodySplice: transfer.Splice,
	BodyCopy: transfer.Copy, BodyDirect: transfer.Direct, BodyZeroCopy: transfer.ZeroCopy,
}

const (
	minChunk = 4 << 10
	maxChunk = 2 << 20
)

func (t Tuning) withDefaults() (Tuning, error) {
	t.Body, t.ChunkSize = cmp.Or(t.Body, BodyAuto), cmp.Or(t.ChunkSize, maxChunk)
	_, knownBody := bodyWays[t.Body]
	switch {
	case !knownBody:
		return t, fmt.Errorf("unknown way of sending %q", t.Body)
	case t.ChunkSize < minChunk || t.ChunkSize > maxChunk:
		return t, fmt.Errorf("a chunk size of %d is not between 4 KiB and 2 MiB", t.ChunkSize)
	case t.DiskDepth < 0 || t.DiskDepth > 64:
		return t, fmt.Errorf("a disk depth of %d is not between 1 and 64", t.DiskDepth)
	case t.RingEntries != 0 && (t.RingEntries < 2 || t.RingEntries > 32768):
		return t, fmt.Errorf("%d ring entries is not between 2 and 32768", t.RingEntries)
	}
	return t, nil
}

func (t Tuning) request(engine Engine) engines.Request {
	return engines.Request{
		Name: string(engine), RingFeatures: t.RingFeatures, IOFeatures: t.IOFeatures, RingEntries: t.RingEntries,
		LevelTriggered: t.LevelTriggered, Splice: t.Body == BodySplice, ZeroCopy: t.Body == BodyZeroCopy,
	}
}
