package suite

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A client may end its own stream and then read slowly. A wait that ended for that reason would be
// submitted again at once, and the loop would spin.
func TestAHalfClosedPeerDoesNotEndAWaitForRoom(t *testing.T) {
	allEnginesAtOnce(t, func(h *harness) {
		socket, client := h.connect(0)
		client.CloseWrite()
		h.expect(h.start(aio.Op{Kind: aio.Recv, Socket: socket}), 0, 0)

		op := h.stall(aio.Op{Kind: aio.Writable, Socket: socket})
		h.Cancel(op)
		h.expect(op, 0, unix.ECANCELED)

		waits := []aio.Op{{Kind: aio.Writable, Socket: socket}, {Kind: aio.Send, Socket: socket, Buf: []byte{1}}}
		if h.vectored {
			waits = append(waits, aio.Op{Kind: aio.Send, Socket: socket, Head: []byte{1}, Buf: []byte{2}})
		}
		for _, wait := range waits {
			op = h.stall(wait)
			before := h.polls()
			for range 20 {
				h.turn(time.Millisecond)
			}
			if polls := h.polls() - before; polls > 2 {
				h.t.Errorf("a waiting %v made %d more polls", op.Kind, polls)
			}
			h.until("there is room", func() bool {
				_, _ = client.Read(1 << 20)
				return !h.inFlight[op]
			})
			h.expect(op, op.N, 0)
		}

		op = h.stall(aio.Op{Kind: aio.Writable, Socket: socket})
		client.Reset()
		h.await(op)
	})
}

func (h *harness) polls() uint64 {
	counts := map[string]uint64{}
	h.Tally(counts)
	return counts["POLL_ADD"]
}
