package suite

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

var writeLane = aio.NewLane(2)

func (h *harness) create(path string) int {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	h.must(err)
	h.t.Cleanup(func() { f.Close() })
	return int(f.Fd())
}

func TestWriteWorksInsideAndOutsideThePool(t *testing.T) {
	pool, err := unix.Mmap(-1, 0, 2<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(pool) //nolint:errcheck // Nothing is left to check.
	eachEngine(t, func(h *harness) {
		const skip = 4099
		data := noise(70_000)
		pinned := h.Register(pool)
		for _, buf := range [][]byte{pool[12345:][:len(data)], make([]byte, len(data))} {
			path := filepath.Join(h.t.TempDir(), "file")
			file := h.create(path)
			copy(buf, data)
			for n := 0; n < len(buf); {
				op := h.do(aio.Op{Kind: aio.Write, File: file, Offset: int64(skip + n), Buf: buf[n:], Lane: writeLane})
				if op.N == 0 {
					h.t.Fatal(op.Err)
				}
				n += op.N
			}
			if got, _ := os.ReadFile(path); !bytes.Equal(got, append(make([]byte, skip), data...)) {
				h.t.Errorf("the file has %d bytes, which are not those written", len(got))
			}
		}
		counts := map[string]uint64{}
		h.Tally(counts)
		// A page is registered at its first use. Unless this is root, other tests may have the user's locked memory then.
		if pinned > 0 && os.Geteuid() == 0 && (counts["WRITE_FIXED"] == 0 || counts["WRITE"] == 0) {
			h.t.Errorf("the ring did %v", counts)
		}
		h.expect(h.start(aio.Op{Kind: aio.Write, File: h.create("/dev/full"), Buf: data, Lane: writeLane}), 0, unix.ENOSPC)
	})
}

func TestAnEngineWritesOnlyIfItWasMadeTo(t *testing.T) {
	readOnly := config
	readOnly.Writes = false
	eachEngineWith(t, readOnly, func(h *harness) {
		file := h.create(filepath.Join(h.t.TempDir(), "file"))
		h.expect(h.start(aio.Op{Kind: aio.Write, File: file, Buf: []byte("x"), Lane: writeLane}), 0, unix.EACCES)
	})
}

func TestRecvNowKeepsTheStreamInOrder(t *testing.T) {
	eachEngine(t, func(h *harness) {
		const round = 40_000
		socket, peer := h.connect(0)
		data, buf := noise(20*round), make([]byte, 15_000)
		var got []byte
		direct := 0
		for sent := 0; sent < len(data); sent += round {
			peer.Write(data[sent:][:round])
			for len(got) < sent+round {
				got = append(got, h.receive(socket, 1)...)
				n := h.RecvNow(socket, buf)
				got, direct = append(got, buf[:n]...), direct+n
			}
			h.turn(0)
		}
		if !bytes.Equal(got, data) || direct == 0 {
			h.t.Errorf("of %d bytes, %d came by RecvNow; they are those sent: %v", len(got), direct, bytes.Equal(got, data))
		}
		peer.CloseWrite()
		h.RecvNow(socket, buf)
		h.expect(h.start(aio.Op{Kind: aio.Recv, Socket: socket}), 0, 0)
	})
}

// An engine's own request may outlive a cancelled Recv, and may end just as RecvNow tries to stop it.
func TestRecvNowAfterACancelledRecvLosesNothing(t *testing.T) {
	eachEngine(t, func(h *harness) {
		socket, peer := h.connect(0)
		recv := h.pending(h.start(aio.Op{Kind: aio.Recv, Socket: socket}))
		h.Cancel(recv)
		h.expect(recv, 0, unix.ECANCELED)
		peer.Write([]byte("late"))
		got := make([]byte, 4)
		got = got[:h.RecvNow(socket, got)]
		got = append(got, h.receive(socket, 4-len(got))...)
		if string(got) != "late" {
			h.t.Errorf("got %q", got)
		}
	})
}
