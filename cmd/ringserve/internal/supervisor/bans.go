package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/link"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/wire"
	"github.com/ringserve/ringserve/internal/control"
)

const maxBans = 10_000

// A banTable has the time at which each of the operator's bans ends.
type banTable map[netip.Prefix]time.Time

func (t banTable) dropEnded() {
	now := time.Now()
	maps.DeleteFunc(t, func(_ netip.Prefix, until time.Time) bool { return now.After(until) })
}

func (t banTable) add(ban control.Ban) error {
	if _, renewed := t[ban.Network]; !renewed && len(t) >= maxBans {
		t.dropEnded()
		if len(t) >= maxBans {
			return fmt.Errorf("there are %d bans already; ban whole networks, or use --deny", maxBans)
		}
	}
	t[ban.Network] = ban.Until
	return nil
}

// remove lifts the bans within network. A ban on a wider network covers other clients too, so it stays
// and is reported as an error.
func (t banTable) remove(network netip.Prefix) (count int, err error) {
	t.dropEnded()
	for banned := range t {
		switch {
		case !banned.Overlaps(network):
		case banned.Bits() < network.Bits():
			err = fmt.Errorf("%v is still covered by the ban on %v; unban that", network, banned)
		default:
			count++
			delete(t, banned)
		}
	}
	return count, err
}

func (t banTable) list() (bans []control.Ban) {
	t.dropEnded()
	for network, until := range t {
		bans = append(bans, control.Ban{Network: network, Until: until})
	}
	return bans
}

// ban sends processes only the new ban, so that loading many takes linear time.
func (s *supervisor) ban(request wire.BanRequest) (control.Ban, error) {
	network := s.networkOf(request.Client)
	s.broadcastMu.Lock()
	defer s.broadcastMu.Unlock()
	s.mu.Lock()
	ban := control.Ban{Network: network, Until: time.Now().Add(cmp.Or(request.For, s.limits.BanTime))}
	err := s.bans.add(ban)
	s.mu.Unlock()
	if err != nil {
		return ban, err
	}
	var sending sync.WaitGroup
	for _, p := range s.all() {
		sending.Go(func() {
			// The first release knows only SetBans.
			if _, err := ask(p, wire.AddBan, ban); err != nil && !errors.Is(err, link.ErrNoAnswer) {
				s.sendBans(p)
			}
		})
	}
	sending.Wait()
	s.log.Info("banned by the operator", "network", ban.Network, "until", ban.Until)
	return ban, nil
}

func (s *supervisor) unban(client wire.Client) (int, error) {
	network := s.networkOf(client)
	s.broadcastMu.Lock()
	s.mu.Lock()
	count, err := s.bans.remove(network)
	s.mu.Unlock()
	s.sendBans(s.all()...)
	s.broadcastMu.Unlock()
	count += slices.Max(append(askEach(s.all(), wire.LiftBans, network), 0)) // Every process has a copy of the same bans.
	s.log.Info("unbanned by the operator", "network", network, "bans", count)
	return count, err
}

// sendBans sends the whole list of bans. The caller holds broadcastMu.
func (s *supervisor) sendBans(processes ...*process) {
	s.mu.Lock()
	bans := s.bans.list()
	s.mu.Unlock()
	askEach(processes, wire.SetBans, bans)
}
