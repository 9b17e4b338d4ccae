package status

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// A Part is one serving process's contribution to the status.
type Part struct {
	Version, Engine string
	MaxConns        int
	Problems        []string      `json:",omitempty"` // Why it fails its health check.
	Certificates    []Certificate `json:",omitempty"`
	control.Snapshot
}

type builder struct {
	Status
	clients map[string]Client
	devices map[string]Device
	bans    map[netip.Prefix]Ban
}

// Build combines the reports of all processes. Lists are empty rather than nil, so JSON never has null
// for them.
func Build(all wire.ServerState) Status {
	now := time.Now()
	b := builder{clients: map[string]Client{}, devices: map[string]Device{}, bans: map[netip.Prefix]Ban{}, Status: Status{
		Time: now.UTC(), State: Down, PID: all.PID, UptimeSeconds: int64(now.Sub(all.Started).Seconds()),
		Limits: LimitsOf(all.Limits), Totals: totalsOf(all.Counters),
		Problems: []string{}, Certificates: []Certificate{}, History: []Sample{}, HeldBy: map[string]int{}, Transfers: []Transfer{}, Processes: []Process{},
	}}
	for hold := range control.Holds {
		b.HeldBy[hold.String()] = 0
	}
	for _, sample := range all.History {
		b.History = append(b.History, Sample{sample.Time.UTC().Truncate(time.Millisecond), sample.Sent, sample.Read})
	}
	for _, process := range all.Processes {
		b.addProcess(process)
	}
	b.addBans(all.Bans, "operator")

	slices.SortFunc(b.Transfers, fastestFirst)
	b.Clients = sorted(b.clients, func(x, y Client) int { return cmp.Or(cmp.Compare(y.Rate, x.Rate), cmp.Compare(x.Client, y.Client)) })
	b.Devices = sorted(b.devices, func(x, y Device) int { return cmp.Compare(x.Device, y.Device) })
	b.Bans = sorted(b.bans, func(x, y Ban) int { return y.Until.Compare(x.Until) })
	b.TransferCount, b.ClientCount, b.BanCount = len(b.Transfers), len(b.Clients), len(b.Bans)
	b.MatchCount = b.TransferCount
	return b.Status
}

func LimitsOf(l control.Limits) Limits {
	return Limits{l.Rate, l.ClientRate, l.ClientConns, l.Slots, frequencyOf(l.ClientRequests), frequencyOf(l.FileRepeats)}
}

func frequencyOf(f control.Frequency) *Frequency {
	if f.Count == 0 {
		return nil
	}
	return &Frequency{f.Count, f.Period.Seconds()}
}

func totalsOf(counters control.Counters) Totals {
	labelled := func(prefix string) map[string]uint64 {
		byLabel := map[string]uint64{}
		for name, n := range counters {
			if label, ok := strings.CutPrefix(name, prefix); ok {
				byLabel[label] = n
			}
		}
		return byLabel
	}
	t := Totals{
		Connections: counters[control.Accepted], DiskRead: counters[control.DiskBytes], DiskReads: counters[control.DiskReads],
		Uploaded: counters[control.Uploaded],
		Lookups:  counters[control.Lookups], CacheHits: counters[control.CacheHits],
		SentBy: labelled(control.SentBy), Responses: labelled(control.Responses), Refused: labelled(control.Refused),
		Requests: labelled(control.Requests), Floods: counters[control.Floods],
		Reloads: counters[wire.Reloads], Upgrades: counters[wire.Upgrades], RefusedChanges: counters[wire.Refusals], Crashes: counters[wire.Crashes],
	}
	for _, n := range t.SentBy {
		t.Sent += n
	}
	return t
}

func (b *builder) addProcess(process wire.Process) {
	var part Part
	state := "serving"
	if json.Unmarshal(process.Description, &part) != nil {
		state = "unresponsive"
	} else if process.Replaced {
		state = "replaced"
	}
	if state != "unresponsive" {
		b.Version, b.Engine, b.MaxConnections = part.Version, part.Engine, part.MaxConns // The newest process comes last, so its values are kept.
	}
	switch { // Processes come oldest first.
	case part.Draining:
		b.State = Draining
	case state == "serving" && len(part.Problems) > 0:
		b.State = Unhealthy
		for _, problem := range part.Problems {
			b.Problems = append(b.Problems, printable([]byte(problem)))
		}
	case state == "serving":
		b.State = Serving
	case !process.Replaced:
		b.State = Down
	}
	b.Processes = append(b.Processes, Process{process.PID, part.Version, state, process.Replaced, part.Conns, len(part.Transfers), part.Streams})
	b.Connections += part.Conns
	b.Streams += part.Streams
	b.Uploads += part.Uploads
	b.Pool = Pool{b.Pool.Size + part.Disk.PoolSize, b.Pool.Used + part.Disk.PoolUsed}
	for _, d := range part.Disk.Devices {
		name := fmt.Sprintf("%d:%d", d.Major, d.Minor)
		sum := b.devices[name]
		b.devices[name] = Device{name, sum.Depth + d.Depth, sum.Reading + d.Reading, sum.Waiting + d.Waiting}
	}
	for _, t := range part.Transfers {
		b.addTransfer(process.Generation, t)
	}
	if !process.Replaced { // The current process has adopted the bans of the others.
		b.addBans(part.Bans, "segments")
		b.addCertificates(part.Certificates)
	}
}

func (b *builder) addTransfer(generation int, t control.Transfer) {
	address, client := "unix", "unix"
	if t.Address.IsValid() {
		address, client = t.Address.String(), NetworkText(t.Client)
	}
	b.Transfers = append(b.Transfers, Transfer{
		ID: fmt.Sprintf("%d-%d", generation, t.ID), Address: address, Path: printable(t.Name),
		Size: t.Size, Sent: t.Sent, Rate: t.Rate, Seconds: max(b.Time.Sub(t.Began), 0).Round(time.Microsecond).Seconds(), HeldBy: t.Hold.String(),
		Received: t.Sent - t.InTransit, Stalled: t.Stalled, Archive: t.Archive, Range: (*Range)(t.Range), Protocol: t.Protocol,
	})
	b.HeldBy[t.Hold.String()]++
	if t.Hold == control.HeldByQueue {
		b.Queue.Waiting++
	} else if t.NeedsSlot {
		b.Queue.Running++
		if t.Stalled {
			b.Queue.Stalled++
		}
	}
	sum := b.clients[client]
	b.clients[client] = Client{client, sum.Transfers + 1, sum.Rate + t.Rate}
}

func (b *builder) addBans(bans []control.Ban, reason string) {
	for _, ban := range bans {
		if ban.Until.After(b.Time) && ban.Until.After(b.bans[ban.Network].Until) {
			b.bans[ban.Network] = Ban{ban.Network, ban.Until.UTC().Round(time.Second), reason}
		}
	}
}

// NetworkText leaves the length off a network of one address.
func NetworkText(network netip.Prefix) string {
	if network.IsSingleIP() {
		return network.Addr().String()
	}
	return network.String()
}

// printable makes a name safe for a terminal, and keeps different names different.
func printable(name []byte) string {
	var text strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		if unicode.IsPrint(r) && r != utf8.RuneError && r != '%' {
			text.WriteRune(r)
		} else {
			for _, c := range name[:size] {
				fmt.Fprintf(&text, "%%%02X", c)
			}
		}
		name = name[size:]
	}
	return text.String()
}

func sorted[K comparable, V any](values map[K]V, compare func(V, V) int) []V {
	list := make([]V, 0, len(values))
	for _, value := range values {
		list = append(list, value)
	}
	slices.SortFunc(list, compare)
	return list
}
