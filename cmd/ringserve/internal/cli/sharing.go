package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
)

// Sharing limits what a client can take, with any protocol.
type Sharing struct {
	Rate         Rate         `live:"" placeholder:"RATE" min:"1KiB/s" max:"1TiB/s" unset:"none" help:"Bytes a second for the whole server, shared equally between clients."`
	ClientRate   Rate         `live:"" placeholder:"RATE" min:"1KiB/s" max:"1TiB/s" unset:"none" help:"Bytes a second for one client, over all its connections."`
	ClientConns  int          `live:"" placeholder:"N" min:"1" max:"1000000" unset:"none" help:"Connections for one client. Further ones are refused, over HTTP with 429."`
	ClientPrefix ClientPrefix `placeholder:"V4,V6" commas:"" default:"32,64" help:"How many bits of an address make one client."`
	Allow        Networks     `group:"access" guard:"" placeholder:"CIDR" sep:"none" help:"Serve only these addresses, or those in @FILE. Repeatable."`
	Deny         Networks     `group:"access" guard:"each" placeholder:"CIDR" sep:"none" help:"Refuse these addresses, or those in @FILE, even if they are allowed. Repeatable."`

	Exempt        Networks     `placeholder:"CIDR" sep:"none" help:"Free these addresses, or those in @FILE, from the limits on one client. Repeatable."`
	NetworkPrefix ClientPrefix `placeholder:"V4,V6" commas:"" unset:"none" help:"How many bits make one network, such as 24,48. Shares then go first to networks."`
}

// Transfers limits what a client can take of files.
type Transfers struct {
	ClientQuota Quota         `live:"" placeholder:"SIZE/TIME" unset:"none" help:"Bytes of files for one client in a period, such as 50GiB/24h. Then 429."`
	Slots       int           `live:"" placeholder:"N" min:"1" max:"1000000" unset:"none" help:"Transfers of 1MiB or more at once. The rest queue, and clients take turns."`
	MaxSegments int           `live:"" placeholder:"N" min:"1" max:"1000000" unset:"none" help:"Parallel ranges of one file for one client. Five seconds above it earn a ban."`
	BanTime     time.Duration `live:"" placeholder:"TIME" default:"10m" min:"1s" max:"8760h" help:"How long a ban for --max-segments lasts."`

	ClientRequests Frequency `live:"" placeholder:"N/TIME" unset:"none" help:"Requests for one client, such as 100/s. A listing counts as 10 and an archive as 100. Then 429."`
	FileRepeats    Frequency `live:"" placeholder:"N/TIME" unset:"none" help:"Downloads of one file of 1MiB or more by one client, such as 5/24h. Then 429."`
}

// SharingConfig converts the sharing and transfer flags to a conn.Sharing, except for the lists of networks,
// which NetworkFiles.Apply adds.
func SharingConfig(s Sharing, t Transfers) conn.Sharing {
	return conn.Sharing{
		Rate: int64(s.Rate), ClientRate: int64(s.ClientRate), ClientConns: s.ClientConns,
		PrefixV4: s.ClientPrefix.v4, PrefixV6: s.ClientPrefix.v6, NetworkV4: s.NetworkPrefix.v4, NetworkV6: s.NetworkPrefix.v6,
		Quota: t.ClientQuota.size, QuotaPeriod: t.ClientQuota.period,
		Slots: t.Slots, MaxSegments: t.MaxSegments, BanTime: t.BanTime,
		ClientRequests: t.ClientRequests.Count, RequestPeriod: t.ClientRequests.Period,
		FileRepeats: t.FileRepeats.Count, RepeatPeriod: t.FileRepeats.Period,
	}
}

// Check reports a contradiction between the flags.
func (s *Sharing) Check() error {
	if network, client := s.NetworkPrefix, s.ClientPrefix; network.v4 > client.v4 || network.v6 > client.v6 {
		return fmt.Errorf("--network-prefix: %v is longer than --client-prefix, %v; a network must hold whole clients", network, client)
	}
	return nil
}

// Rate is bytes a second, written as 20MiB/s.
type Rate int64

