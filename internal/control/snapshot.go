package control

import (
	"net/netip"
	"time"
)

// Counters only grow. A key is one of the names below; for those that end in a
// colon, a label follows.
type Counters map[string]uint64

const (
	Accepted  = "accepted"   // Connections.
	SentBy    = "sent:"      // Bytes, by way of sending.
	DiskBytes = "disk-bytes" // Read by the disk scheduler.
	DiskReads = "disk-reads"
	Refused   = "refused:"   // Requests, by reason.
	Responses = "responses:" // By status.
)

// Add adds more to c.
func (c Counters) Add(more Counters) {
	for name, n := range more {
		c[name] += n
	}
}

// A Snapshot is what a server is doing.
type Snapshot struct {
	Conns     int
	Transfers []Transfer
	Bans      []Ban // Those that clients have earned.
	Disk      Disk
}

// Disk is the state of the disk scheduler.
type Disk struct {
	PoolSize, PoolUsed int64
	Devices            []Device
}

// A Device is one file system's queue.
type Device struct {
	Major, Minor uint32
	Depth        int // How many large reads it may have in flight.
	Reading      int
	Waiting      int
}

// A Transfer is a response from a file that is too large to be sent with its head.
type Transfer struct {
	ID         uint64
	Address    netip.Addr   // Not valid on a Unix socket.
	Client     netip.Prefix // What the address counts as.
	Name       []byte       // As the protocol describes it. It is a client's text.
	Size, Sent int64
	Began      time.Time
	Rate       int64 // Bytes a second, over the last few.
	Hold       Hold  // What it has waited for longest in that time.
	NeedsSlot  bool
}

// A Hold is what keeps a transfer from going faster.
type Hold uint8

const (
	HeldByClient Hold = iota // Or by the network: from here they look the same.
	HeldByDisk
	HeldByLimit
	HeldByQueue
	Holds
)

func (h Hold) String() string {
	if h >= Holds {
		return "unknown" // From a later release.
	}
	return [Holds]string{"client", "disk", "limit", "queue"}[h]
}
