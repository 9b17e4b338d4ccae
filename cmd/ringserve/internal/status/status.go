// Package status builds one view of a server from its processes' reports. Its JSON is what
// /status.json and "ringserve ctl --json" print, so the field names must not change.
package status

import (
	"net/netip"
	"time"
)

// Status is a server at one moment. Sizes are in bytes, and rates in bytes a second.
type Status struct {
	Time          time.Time `json:"time"`
	Version       string    `json:"version"`
	Engine        string    `json:"engine"`
	PID           int       `json:"pid"` // The supervisor's.
	UptimeSeconds int64     `json:"uptime_seconds"`
	State         State     `json:"state"`
	Problems      []string  `json:"problems"` // Why it is unhealthy.

	Certificates []Certificate `json:"certificates"`

	Connections    int    `json:"connections"`
	MaxConnections int    `json:"max_connections"`
	Streams        int    `json:"streams"` // Requests under way over HTTP/2.
	Uploads        int    `json:"uploads"` // Bodies that are being written to files.
	Limits         Limits `json:"limits"`
	Totals         Totals `json:"totals"`

	// History has a sample for each second, oldest first, if there is an --admin address.
	History []Sample `json:"history"`

	Queue   Queue          `json:"queue"`
	HeldBy  map[string]int `json:"held_by"` // The number of transfers that each cause holds back.
	Pool    Pool           `json:"pool"`
	Devices []Device       `json:"devices"`

	TransferCount int        `json:"transfer_count"`
	MatchCount    int        `json:"match_count"` // How many transfers a filter chose, before the list was cut.
	Transfers     []Transfer `json:"transfers"`   // Fastest first, and queued ones last.
	ClientCount   int        `json:"client_count"`
	Clients       []Client   `json:"clients"` // Those with transfers, fastest first.
	BanCount      int        `json:"ban_count"`
	Bans          []Ban      `json:"bans"` // Latest to end first.
	Processes     []Process  `json:"processes"`
}

// A State says whether the server takes new requests.
type State string

const (
	Serving   State = "serving"
	Unhealthy State = "unhealthy" // It answers, but cannot serve all that it should.
	Draining  State = "draining"  // It is stopping, and only finishes what is under way.
	Down      State = "down"      // The serving process has ended, or does not answer.
)

// Limits holds the limits that "ctl set" can change. Zero or nil means no limit.
type Limits struct {
	Rate        int64 `json:"rate"`
	ClientRate  int64 `json:"client_rate"`
	ClientConns int   `json:"client_conns"`
	Slots       int   `json:"slots"`

	ClientRequests *Frequency `json:"client_requests,omitempty"`
	FileRepeats    *Frequency `json:"file_repeats,omitempty"`
}

// A Frequency is a limit on the number of events in a period.
type Frequency struct {
	Count   int     `json:"count"`
	Seconds float64 `json:"seconds"`
}

// Totals count from the supervisor's start, across reloads and upgrades.
type Totals struct {
	Connections    uint64            `json:"connections"`
	Sent           uint64            `json:"sent"`
	SentBy         map[string]uint64 `json:"sent_by"` // By way of sending.
	DiskRead       uint64            `json:"disk_read"`
	DiskReads      uint64            `json:"disk_reads"`
	Uploaded       uint64            `json:"uploaded"`
	Lookups        uint64            `json:"lookups"`
	CacheHits      uint64            `json:"file_cache_hits"`
	Responses      map[string]uint64 `json:"responses"` // By status.
	Refused        map[string]uint64 `json:"refused"`   // By reason.
	Requests       map[string]uint64 `json:"requests"`  // By protocol.
	Floods         uint64            `json:"http2_floods"`
	Reloads        uint64            `json:"reloads"`
	Upgrades       uint64            `json:"upgrades"`
	RefusedChanges uint64            `json:"refused_changes"`
	Crashes        uint64            `json:"crashes"`
}

type Sample struct {
	Time     time.Time `json:"time"`
	Sent     int64     `json:"sent"`
	DiskRead int64     `json:"disk_read"`
}

// Queue counts the transfers that are large enough to need a slot.
type Queue struct {
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	Stalled int `json:"stalled"` // Among those that are running.
}

type Pool struct {
	Size int64 `json:"size"`
	Used int64 `json:"used"`
}

// A Device is one that the disk scheduler has read from.
type Device struct {
	Device  string `json:"device"` // Its major and minor numbers, as lsblk shows them.
	Depth   int    `json:"depth"`
	Reading int    `json:"reading"`
	Waiting int    `json:"waiting"`
}

type Transfer struct {
	ID      string  `json:"id"`      // For "ringserve ctl kick".
	Address string  `json:"address"` // "unix" on a Unix socket.
	Path    string  `json:"path"`    // What is not printable is percent-encoded. It is a client's text.
	Size    int64   `json:"size"`
	Sent    int64   `json:"sent"`
	Rate    int64   `json:"rate"`
	Seconds float64 `json:"seconds"`
	HeldBy  string  `json:"held_by"` // client, disk, limit or queue.

	Received int64  `json:"received"` // What the client has acknowledged.
	Stalled  bool   `json:"stalled"`
	Archive  bool   `json:"archive"`
	Range    *Range `json:"range"`    // Null if the whole is sent.
	Protocol string `json:"protocol"` // Empty if the serving process is of a release that does not report it.
}

// A Range is the part of a file or an archive that a transfer sends.
type Range struct {
	Parts int   `json:"parts"`
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Of    int64 `json:"of"` // The size of the whole.
}

type Client struct {
	Client    string `json:"client"` // An address, or a network that counts as one client.
	Transfers int    `json:"transfers"`
	Rate      int64  `json:"rate"`
}

type Ban struct {
	Network netip.Prefix `json:"network"`
	Until   time.Time    `json:"until"`
	Reason  string       `json:"reason"` // operator or segments.
}

type Process struct {
	PID         int    `json:"pid"`
	Version     string `json:"version"`
	State       string `json:"state"`    // serving, replaced or unresponsive.
	Replaced    bool   `json:"replaced"` // Another process accepts connections in its place.
	Connections int    `json:"connections"`
	Transfers   int    `json:"transfers"`
	Streams     int    `json:"streams"`
}
