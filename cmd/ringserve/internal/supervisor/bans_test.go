package supervisor

import (
	"log/slog"
	"net/netip"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

// linkedProcess returns a process whose side of the link has these handlers.
func linkedProcess(t *testing.T, handlers link.Handlers) *process {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	var links [2]*link.Link
	for i, fd := range ends {
		socket, err := link.Socket(os.NewFile(uintptr(fd), "link"))
		if err != nil {
			t.Fatal(err)
		}
		links[i] = link.New(socket, handlers)
		t.Cleanup(links[i].Close)
	}
	return &process{link: links[0]}
}

func TestEachBanIsSentOnceToAProcessThatKnowsAddBan(t *testing.T) {
	const count = 100
	var sent, knownToOld atomic.Int64
	current, old := link.Handlers{}, link.Handlers{}
	wire.AddBan.Handle(current, func(control.Ban) (link.None, error) {
		sent.Add(1)
		return link.None{}, nil
	})
	wire.SetBans.Handle(current, func(bans []control.Ban) (link.None, error) {
		sent.Add(int64(len(bans)))
		return link.None{}, nil
	})
	wire.SetBans.Handle(old, func(bans []control.Ban) (link.None, error) {
		knownToOld.Store(int64(len(bans)))
		return link.None{}, nil
	})
	s := &supervisor{log: slog.New(slog.DiscardHandler), bans: banTable{}, processes: []*process{linkedProcess(t, old), linkedProcess(t, current)}}
	for i := range count {
		network := netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}), 32)
		if _, err := s.ban(wire.BanRequest{Client: wire.Client{Network: network}, For: time.Hour}); err != nil {
			t.Fatal(err)
		}
	}
	if sent.Load() != count || knownToOld.Load() != count {
		t.Errorf("for %d bans, %d were sent, and a process of the first release knows %d", count, sent.Load(), knownToOld.Load())
	}
}

func TestBansThatHaveEndedMakeRoom(t *testing.T) {
	table := banTable{}
	ban := func(i int, left time.Duration) error {
		return table.add(control.Ban{Network: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), 32), Until: time.Now().Add(left)})
	}
	for i := range maxBans {
		if err := ban(i, time.Hour); err != nil {
			t.Fatal(err)
		}
	}
	if ban(maxBans, time.Hour) == nil {
		t.Error("a ban beyond the limit was taken")
	}
	if ban(0, -time.Second) != nil || ban(maxBans, time.Hour) != nil {
		t.Error("a ban that was replaced by one that has ended did not make room")
	}
}

func TestAFrozenProcessIsNotSentEveryBan(t *testing.T) {
	defer func(usual time.Duration) { callTimeout = usual }(callTimeout)
	callTimeout = 100 * time.Millisecond
	handlers := link.Handlers{}
	wire.AddBan.Handle(handlers, func(control.Ban) (link.None, error) {
		<-t.Context().Done()
		return link.None{}, nil
	})
	var lists atomic.Int32
	wire.SetBans.Handle(handlers, func([]control.Ban) (link.None, error) {
		lists.Add(1)
		return link.None{}, nil
	})
	s := &supervisor{bans: banTable{}, log: slog.New(slog.DiscardHandler), processes: []*process{linkedProcess(t, handlers)}}
	_, err := s.ban(wire.BanRequest{Client: wire.Client{Network: netip.MustParsePrefix("192.0.2.0/24")}, For: time.Hour})
	if err != nil || lists.Load() != 0 {
		t.Errorf("the list was sent %d times, and the error is %v", lists.Load(), err)
	}
}
