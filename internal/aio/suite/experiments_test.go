package suite

import (
	"bytes"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

func eachVectoredEngine(t *testing.T, test func(*harness)) {
	eachEngine(t, func(h *harness) {
		if h.vectored {
			test(h)
		}
	})
}

func TestAHeadGoesBeforeItsBuffer(t *testing.T) {
	eachVectoredEngine(t, func(h *harness) {
		data := noise(1 << 20)
		h.transfer(data, func(socket aio.Socket, sent int) aio.Op {
			split := (sent + len(data)) / 2
			return aio.Op{Kind: aio.Send, Socket: socket, Head: data[sent:split], Buf: data[split:]}
		})
	})
}

// There are more sends here than an engine has bundles, and they follow sends that were cut short or refused.
func TestWhatASendLeavesReachesNoOtherSocket(t *testing.T) {
	eachVectoredEngine(t, func(h *harness) {
		const count = 80
		full, client := h.connect(count)
		data, sent := noise(1<<20), 0
		for {
			op := h.do(aio.Op{Kind: aio.Send, Flags: aio.NoWait, Socket: full, Head: data[sent:][:100], Buf: data[sent+100:]})
			if op.Err == unix.EAGAIN {
				break
			}
			h.expect(op, max(op.N, 1), 0)
			sent += op.N
		}
		var sockets [count]aio.Socket
		var clients [count]peer
		var sends [count]*aio.Op
		for i := range count {
			sockets[i], clients[i] = h.connect(i)
		}
		for i := range count {
			sends[i] = h.start(aio.Op{Kind: aio.Send, Flags: aio.NoWait, Socket: sockets[i], Head: data[i:][:3], Buf: data[i+3:][:5]})
		}
		for i := range count {
			h.expectArrival(clients[i], data[i:][:max(h.await(sends[i]).N, 1)])
		}
		h.expectArrival(client, data[:sent])
	})
}

func (h *harness) expectArrival(client peer, want []byte) {
	h.t.Helper()
	var got []byte
	for len(got) < len(want) {
		var more []byte
		h.until("bytes arrive", func() bool { more, _ = client.Read(len(want) + 1); return len(more) > 0 })
		got = append(got, more...)
	}
	if !bytes.Equal(got, want) {
		h.t.Fatalf("%d bytes arrived, which are not the %d that were sent", len(got), len(want))
	}
}

func TestSendWorksFromThePool(t *testing.T) {
	pool, err := unix.Mmap(-1, 0, 2<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(pool) //nolint:errcheck // Nothing is left to check.
	data := pool[12345:][:300_000]
	copy(data, noise(len(data)))
	eachEngine(t, func(h *harness) {
		h.Register(pool)
		h.transfer(data, func(socket aio.Socket, sent int) aio.Op {
			return aio.Op{Kind: aio.Send, Socket: socket, Buf: data[sent:]}
		})
	})
}

// The input here is more than all receive buffers hold, and one socket leaves some unclaimed throughout.
func TestUnclaimedInputOutlastsTheReuseOfBuffers(t *testing.T) {
	eachEngine(t, func(h *harness) {
		idle, idleClient := h.connect(0)
		busy, busyClient := h.connect(1)
		idleClient.Write([]byte{0})
		h.receive(idle, 1)
		idleClient.Write([]byte("kept"))
		data := noise(30_011)
		for round := range 160 {
			busyClient.Write(data[round:])
			if !bytes.Equal(h.receive(busy, len(data)-round), data[round:]) {
				h.t.Fatalf("the wrong bytes arrived in round %d", round)
			}
		}
		if got := h.receive(idle, 4); string(got) != "kept" {
			h.t.Errorf("got %q", got)
		}
	})
}
