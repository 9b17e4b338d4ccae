package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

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

// remove leaves a ban on a wider network, since that covers others too, and says so.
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
func (s *supervisor) ban(sentence wire.Sentence) (control.Ban, error) {
	network := s.networkOf(sentence.Who)
	s.steering.Lock()
	defer s.steering.Unlock()
	s.mu.Lock()
	ban := control.Ban{Network: network, Until: time.Now().Add(cmp.Or(sentence.For, s.limits.BanTime))}
	err := s.bans.add(ban)
	s.mu.Unlock()
	if err != nil {
		return ban, err
	}
	var sending sync.WaitGroup
	for _, p := range s.all() {
		sending.Go(func() {
			// The first release knows only SetBans.
			if _, err := ask(p, wire.AddBan, ban); err != nil && !errors.Is(err, context.DeadlineExceeded) {
				s.sendBans(p)
			}
		})
	}
	sending.Wait()
	s.log.Info("banned by the operator", "network", ban.Network, "until", ban.Until)
	return ban, nil
}

func (s *supervisor) unban(who wire.Who) (int, error) {
	network := s.networkOf(who)
	s.steering.Lock()
	s.mu.Lock()
	count, err := s.bans.remove(network)
	s.mu.Unlock()
	s.sendBans(s.all()...)
	s.steering.Unlock()
	count += slices.Max(append(askEach(s.all(), wire.Pardon, network), 0)) // Each has a copy.
	s.log.Info("unbanned by the operator", "network", network, "bans", count)
	return count, err
}

// sendBans sends the whole list. The caller holds steering.
func (s *supervisor) sendBans(processes ...*process) {
	s.mu.Lock()
	bans := s.bans.list()
	s.mu.Unlock()
	askEach(processes, wire.SetBans, bans)
}
