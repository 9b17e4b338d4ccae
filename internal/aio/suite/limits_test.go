package suite

import (
	"bytes"
	"testing"

	"github.com/ringserve/ringserve/internal/aio"
)

func TestLimitRecvCoversARecvInFlightAndLosesNothing(t *testing.T) {
	eachEngine(t, func(h *harness) {
		socket, client := h.connect(0)
		recv := h.pending(h.start(aio.Op{Kind: aio.Recv, Socket: socket}))
		h.LimitRecv(1000)
		data := noise(30_000)
		client.Write(data)
		got := bytes.Clone(h.await(recv).Buf)
		for largest := recv.N; len(got) < 5000; got = append(got, recv.Buf...) {
			recv = h.do(aio.Op{Kind: aio.Recv, Socket: socket})
			largest = max(largest, recv.N)
			if largest > 1000 || recv.N == 0 {
				h.t.Fatalf("receives gave %d bytes at most, and %d last", largest, recv.N)
			}
		}
		h.LimitRecv(0)
		got = append(got, h.receive(socket, len(data)-len(got))...)
		if !bytes.Equal(got, data) {
			h.t.Error("the wrong bytes arrived")
		}
	})
}

func TestBrokenTellsAResetFromAnEnd(t *testing.T) {
	eachEngine(t, func(h *harness) {
		socket, client := h.connect(0)
		client.CloseWrite()
		h.expect(h.start(aio.Op{Kind: aio.Recv, Socket: socket}), 0, 0)
		if h.Broken(socket) {
			h.t.Error("a socket whose input has ended is broken")
		}
		client.Reset()
		h.until("the socket is broken", func() bool { return h.Broken(socket) })
	})
}
