package suite

import (
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/internal/testenv"
	"github.com/ringserve/ringserve/ring/proactor"
)

const (
	slots       = 600
	waitTimeout = 30 * time.Second
)

var config = aio.Config{Loops: 1, Slots: slots, Listeners: 1, Writes: true}

// A peer is the client's end of a connection. No method waits.
type peer interface {
	Write(p []byte)
	Read(most int) ([]byte, error)
	CloseWrite()
	Reset()
}

// A harness drives one engine from the test's own thread.
type harness struct {
	aio.Engine
	t        *testing.T
	features aio.Features // Those that the kernel offers.
	vectored bool         // A Send may have a Head.
	protocol int          // That of both ends of a connection.
	listener aio.Socket
	dial     func() (peer, netip.AddrPort)

	inFlight map[*aio.Op]bool
	open     map[aio.Socket]bool
}

func eachEngine(t *testing.T, test func(*harness)) { eachEngineWith(t, config, test) }

func eachEngineWith(t *testing.T, config aio.Config, test func(*harness)) {
	for name, subtest := range subtests(config, test) {
		t.Run(name, subtest)
	}
}

// allEnginesAtOnce is eachEngine for a test that spends its time waiting for TCP's timers.
// The test must share no memory between engines, and must not depend on the numbers of descriptors.
func allEnginesAtOnce(t *testing.T, test func(*harness)) {
	var running sync.WaitGroup
	for name, subtest := range subtests(config, test) {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}

func subtests(config aio.Config, test func(*harness)) map[string]func(*testing.T) {
	variants := map[string]engines.Request{
		"epoll":            {Name: engines.Epoll},
		"epoll-level":      {Name: engines.Epoll, LevelTriggered: true},
		"uring":            {Name: engines.Uring},
		"uring-small":      {Name: engines.Uring, RingEntries: 2},
		"uring-oldest":     {Name: engines.Uring, RingFeatures: "-provided-buffers,-fixed-buffers,-registered-ring,-defer-taskrun"},
		"uring-single":     {Name: engines.Uring, RingFeatures: "-multishot"},
		"uring-everything": {Name: engines.Uring, RingFeatures: "+multishot,+multishot-accept,+fixed-files,+sqpoll"},
		"epoll-6.9":        {Name: engines.Epoll, IOFeatures: "+vectored-send,+napi,+mptcp"},
		"uring-6.12":       {Name: engines.Uring, RingFeatures: "+bundled-send,+incremental-buffers,+min-wait", IOFeatures: "+napi"},
		"uring-7.2":        {Name: engines.Uring, RingFeatures: "+fixed-send,+incremental-buffers,-multishot", IOFeatures: "+vectored-send,+mptcp"},
	}
	byName := map[string]func(*testing.T){"sim": func(t *testing.T) { simHarness(t, config).run(test) }}
	for name, request := range variants {
		byName[name] = func(t *testing.T) { realHarness(t, config, request).run(test) }
	}
	return byName
}

func (h *harness) run(test func(*harness)) {
	h.inFlight, h.open = map[*aio.Op]bool{}, map[aio.Socket]bool{}
	test(h)
	for op := range h.inFlight {
		h.Cancel(op)
	}
	h.until("every operation has returned", func() bool { return len(h.inFlight) == 0 })
	for socket := range h.open {
		h.close(socket)
	}
	h.Close()
}

var detect = sync.OnceValues(proactor.Detect)

func realHarness(t *testing.T, config aio.Config, request engines.Request) *harness {
	runtime.LockOSThread()
	h := &harness{t: t}
	if request.Name == engines.Uring {
		testenv.Ring(t)
		detected, err := detect()
		h.features = aio.Features(detected)
		h.must(err)
		request.Splice, request.ZeroCopy = h.features.Has(aio.RingSplice), h.features.Has(aio.RingZeroCopy)
	}
	h.skipIfLacking(request)
	choice, err := engines.Choose(request)
	h.must(err)
	h.vectored = choice.IO.Has(aio.VectoredSend)
	if choice.IO.Has(aio.MPTCP) {
		h.protocol = unix.IPPROTO_MPTCP
	}
	h.Engine, err = choice.New(config)
	h.must(err)

	listener := h.socket(unix.SOCK_NONBLOCK)
	h.must(unix.SetsockoptInt(listener, unix.SOL_SOCKET, unix.SO_SNDBUF, 64<<10))
	h.must(unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	h.must(unix.Listen(listener, slots))
	address, err := unix.Getsockname(listener)
	h.must(err)
	h.listener.FD = int32(listener)
	h.dial = func() (peer, netip.AddrPort) {
		fd := h.socket(0)
		h.must(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 64<<10))
		for err := unix.Connect(fd, address); err != nil && err != unix.EISCONN; err = unix.Connect(fd, address) {
			if err != unix.EINTR {
				h.must(err)
			}
		}
		local, err := unix.Getsockname(fd)
		h.must(err)
		own := local.(*unix.SockaddrInet4)
		return &realPeer{h, fd}, netip.AddrPortFrom(netip.AddrFrom4(own.Addr), uint16(own.Port))
	}
	return h
}

// skipIfLacking skips the test if request turns on a feature that the kernel lacks.
func (h *harness) skipIfLacking(request engines.Request) {
	named := strings.Split(request.RingFeatures+","+request.IOFeatures, ",")
	for feature := range (aio.Switchable | aio.IO).Each {
		if !slices.Contains(named, "+"+feature.String()) || h.features.Has(feature) {
			continue
		}
		if aio.Switchable.Has(feature) || engines.TryIO(feature) != nil {
			h.t.Skipf("this kernel lacks %v", feature)
		}
	}
}

func (h *harness) socket(flags int) int {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|flags, h.protocol)
	h.must(err)
	h.t.Cleanup(func() { unix.Close(fd) })
	return fd
}

