package transfer

import (
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/files/beneath"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// turnBudget is what a loop sends of all spans before it looks for other work.
	// It bounds how long a small request waits, however many downloads there are.
	turnBudget = 2 << 20

	// copyCost is how many bytes of that budget each byte uses if its sink takes no
	// files. Such a sink copies the bytes, and usually encrypts them.
	copyCost = 4
)

// A Way is how bytes reach a sink.
type Way uint8

const (
	Inline    Way = iota // Text and small files, which are in memory already.
	Sendfile             // A span of the page cache.
	Splice               // The same, through a pipe.
	Copy                 // A buffered read.
	Direct               // A read with O_DIRECT.
	ZeroCopy             // A buffered read, which the sink may lend to the network card.
	DontCache            // A buffered read that leaves nothing in the page cache.
	ways
)

// fillsCache reports whether a read in this way leaves its pages in the page cache.
func (w Way) fillsCache() bool { return w != Direct && w != DontCache }

// wayNames are the labels of the counters.
var wayNames = [ways]string{"inline", "sendfile", "splice", "copy", "direct", "zerocopy", "dontcache"}

// Automatic is the Config.Way that lets each piece take the way that suits it.
const Automatic = Inline

// Config is the same for all loops.
type Config struct {
	Way       Way  // For files that are not small.
	ChunkSize int  // The most of a file that one operation reads or sends.
	DontCache bool // One-off reads use RWF_DONTCACHE instead of O_DIRECT, where the file system has it.
	Disk      *disk.Scheduler
}

// A Manager makes one loop's transfers, and gives them turns.
type Manager struct {
	// These are the loop's own, for whoever makes transfers on it.
	Loop    *loop.Loop
	Files   *files.Table
	Limiter *fair.Limiter

	config         Config
	awaitingTurn   fifo.Queue[*Transfer]
	budget         int
	laneOnlyUntil  time.Duration // Until then, recently cached spans are not sent on the loop.
	leaders        map[*files.Descriptor]*Transfer
	lacksDontCache map[*beneath.Device]bool
	meters         fifo.Queue[*Meter]

	open, chunksHeld     int
	metered              uint64
	diskReads, diskBytes uint64
	sent                 [ways]uint64

	receivers       int
	receiveBudget   int
	smallBlockBytes int
	received        uint64

	spareBlocks    fifo.Spares[block]
	spareTransfers fifo.Spares[Transfer]
	spareReads     fifo.Spares[cacheRead]
	spareStreams   fifo.Spares[stream]
	spareChunks    fifo.Spares[chunk]
	spareMeters    fifo.Spares[Meter]
}

func NewManager(l *loop.Loop, table *files.Table, limiter *fair.Limiter, config Config) *Manager {
	return &Manager{
		Loop: l, Files: table, Limiter: limiter, config: config,
		leaders: map[*files.Descriptor]*Transfer{}, lacksDontCache: map[*beneath.Device]bool{},
	}
}

// GiveTurns calls the sinks of transfers that have a span to send, in order, until the
// turn's budget is spent. It is called at the end of each turn.
func (m *Manager) GiveTurns() {
	m.budget, m.receiveBudget = turnBudget, receiveBudget
	for m.budget > 0 && m.awaitingTurn.Len() > 0 {
		t := m.awaitingTurn.Pop()
		t.hasTurn = true
		t.sink.Ready(t)
		t.hasTurn = false
	}
}

// AwaitsTurn reports whether any transfer is still waiting for a turn. The loop should then not sleep.
func (m *Manager) AwaitsTurn() bool { return m.awaitingTurn.Len() > 0 }

// Open returns how many transfers have not been closed.
func (m *Manager) Open() int { return m.open }

// Receivers returns how many bodies are being received, or still being written.
func (m *Manager) Receivers() int { return m.receivers }

// Chunks returns how many reads into the pool are queued, in flight or being sent, and how many blocks the receivers have.
func (m *Manager) Chunks() int { return m.chunksHeld }

// CountInline records bytes that a sink has sent from no transfer, such as heads.
func (m *Manager) CountInline(n int) { m.sent[Inline] += uint64(n) }

// Count adds what the loop has sent and read to counters.
func (m *Manager) Count(counters control.Counters) {
	counters[control.Uploaded] += m.received
	counters[control.DiskReads] += m.diskReads
	counters[control.DiskBytes] += m.diskBytes
	for way, n := range m.sent {
		counters[control.SentBy+wayNames[way]] += n
	}
}
