package sim_test

import (
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/private"
)

// controlAt calls the control interface at the given time, from outside the loops as the command does.
func (s *scenario) controlAt(at time.Duration, call func(control.Server)) {
	s.After(at, func() { s.Outside(func() { call(private.Get(s.server)) }) })
}

func TestLimitsChangeUnderWay(t *testing.T) {
	s := sharingScenario(t, conn.Sharing{})
	s.config.Loops = 1
	f := s.fetch(0, 1, "big")
	f.rate = 2 * MiB
	for i, limits := range []control.Limits{{Rate: MiB}, {ClientRate: MiB / 2}, {}} {
		s.controlAt(time.Duration(1+3*i)*time.Second, func(server control.Server) { server.SetLimits(limits) })
	}
	s.play(10 * time.Second)
	near(t, "under --rate", rateOf(3*time.Second, 4*time.Second, f), MiB, 0.15)
	near(t, "under --client-rate", rateOf(5*time.Second, 7*time.Second, f), MiB/2, 0.15)
	near(t, "with neither", rateOf(8*time.Second, 10*time.Second, f), 2*MiB, 0.15)
}