type realPeer struct {
	h  *harness
	fd int
}

func (p *realPeer) Write(data []byte) {
	for len(data) > 0 {
		n, err := unix.Write(p.fd, data)
		if err != unix.EINTR {
			p.h.must(err)
			data = data[n:]
		}
	}
}

func (p *realPeer) Read(most int) ([]byte, error) {
	buf := make([]byte, most)
	switch n, _, err := unix.Recvfrom(p.fd, buf, unix.MSG_DONTWAIT); {
	case err == unix.EAGAIN:
		return nil, nil
	case err == nil && n == 0:
		return nil, io.EOF
	default:
		return buf[:max(n, 0)], err
	}
}

func (p *realPeer) CloseWrite() { p.h.must(unix.Shutdown(p.fd, unix.SHUT_WR)) }

// Reset keeps the descriptor's number, which the clean-up closes.
func (p *realPeer) Reset() {
	p.h.must(unix.SetsockoptLinger(p.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
	p.h.must(unix.Dup3(p.h.socket(0), p.fd, unix.O_CLOEXEC))
}

func simHarness(t *testing.T, config aio.Config) *harness {
	world := sim.New(1)
	world.Faults = sim.Faults{Short: 0.3, LostCancel: 0.5, Jitter: 100 * time.Microsecond}
	world.Idle = func() { time.Sleep(time.Millisecond) }
	h := &harness{t: t, vectored: true}
	h.Engine, _ = world.NewEngine(config)
	h.dial = func() (peer, netip.AddrPort) {
		from := netip.MustParseAddrPort("192.0.2.7:4321")
		return world.Dial(from, 128<<10), from
	}
	t.Cleanup(func() {
		for _, violation := range world.Violations() {
			t.Error(violation)
		}
	})
	return h
}

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) start(op aio.Op) *aio.Op {
	h.inFlight[&op] = true
	h.Submit(&op)
	return &op
}

// turn waits once, and checks that only what is in flight returns.
func (h *harness) turn(timeout time.Duration) {
	h.t.Helper()
	for _, op := range h.Wait(timeout) {
		if !h.inFlight[op] {
			h.t.Fatalf("a %v returned twice", op.Kind)
		}
		delete(h.inFlight, op)
		if op.Kind == aio.Recv {
			op.Buf = slices.Clone(op.Buf)
		}
	}
}

func (h *harness) until(what string, holds func() bool) {
	h.t.Helper()
	for start := time.Now(); !holds(); h.turn(time.Millisecond) {
		if time.Since(start) > waitTimeout {
			h.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (h *harness) await(op *aio.Op) *aio.Op {
	h.t.Helper()
	h.until("a "+op.Kind.String()+" returns", func() bool { return !h.inFlight[op] })
	return op
}

func (h *harness) do(op aio.Op) *aio.Op {
	h.t.Helper()
	return h.await(h.start(op))
}

// pending checks that op goes on waiting.
func (h *harness) pending(op *aio.Op) *aio.Op {
	h.t.Helper()
	for range 3 {
		h.turn(time.Millisecond)
	}
	if !h.inFlight[op] {
		h.t.Fatalf("a %v did not wait, and gave %d, %v", op.Kind, op.N, op.Err)
	}
	return op
}

func (h *harness) expect(op *aio.Op, n int, errno unix.Errno) {
	h.t.Helper()
	h.await(op)
	if op.N != n || op.Err != errno {
		h.t.Fatalf("a %v gave %d, %v; want %d, %v", op.Kind, op.N, op.Err, n, errno)
	}
}

func (h *harness) startAccept() *aio.Op {
	return h.start(aio.Op{Kind: aio.Accept, Socket: h.listener, Peer: new(aio.Peer)})
}

func (h *harness) adopt(accept *aio.Op, slot int) aio.Socket {
	h.t.Helper()
	if h.await(accept).Err != 0 {
		h.t.Fatalf("accept: %v", accept.Err)
	}
	socket := aio.Socket{FD: int32(accept.N), Slot: int32(slot)}
	h.open[socket] = true
	return socket
}

func (h *harness) connect(slot int) (aio.Socket, peer) {
	h.t.Helper()
	client, _ := h.dial()
	return h.adopt(h.startAccept(), slot), client
}

func (h *harness) close(socket aio.Socket) {
	h.t.Helper()
	delete(h.open, socket)
	h.expect(h.start(aio.Op{Kind: aio.Close, Socket: socket}), 0, 0)
}

// receive collects n bytes from a socket.
func (h *harness) receive(socket aio.Socket, n int) (data []byte) {
	h.t.Helper()
	for len(data) < n {
		op := h.do(aio.Op{Kind: aio.Recv, Socket: socket})
		if op.N == 0 || op.N != len(op.Buf) {
			h.t.Fatalf("a recv gave %d, %v, and %d bytes", op.N, op.Err, len(op.Buf))
		}
		data = append(data, op.Buf...)
	}
	return data
}

// fill sends until the socket stays full.
func (h *harness) fill(socket aio.Socket) {
	for refusals, filler := 0, make([]byte, 64<<10); refusals < 5; h.turn(time.Millisecond) {
		refusals++
		if h.do(aio.Op{Kind: aio.Send, Flags: aio.NoWait, Socket: socket, Buf: filler}).Err != unix.EAGAIN {
			refusals = 0
		}
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// file returns a descriptor of a new file, named "file", and one of its folder.
func (h *harness) file(content []byte) (file, folder int) {
	dir := h.t.TempDir()
	h.must(os.WriteFile(filepath.Join(dir, "file"), content, 0o644))
	open := func(path string) int {
		f, err := os.Open(path)
		h.must(err)
		h.t.Cleanup(func() { f.Close() })
		return int(f.Fd())
	}
	return open(filepath.Join(dir, "file")), open(dir)
}
