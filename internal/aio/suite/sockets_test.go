package suite

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

func TestAcceptWaitsAndNamesThePeer(t *testing.T) {
	eachEngine(t, func(h *harness) {
		accept := h.pending(h.startAccept())
		_, from := h.dial()
		h.adopt(accept, 0)
		if accept.Peer.AddrPort() != from {
			h.t.Errorf("the peer is %v, want %v", accept.Peer.AddrPort(), from)
		}
	})
}

func TestSeveralAcceptsTakeAClientEach(t *testing.T) {
	eachEngine(t, func(h *harness) {
		for range 40 {
			h.dial()
		}
		for slot := 0; slot < 40; slot += 2 {
			first, second := h.startAccept(), h.startAccept()
			if h.adopt(first, slot).FD == h.adopt(second, slot+1).FD {
				h.t.Fatal("two accepts gave one client")
			}
		}
		h.pending(h.startAccept())
	})
}

func TestRecvKeepsOrderAndEndsWithZero(t *testing.T) {
	eachEngine(t, func(h *harness) {
		socket, client := h.connect(0)
		recv := h.pending(h.start(aio.Op{Kind: aio.Recv, Socket: socket}))
		client.Write([]byte{1})
		h.expect(recv, 1, 0)

		// Bytes and the end arrive while nothing is waiting for them.
		data := noise(30_000)
		for part := range 10 {
			client.Write(data[part*3000:][:3000])
			h.turn(time.Millisecond)
		}
		client.CloseWrite()
		h.turn(time.Millisecond)
		if !bytes.Equal(h.receive(socket, len(data)), data) {
			h.t.Error("the wrong bytes arrived")
		}
		h.expect(h.start(aio.Op{Kind: aio.Recv, Socket: socket}), 0, 0)
	})
}