var rates = quantity{"a rate such as 20MiB/s or 500KB/s", func(text string) (int64, error) {
	return sizes.parse(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(text), "/s")))
}}

// Quota is a size in a period.
type Quota struct {
	size   int64
	period time.Duration
}

func (q Quota) String() string { return Size(q.size).exact() + "/" + q.period.String() }

// Decode implements kong.MapperValue.
func (q *Quota) Decode(ctx *kong.DecodeContext) error {
	text, err := popText(ctx)
	if err != nil {
		return err
	}
	size, period, _ := strings.Cut(text, "/")
	bytes, badSize := sizes.parse(strings.TrimSpace(size))
	length, isPeriod := parsePeriod(period)
	if badSize != nil || !isPeriod || bytes < 1 {
		return fmt.Errorf("%q is not a size and a time, such as 50GiB/24h", text)
	}
	*q = Quota{bytes, length}
	return nil
}

// parsePeriod parses the time after a slash, which must be at least a millisecond.
func parsePeriod(text string) (period time.Duration, ok bool) {
	text = strings.TrimSpace(text)
	if strings.IndexFunc(text, unicode.IsLetter) == 0 {
		text = "1" + text // As in 50GiB/h.
	}
	length, err := times.parse(text)
	return time.Duration(length), err == nil && length >= int64(time.Millisecond)
}

const (
	maxFrequencyCount  = 1_000_000
	maxFrequencyPeriod = 8760 * time.Hour
)

// Frequency is a count in a period, written as 100/s.
type Frequency struct{ control.Frequency }

func (f *Frequency) Decode(ctx *kong.DecodeContext) error {
	text, err := popText(ctx)
	if err == nil {
		f.Frequency, err = parseFrequency(text)
	}
	return err
}

func parseFrequency(text string) (control.Frequency, error) {
	number, periodText, _ := strings.Cut(text, "/")
	count, badCount := strconv.Atoi(strings.TrimSpace(number))
	period, isPeriod := parsePeriod(periodText)
	if badCount != nil || !isPeriod || count < 1 || count > maxFrequencyCount || period > maxFrequencyPeriod {
		return control.Frequency{}, fmt.Errorf("%q is not a count of 1 to %d and a time of 1ms to 8760h, such as 100/s or 5/24h", text, maxFrequencyCount)
	}
	return control.Frequency{Count: count, Period: period}, nil
}

// ParseFrequencyLimit is ParseLimit for a count in a period.
func ParseFrequencyLimit(text string) (control.Frequency, error) {
	if meansNoLimit(text) {
		return control.Frequency{}, nil
	}
	return parseFrequency(text)
}

func meansNoLimit(text string) bool {
	return slices.Contains([]string{"none", "off", "0"}, strings.ToLower(text))
}

// ClientPrefix is a length for IPv4 and one for IPv6.
type ClientPrefix struct{ v4, v6 int }

func (p ClientPrefix) String() string { return fmt.Sprintf("%d,%d", p.v4, p.v6) }

func (p *ClientPrefix) Decode(ctx *kong.DecodeContext) error {
	text, err := popText(ctx)
	if err != nil {
		return err
	}
	bits := func(text string) int {
		n, _ := strconv.Atoi(strings.Trim(text, " /")) // Zero is refused below.
		return n
	}
	v4, v6, _ := strings.Cut(text, ",")
	*p = ClientPrefix{bits(v4), bits(v6)}
	if p.v4 < 1 || p.v4 > 32 || p.v6 < 1 || p.v6 > 128 {
		return fmt.Errorf("%q is not two lengths, 1 to 32 and 1 to 128, such as 24,48", text)
	}
	return nil
}

// ParseLimit parses a value for one of the flags that "ctl set" changes. "none" gives zero.
func ParseLimit(flag, text string) (int64, error) {
	if meansNoLimit(text) {
		return 0, nil
	}
	flags := kong.Must(&struct {
		Sharing
		Transfers
	}{}, decoding...).Model.Flags
	named := findFlag(flags, flag)
	return named.Mapper.(quantity).within(text, named.Tag.Get("min"), named.Tag.Get("max"))
}
