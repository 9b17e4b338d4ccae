package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
)

// serveControl answers "ringserve ctl". Only the socket's file mode restricts access.
func (s *supervisor) serveControl(path string) (remove func(), err error) {
	if strings.HasPrefix(path, "@") {
		path = "./" + path // An abstract socket has no mode.
	}
	mask := syscall.Umask(0o177) // The umask is process-wide, but nothing else creates files yet.
	socket, err := conn.Listen("unix:" + path)
	syscall.Umask(mask)
	if err != nil {
		return nil, fmt.Errorf("--control: cannot listen on %s: %w; give a short path that no server uses, in a folder that this user can write to", path, errno(err))
	}
	listener, err := netListener(socket.FD())
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	go s.acceptOperators(listener)
	return func() { _, _ = socket.Close(), listener.Close() }, nil
}

func (s *supervisor) acceptOperators(listener net.Listener) {
	handlers := link.Handlers{}
	wire.GetState.Handle(handlers, s.state)
	wire.Kick.Handle(handlers, s.kick)
	wire.Ban.Handle(handlers, s.ban)
	wire.Unban.Handle(handlers, s.unban)
	wire.Set.Handle(handlers, s.set)
	wire.Profile.Handle(handlers, s.profile)
	wire.Reload.Handle(handlers, func(link.None) (string, error) { return s.reload() })
	wire.Upgrade.Handle(handlers, func(link.None) (string, error) { return s.upgrade() })
	s.changeMu.Lock()   // This waits until the first start has finished.
	s.changeMu.Unlock() //nolint:staticcheck // The lock is only waited for.
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(watchInterval) // The process is probably out of descriptors.
			continue
		}
		link.New(socket.(*net.UnixConn), handlers)
	}
}

func (s *supervisor) networkOf(client wire.Client) netip.Prefix {
	if client.Network.IsValid() {
		return client.Network.Masked()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	bits := s.plan.PrefixV6
	if client.Address.Is4() {
		bits = s.plan.PrefixV4
	}
	network, _ := client.Address.Prefix(bits) // Without an address the prefix is invalid, and matches no client.
	return network
}

func (s *supervisor) kick(request wire.KickRequest) (int, error) {
	processes := slices.DeleteFunc(s.all(), func(p *process) bool { return request.Transfer != 0 && p.generation != request.Generation })
	target := control.Target{Network: s.networkOf(request.Client), Transfer: request.Transfer}
	count := sum(askEach(processes, wire.Disconnect, target))
	s.log.Info("kicked by the operator", "connections", count)
	return count, nil
}

func (s *supervisor) set(change wire.LimitsUpdate) (control.Limits, error) {
	s.mu.Lock()
	assign(&s.limits.Rate, change.Rate)
	assign(&s.limits.ClientRate, change.ClientRate)
	assign(&s.limits.ClientConns, change.ClientConns)
	assign(&s.limits.Slots, change.Slots)
	s.limits.ClientRequests = *cmp.Or(change.ClientRequests, &s.limits.ClientRequests)
	s.limits.FileRepeats = *cmp.Or(change.FileRepeats, &s.limits.FileRepeats)
	limits := s.limits
	s.mu.Unlock()
	s.divideLimits()
	s.log.Info("limits set by the operator", "rate", limits.Rate, "client-rate", limits.ClientRate, "client-conns", limits.ClientConns, "slots", limits.Slots,
		"client-requests", limits.ClientRequests, "file-repeats", limits.FileRepeats)
	return limits, nil
}

func assign[N int | int64](limit *N, value *int64) {
	if value != nil {
		*limit = N(*value)
	}
}

func (s *supervisor) profile(request wire.ProfileRequest) ([]byte, error) {
	s.mu.Lock()
	p := s.current
	s.mu.Unlock()
	if p == nil {
		return nil, errors.New("no process is serving; try again in a moment")
	}
	return wire.Profile.CallWithin(request.For+time.Minute, p.link, request)
}