// There are more sockets here than an engine has receive buffers, and each leaves
// input unclaimed for a while.
func TestManySocketsShareTheBuffers(t *testing.T) {
	eachEngine(t, func(h *harness) {
		const count = 300
		var sockets [count]aio.Socket
		var clients [count]peer
		var first [count]*aio.Op
		for i := range count {
			sockets[i], clients[i] = h.connect(i)
			first[i] = h.start(aio.Op{Kind: aio.Recv, Socket: sockets[i]})
		}
		for _, client := range clients {
			client.Write([]byte{0})
		}
		for i, client := range clients {
			h.expect(first[i], 1, 0)
			client.Write([]byte("from " + strconv.Itoa(i)))
			h.turn(0)
		}
		for i := count - 1; i >= 0; i-- {
			want := "from " + strconv.Itoa(i)
			if got := h.receive(sockets[i], len(want)); string(got) != want {
				h.t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestSendDeliversEverythingInParts(t *testing.T) {
	for _, kind := range []aio.Kind{aio.Send, aio.SendZeroCopy} {
		t.Run(kind.String(), func(t *testing.T) {
			eachEngine(t, func(h *harness) {
				if kind == aio.SendZeroCopy && (!h.features.Has(aio.RingZeroCopy) || h.protocol == unix.IPPROTO_MPTCP) {
					h.t.Skip("this engine or protocol has no zero-copy send")
				}
				data := noise(1 << 20)
				h.transfer(data, func(socket aio.Socket, sent int) aio.Op {
					return aio.Op{Kind: kind, Socket: socket, Buf: data[sent:]}
				})
			})
		})
	}
}

// transfer repeats an operation until a client has all of data, and then the stream's end.
func (h *harness) transfer(data []byte, next func(socket aio.Socket, sent int) aio.Op) {
	h.t.Helper()
	socket, client := h.connect(0)
	var got []byte
	var end error
	finish := func(op *aio.Op) *aio.Op {
		h.until("a "+op.Kind.String()+" returns", func() bool {
			more, _ := client.Read(100_000)
			got = append(got, more...)
			return !h.inFlight[op]
		})
		return op
	}
	for sent := 0; sent < len(data); {
		switch op := finish(h.start(next(socket, sent))); {
		case op.Err == unix.EAGAIN && op.Kind != aio.Send:
			h.expect(finish(h.start(aio.Op{Kind: aio.Writable, Socket: socket})), 0, 0)
		case op.Err == unix.ENOMEM && op.Kind == aio.SendZeroCopy && os.Geteuid() != 0:
			// Other tests hold the user's locked memory. The loop then copies, and so does this.
			sent += finish(h.start(aio.Op{Kind: aio.Send, Socket: socket, Buf: op.Buf[:min(len(op.Buf), 64<<10)]})).N
		case op.N == 0:
			h.t.Fatalf("a %v gave 0, %v", op.Kind, op.Err)
		default:
			sent += op.N
		}
	}
	h.CloseWrite(socket)
	h.until("the stream ends", func() bool {
		var more []byte
		more, end = client.Read(1 << 20)
		got = append(got, more...)
		return end != nil
	})
	if !errors.Is(end, io.EOF) || !bytes.Equal(got, data) {
		h.t.Errorf("got %d bytes and then %v; want the %d that were sent", len(got), end, len(data))
	}
	h.until("all is acknowledged", func() bool { return h.Unacknowledged(socket) == 0 })
}

func TestAFullSocketWaitsUntilThereIsRoom(t *testing.T) {
	for _, kind := range []aio.Kind{aio.Send, aio.Writable} {
		t.Run(kind.String(), func(t *testing.T) {
			allEnginesAtOnce(t, func(h *harness) {
				socket, client := h.connect(0)
				h.expect(h.start(aio.Op{Kind: aio.Writable, Socket: socket}), 0, 0)
				h.expect(h.start(aio.Op{Kind: aio.Writable, Socket: socket}), 0, 0) // No new edge occurs for this one.
				op := h.stall(aio.Op{Kind: kind, Socket: socket, Buf: []byte{1}})
				if h.Unacknowledged(socket) == 0 || h.Unsent(socket) == 0 {
					h.t.Error("a full socket has no backlog")
				}
				h.until("there is room", func() bool {
					_, _ = client.Read(1 << 20)
					return !h.inFlight[op]
				})
				if op.Err != 0 {
					h.t.Error(op.Err)
				}
			})
		})
	}
}

// stall returns an operation that waits for room. A late acknowledgement can free
// some, so it may take several tries.
func (h *harness) stall(outgoing aio.Op) *aio.Op {
	h.t.Helper()
	for range 50 {
		h.fill(outgoing.Socket)
		op := h.start(outgoing)
		for end := h.Now().Add(60 * time.Millisecond); h.inFlight[op] && h.Now().Before(end); {
			h.turn(10 * time.Millisecond)
		}
		if h.inFlight[op] {
			return op
		}
	}
	h.t.Fatalf("a %v never waits", outgoing.Kind)
	return nil
}

func TestCancelEndsWhatWaitsForAPeer(t *testing.T) {
	allEnginesAtOnce(t, func(h *harness) {
		socket, client := h.connect(0)
		for _, start := range []func() *aio.Op{
			func() *aio.Op { return h.pending(h.startAccept()) },
			func() *aio.Op { return h.pending(h.start(aio.Op{Kind: aio.Recv, Socket: socket})) },
			func() *aio.Op { return h.stall(aio.Op{Kind: aio.Send, Socket: socket, Buf: []byte{1}}) },
			func() *aio.Op { return h.stall(aio.Op{Kind: aio.Writable, Socket: socket}) },
		} {
			op := start()
			h.Cancel(op)
			h.expect(op, 0, unix.ECANCELED)
			h.Cancel(op) // The operation has ended, so this must do nothing.
			h.turn(0)
		}
		client.Write([]byte("still"))
		if got := h.receive(socket, 5); string(got) != "still" {
			h.t.Errorf("after a cancel, got %q", got)
		}
		h.connect(1)
	})
}

func TestACancelThatLosesItsRaceLosesNoBytes(t *testing.T) {
	eachEngine(t, func(h *harness) {
		socket, client := h.connect(0)
		for i := range byte(50) {
			op := h.start(aio.Op{Kind: aio.Recv, Socket: socket})
			client.Write([]byte{i})
			if i%2 == 0 {
				h.turn(0)
			}
			h.Cancel(op)
			got := h.await(op).Buf
			if op.Err == unix.ECANCELED {
				got = h.receive(socket, 1)
			}
			if !bytes.Equal(got, []byte{i}) {
				h.t.Fatalf("got %v, want %d", got, i)
			}
		}
	})
}

func TestAResetFailsBothDirections(t *testing.T) {
	allEnginesAtOnce(t, func(h *harness) {
		socket, client := h.connect(0)
		recv := h.start(aio.Op{Kind: aio.Recv, Socket: socket})
		writable := h.stall(aio.Op{Kind: aio.Writable, Socket: socket})
		client.Reset()
		h.expect(recv, 0, unix.ECONNRESET)
		h.await(writable)
		if op := h.do(aio.Op{Kind: aio.Send, Socket: socket, Buf: []byte{1}}); op.Err == 0 {
			h.t.Error("a send on a reset socket succeeded")
		}
	})
}

func TestCloseReachesThePeerAndFreesTheSlot(t *testing.T) {
	eachEngine(t, func(h *harness) {
		for round := range 20 {
			socket, client := h.connect(0)
			client.Write([]byte{byte(round)})
			if got := h.receive(socket, 1); !bytes.Equal(got, []byte{byte(round)}) {
				h.t.Fatalf("the slot's client %d got %v", round, got)
			}
			var want error
			switch round % 3 {
			case 0:
				want = io.EOF
			case 1:
				want = unix.ECONNRESET
				h.ResetOnClose(socket)
			case 2: // Input that nobody claims must not reach the slot's next client.
				client.Write([]byte("unclaimed"))
				h.turn(time.Millisecond)
			}
			h.close(socket)
			var end error
			h.until("the peer sees the close", func() bool { _, end = client.Read(1); return end != nil })
			if want != nil && !errors.Is(end, want) {
				h.t.Fatalf("the peer saw %v, want %v", end, want)
			}
		}
	})
}

func TestWaitEndsAtItsTimeoutOrAWake(t *testing.T) {
	eachEngine(t, func(h *harness) {
		turns := 0
		for end := h.Now().Add(30 * time.Millisecond); h.Now().Before(end); turns++ {
			h.turn(end.Sub(h.Now()))
		}
		if turns > 10 {
			h.t.Errorf("an idle wait returned %d times", turns)
		}
		for range 3 {
			h.Wake()
			h.turn(aio.Forever)
			go h.Wake()
			h.turn(aio.Forever)
		}
		h.t.Cleanup(h.Wake) // This calls Wake after Close.
	})
}
