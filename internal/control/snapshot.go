package control

import (
	"net/netip"
	"time"
)

// Counters holds counts that only grow. Each key is one of the names below. A name that ends in a
// colon is followed by a label.
type Counters map[string]uint64

const (
	Accepted  = "accepted"   // Connections.
	SentBy    = "sent:"      // Bytes, by way of sending.
	DiskBytes = "disk-bytes" // Read by the disk scheduler.
	DiskReads = "disk-reads"
	Uploaded  = "uploaded"   // Bytes of request bodies that were received for files.
	Lookups   = "lookups"    // Opens of a name.
	CacheHits = "cache-hits" // Names that the cache of files has answered.
	Refused   = "refused:"   // Requests, by reason.
	Responses = "responses:" // By status.
	Requests  = "requests:"  // By protocol, such as HTTP/2.
	Floods    = "floods"     // HTTP/2 connections that were ended for wasteful frames.
)

// Add adds more to c.
func (c Counters) Add(more Counters) {
	for name, n := range more {
		c[name] += n
	}
}

// A Snapshot is the state of a server at one moment.
type Snapshot struct {
	Draining  bool // It is stopping, and only finishes what is under way.
	Conns     int
	Streams   int // Open streams of HTTP/2.
	Uploads   int // Bodies that are being written to files.
	Transfers []Transfer
	Bans      []Ban // Only the automatic bans, and not the operator's.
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
	ID      uint64
	Address netip.Addr   // Not valid on a Unix socket.
	Client  netip.Prefix // The network that counts as one client with Address.
	Label
	Size, Sent int64
	InTransit  int64 // The part of Sent that the client has not acknowledged.
	Began      time.Time
	Rate       int64 // Recent bytes received a second. It is zero if the transfer has paused or has just begun.
	Stalled    bool  // The client has read nothing for far longer than it usually does.
	Hold       Hold  // What it has waited for longest in the last few seconds.
	NeedsSlot  bool
}

// A Label describes what a transfer sends. The protocol supplies it.
type Label struct {
	Name    []byte // It comes from the client, so it must be escaped for display.
	Archive bool   `json:",omitempty"` // Name is a folder, which is sent as one file.
	Range   *Range `json:",omitempty"` // Nil if the whole is sent.

	Protocol string `json:",omitempty"` // Such as HTTP/1.1. An earlier release leaves it empty.
}

// A Range is the part of a file or an archive that was asked for.
type Range struct {
	Parts       int
	First, Last int64 // The lowest and the highest offset in any part.
	Of          int64 // The size of the whole.
}

// A Hold is what keeps a transfer from going faster.
type Hold uint8

const (
	HeldByClient Hold = iota // The client or the network; the server cannot tell them apart.
	HeldByDisk
	HeldByLimit
	HeldByQueue
	Holds
)

func (h Hold) String() string {
	if h >= Holds {
		return "unknown" // The value comes from a later release.
	}
	return [Holds]string{"client", "disk", "limit", "queue"}[h]
}
