package engines

import (
	"fmt"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/host"
)

// ioFeatures says how each feature of both engines is tried, and what it needs.
var ioFeatures = map[aio.Features]struct {
	works func() bool
	needs string
}{
	aio.DontCache:    {host.HasDontCache, "Linux 6.14"},
	aio.VectoredSend: {func() bool { return true }, ""}, // Every kernel that runs an engine has sendmsg.
	aio.NAPI:         {host.HasBusyPoll, "Linux 6.9, built with CONFIG_NET_RX_BUSY_POLL"},
	aio.MPTCP:        {host.HasMPTCP, "Linux 6.9, with the sysctl net.mptcp.enabled=1"},
}

// TryIO returns an error that says what a feature of aio.IO needs, or nil if this process has it.
func TryIO(feature aio.Features) error {
	if f := ioFeatures[feature]; !f.works() {
		return fmt.Errorf("needs %s, and a seccomp filter that allows it", f.needs)
	}
	return nil
}

// chooseIO returns the wanted features of aio.IO that work. It tries no others, and fails if one
// that the user turned on does not work.
func chooseIO(s switches) (chosen aio.Features, err error) {
	for feature := range (s.wanted() & aio.IO).Each {
		if err := TryIO(feature); err == nil {
			chosen |= feature
		} else if s.on.Has(feature) {
			return 0, fmt.Errorf("cannot use %v: it %w", feature, err)
		}
	}
	return chosen, nil
}

// WantsMPTCP reports whether a server with this list of I/O features will expect MPTCP listeners.
// Choose reports what is wrong with the list.
func WantsMPTCP(list string) bool {
	s, err := parseSwitches(Request{IOFeatures: list})
	return err == nil && s.wanted().Has(aio.MPTCP) && TryIO(aio.MPTCP) == nil
}
