package conn

import (
	"cmp"
	"errors"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/loop"
)

// Sharing limits what a client can use, over all its connections. Rate and Slots are limits on the
// whole server. A zero field means no limit. Rates apply to every protocol; the rest apply where the
// handler calls [Conn.Admit] and [Conn.AdmitFile]. A connection that Admit would refuse is reset after
// three seconds, or sooner if its slot is needed, even if it sends nothing.
type Sharing struct {
	// Rate is the server's limit in bytes per second. Clients get equal shares, and what one does not
	// use goes to the others. ClientRate is the limit for one client.
	Rate, ClientRate int64

	// ClientConns is how many connections a client may have.
	ClientConns int

	// Quota is how many bytes of files a client may fetch in each QuotaPeriod. The period begins with
	// the client's first transfer. A transfer that was admitted is never cut short.
	Quota       int64
	QuotaPeriod time.Duration

	// Slots is how many transfers of 1 MiB or more run at once. The others are queued and send only a
	// few bytes a second. Free slots go to clients in turn.
	Slots int

	// MaxSegments is how many ranges of one file a client may fetch at once. After
	// five seconds above that, it is banned for BanTime, by default ten minutes.
	MaxSegments int
	BanTime     time.Duration

	// PrefixV4 and PrefixV6 are how many bits of an address identify a client, by default 32 and 64.
	// Each connection to a Unix socket counts as a separate client.
	PrefixV4, PrefixV6 int

	// Deny refuses the addresses that it covers. If Allow is not empty, addresses outside it are
	// refused too. Neither applies to a Unix socket.
	Allow, Deny []netip.Prefix

	// NetworkV4 and NetworkV6 are how many bits of an address identify a network, at most PrefixV4 and
	// PrefixV6. If they are set, Rate, Slots and the disk are shared first between networks, and then
	// between the clients in each. Set both or neither.
	NetworkV4, NetworkV6 int

	// ClientRequests is how many requests a client may make in a RequestPeriod. Only httpx counts them.
	// A listing counts as 10 and an archive as 100.
	ClientRequests int
	RequestPeriod  time.Duration

	// FileRepeats is how many times a client may download one file of 1 MiB or more in a RepeatPeriod.
	// Only httpx counts them. Ranges count by their bytes, so a resumed download is one download.
	FileRepeats  int
	RepeatPeriod time.Duration

	// Exempt frees the addresses that it covers from every limit on one client. Rate, Slots, Allow and
	// Deny still apply to them.
	Exempt []netip.Prefix
}

func (s Sharing) withDefaults() (Sharing, error) {
	s.BanTime = min(cmp.Or(s.BanTime, 10*time.Minute), loop.LongestWait)
	s.QuotaPeriod = min(s.QuotaPeriod, loop.LongestWait)
	s.RequestPeriod, s.RepeatPeriod = min(s.RequestPeriod, loop.LongestWait), min(s.RepeatPeriod, loop.LongestWait)
	s.PrefixV4, s.PrefixV6 = cmp.Or(s.PrefixV4, 32), cmp.Or(s.PrefixV6, 64)
	switch {
	case min(s.Rate, s.ClientRate, s.Quota) < 0 || min(s.ClientConns, s.Slots, s.MaxSegments, s.PrefixV4, s.PrefixV6) < 0 || s.BanTime < 0,
		min(s.NetworkV4, s.NetworkV6, s.ClientRequests, s.FileRepeats) < 0:
		return s, errors.New("conn: a limit in Sharing is negative")
	case s.Quota > 0 && s.QuotaPeriod <= 0:
		return s, errors.New("conn: a Quota needs a QuotaPeriod")
	case s.PrefixV4 > 32 || s.PrefixV6 > 128:
		return s, errors.New("conn: a client's prefix is longer than an address")
	case s.ClientRequests > 0 && s.RequestPeriod <= 0:
		return s, errors.New("conn: ClientRequests needs a RequestPeriod")
	case s.FileRepeats > 0 && s.RepeatPeriod <= 0:
		return s, errors.New("conn: FileRepeats needs a RepeatPeriod")
	case (s.NetworkV4 == 0) != (s.NetworkV6 == 0):
		return s, errors.New("conn: NetworkV4 and NetworkV6 must be set together")
	case s.NetworkV4 > s.PrefixV4 || s.NetworkV6 > s.PrefixV6:
		return s, errors.New("conn: a network's prefix is longer than a client's")
	}
	return s, nil
}

func (s *Sharing) limits() control.Limits { return control.Sharing(*s).Limits() }

func (s *Sharing) policy() fair.Policy {
	return fair.Policy{
		PrefixV4: s.PrefixV4, PrefixV6: s.PrefixV6, NetworkV4: s.NetworkV4, NetworkV6: s.NetworkV6,
		Allow: fair.NewAddressSet(s.Allow), Deny: fair.NewAddressSet(s.Deny), Exempt: fair.NewAddressSet(s.Exempt),
		HasAllowList: len(s.Allow) > 0,
	}
}
