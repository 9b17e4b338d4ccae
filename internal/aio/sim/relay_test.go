package sim_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/relay"
)

// A relayEnd is the client or the target of one relayed connection. It sends its bytes and
// half-closes, and reads at its own pace.
type relayEnd struct {
	socket *sim.Client
	got    []byte
	err    error // It is io.EOF if the stream ended cleanly.
}

func (r *run) newRelayEnd(socket *sim.Client, text []byte, pause time.Duration, step int) *relayEnd {
	e, scheduled := &relayEnd{socket: socket}, false
	var read func()
	read = func() {
		data, err := socket.Read(step)
		e.got, e.err, scheduled = append(e.got, data...), err, len(data) > 0
		if scheduled {
			r.After(pause, read)
		}
	}
	socket.Changed = func() {
		if !scheduled && e.err == nil {
			scheduled = true
			r.After(0, read)
		}
	}
	r.After(r.upTo(time.Second), func() {
		socket.Write(text)
		r.After(r.upTo(time.Second), socket.CloseWrite)
	})
	return e
}

func (r *run) serveRelay(config conn.Config) {
	config.Dials = 1
	r.serve(config, func(config conn.Config, listener *conn.Listener) (server, error) {
		return conn.Start(config, func() conn.Handler {
			return &relay.Handler{To: &net.UnixAddr{Name: "target"}, Log: slog.New(slog.DiscardHandler)}
		}, listener)
	})
}

func (r *run) randomBytes(n int) []byte {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte(r.Rand.Uint32())
	}
	return text
}

// Whatever fails, an end gets a prefix of what was sent to it, and a clean end only after all of it.
func TestARelayNeverPassesOffACutStreamAsWhole(t *testing.T) {
	eachSeed(t, 2, func(r *run) {
		r.Faults = sim.Faults{Short: r.Rand.Float64() / 2, Jitter: r.upTo(time.Millisecond), LostCancel: 0.5, Reset: pick(r, 0, 0.01), NoFiles: pick(r, 0, 0, 0.1)}
		request, response := r.randomBytes(pick(r, 0, 10, 300*KiB)), r.randomBytes(pick(r, 0, 10, 300*KiB))
		var clients, targets []*relayEnd
		r.Dialed = func(socket *sim.Client) {
			targets = append(targets, r.newRelayEnd(socket, response, r.upTo(time.Millisecond), 64*KiB))
		}
		for i := range 5 {
			r.After(r.upTo(time.Second), func() {
				clients = append(clients, r.newRelayEnd(r.Dial(address(i), pick(r, KiB, MiB)), request, r.upTo(time.Millisecond), 64*KiB))
			})
		}
		r.serveRelay(conn.Config{Loops: pick(r, 1, 2), MaxConns: pick(r, 2, 100)})

		check := func(ends []*relayEnd, want []byte) {
			for _, e := range ends {
				clean, faultless := errors.Is(e.err, io.EOF), r.Faults.Reset+r.Faults.NoFiles == 0
				if !bytes.HasPrefix(want, e.got) || clean && len(e.got) < len(want) || !clean && faultless || e.err == nil {
					t.Errorf("an end got %d of %d bytes, and then %v", len(e.got), len(want), e.err)
				}
			}
		}
		check(clients, response)
		check(targets, request)
	})
}

func TestASlowClientKeepsTheOtherEndOfARelayFromTimingOut(t *testing.T) {
	r := newRun(t, 1)
	response := r.randomBytes(300 * KiB)
	r.Dialed = func(socket *sim.Client) { r.newRelayEnd(socket, response, 0, MiB) }
	var client *relayEnd
	r.After(0, func() { client = r.newRelayEnd(r.Dial(address(0), KiB), nil, time.Second, KiB) })
	r.serveRelay(conn.Config{Loops: 1, MaxConns: 2, IdleTimeout: 5 * time.Second})
	if !bytes.Equal(client.got, response) || !errors.Is(client.err, io.EOF) {
		t.Errorf("the client got %d of %d bytes, and then %v", len(client.got), len(response), client.err)
	}
}

func TestAnIdleRelayedConnectionIsReset(t *testing.T) {
	r := newRun(t, 1)
	var client, target *sim.Client
	r.Dialed = func(socket *sim.Client) { target = socket }
	r.After(0, func() { client = r.Dial(address(0), KiB) })
	r.serveRelay(conn.Config{Loops: 1, MaxConns: 2, IdleTimeout: 5 * time.Second})
	for _, socket := range []*sim.Client{client, target} {
		if socket.ClosedAt < 5*time.Second || socket.ClosedAt > 6*time.Second {
			t.Errorf("a socket was closed at %v, want just after 5s", socket.ClosedAt)
		}
		if _, err := socket.Read(1); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("a stream ended with %v, want a reset", err)
		}
	}
}
