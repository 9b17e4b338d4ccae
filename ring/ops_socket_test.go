package ring

import (
	"errors"
	"net/netip"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

// accepted checks that c is a connection with the flags that the tests ask for.
func accepted(t *testing.T, c CQE) {
	t.Helper()
	must(t, c.Err())
	closeLater(t, int(c.Res))
	flags, err := unix.FcntlInt(uintptr(c.Res), unix.F_GETFD, 0)
	must(t, err)
	equal(t, "descriptor flags", flags, unix.FD_CLOEXEC)
}

func TestAccept(t *testing.T) {
	r := newTestRing(t, Options{})
	listener := listen(t)
	var addr unix.RawSockaddrAny
	addrLen := uint32(unix.SizeofSockaddrAny)
	r.SQE().Accept(listener, &addr, &addrLen, unix.SOCK_CLOEXEC)
	must(t, r.Submit())
	dial(t, listener)
	accepted(t, r.next())
	equal(t, "address length", addrLen, unix.SizeofSockaddrInet4)
	equal(t, "address", (*unix.RawSockaddrInet4)(unsafe.Pointer(&addr)).Addr, [4]byte{127, 0, 0, 1})

	dial(t, listener)
	r.SQE().Accept(listener, nil, nil, unix.SOCK_CLOEXEC)
	accepted(t, r.next())
}

// On an accept, the bit that means "poll first" to a receive means "multishot".
func TestAcceptPollFirst(t *testing.T) {
	r := newTestRing(t, Options{})
	listener := listen(t)
	dial(t, listener)
	r.SQE().Accept(listener, nil, nil, unix.SOCK_CLOEXEC).PollFirst()
	c := r.next()
	needs(t, "poll-first accept", c.Err())
	accepted(t, c)
	equal(t, "more", c.More(), false)
}

func TestAcceptMultishot(t *testing.T) {
	r := newTestRing(t, Options{})
	listener := listen(t)
	r.SQE().AcceptMultishot(listener, unix.SOCK_CLOEXEC).UserData(1)
	for range 3 {
		dial(t, listener)
		c := r.next()
		needs(t, "multishot accept", c.Err())
		accepted(t, c)
		equal(t, "more", c.More(), true)
	}
	r.SQE().Cancel(1).UserData(2)
	r.expect(results{1: failed(unix.ECANCELED), 2: 0})
}

func TestMessageFlags(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := tcpPair(t)
	buf := r.buffer(8)
	r.SQE().Recv(server, buf, unix.MSG_DONTWAIT)
	wantErr(t, r.next().Err(), unix.EAGAIN)

	write(t, client, "ping")
	for _, flags := range []int{unix.MSG_PEEK, 0} {
		clear(buf)
		r.SQE().Recv(server, buf, flags)
		equal(t, "data", string(buf[:r.next().Res]), "ping")
	}
}

func TestPollFirstAndSockNonEmpty(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := tcpPair(t)
	r.SQE().Send(client, r.text("pingpong"), 0).PollFirst()
	needs(t, "poll-first sends", r.next().Err())
	buf := r.buffer(4)
	for _, want := range []string{"ping", "pong"} {
		r.SQE().Recv(server, buf, 0).PollFirst()
		c := r.next()
		equal(t, "data", string(buf[:c.Res]), want)
		equal(t, "more to read", c.SockNonEmpty(), want == "ping")
	}
}

func TestShutdown(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := tcpPair(t)
	r.SQE().Shutdown(server, unix.SHUT_WR).UserData(1)
	r.SQE().Recv(client, r.buffer(1), 0).UserData(2)
	r.expect(results{1: 0, 2: 0})
	r.SQE().Send(server, r.text("x"), 0)
	wantErr(t, r.next().Err(), unix.EPIPE)
}

func TestSendZC(t *testing.T) {
	for name, prepare := range map[string]func(r testRing, fd int, buf []byte) *SQE{
		"plain":   func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendZC(fd, buf, 0) },
		"fixed":   func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendZCFixed(fd, buf, 0, 1) },
		"message": func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendmsgZC(fd, r.msghdr(buf[:1], buf[1:]), 0) },
		"fixed message": func(r testRing, fd int, buf []byte) *SQE {
			r.needsOp(OpReadvFixed) // It came in the same release.
			return r.SQE().SendmsgZCFixed(fd, r.msghdr(buf[:1], buf[1:]), 0, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{})
			r.needsOp(OpSendZC)
			server, client := tcpPair(t)
			buf := r.text("a zero copy")
			r.registerBuffers(r.buffer(8), buf)

			var sent CQE
			must(t, testenv.WithLockedMemory(t, func() error {
				sent = r.run(prepare(r, server, buf[2:6]).UserData(1))
				if sent.Err() != nil && sent.More() {
					r.next()
				}
				return sent.Err()
			}))
			equal(t, "result", sent.Res, 4)
			equal(t, "first is the result", sent.More() && !sent.Notification(), true)
			equal(t, "data", read(t, client), "zero")
			done := r.next()
			equal(t, "user data", done.UserData, 1)
			equal(t, "second is the notification", done.Notification() && !done.More(), true)
		})
	}
}

func TestSendZCFixedRefusesOtherMemory(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsOp(OpSendZC)
	server, _ := tcpPair(t)
	r.registerBuffers(r.buffer(8))
	r.SQE().SendZCFixed(server, r.buffer(8), 0, 0)
	wantErr(t, r.next().Err(), unix.EFAULT)
}

func TestSendVariants(t *testing.T) {
	for name, prepare := range map[string]func(r testRing, fd int, buf []byte) *SQE{
		"Sendmsg":   func(r testRing, fd int, buf []byte) *SQE { return r.SQE().Sendmsg(fd, r.msghdr(buf[:1], buf[1:]), 0) },
		"SendFixed": func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendFixed(fd, buf, 0, 1).PollFirst() },
		"SendVectorized": func(r testRing, fd int, buf []byte) *SQE {
			return r.SQE().SendVectorized(fd, r.iovecs(buf[:1], buf[1:]), 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{})
			server, client := tcpPair(t)
			buf := r.text("some text")
			r.registerBuffers(r.buffer(8), buf)
			equal(t, "sent", r.variant(name, prepare(r, server, buf[5:])), 4)
			equal(t, "data", read(t, client), "text")
		})
	}
}

func localAddress(t *testing.T, fd int) (*unix.RawSockaddrAny, uint32) {
	t.Helper()
	name, err := unix.Getsockname(fd)
	must(t, err)
	return loopback(t, name.(*unix.SockaddrInet4).Port)
}

func loopback(t *testing.T, port int) (*unix.RawSockaddrAny, uint32) {
	addr, size := Sockaddr(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(port)))
	return keep(t, &addr), size
}

func TestSockaddr(t *testing.T) {
	raw, size := Sockaddr(netip.MustParseAddrPort("[fe80::1%7]:258"))
	equal(t, "length", size, unix.SizeofSockaddrInet6)
	equal(t, "address", *(*unix.RawSockaddrInet6)(unsafe.Pointer(&raw)),
		unix.RawSockaddrInet6{Family: unix.AF_INET6, Port: 0x0201, Addr: [16]byte{0xfe, 0x80, 15: 1}, Scope_id: 7})
	for _, bad := range []netip.AddrPort{{}, netip.MustParseAddrPort("[fe80::1%lo]:1")} {
		_, size = Sockaddr(bad)
		equal(t, "length", size, 0)
	}
}

func TestConnectSocketBindAndListen(t *testing.T) {
	r := newTestRing(t, Options{})
	connect := func(listener int) {
		addr, size := localAddress(t, listener)
		r.result(r.SQE().Connect(tcpSocket(t), addr, size))
		accepted(t, r.run(r.SQE().Accept(listener, nil, nil, unix.SOCK_CLOEXEC)))
	}
	connect(listen(t))

	listener := r.result(r.SQE().Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP))
	closeLater(t, listener)
	addr, size := loopback(t, 0)
	r.result(r.SQE().Bind(listener, addr, size))
	r.result(r.SQE().Listen(listener, 1))
	connect(listener)
	wantErr(t, r.run(r.SQE().Accept(listener, nil, nil, 0).DontWait()).Err(), unix.EAGAIN)
}

func TestRecvmsg(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := socketPair(t)
	write(t, client, "abcd")
	buf := r.buffer(4)
	equal(t, "received", r.result(r.SQE().Recvmsg(server, r.msghdr(buf[2:], buf[:2]), 0)), 4)
	equal(t, "data", string(buf), "cdab")
}

func TestDatagrams(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsOp(OpSendmsgZC) // It came last of what this test uses.
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	closeLater(t, fd)
	must(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	must(t, unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_RECVTTL, 1))
	self, size := localAddress(t, fd)
	for _, text := range []string{"one", "too long"} {
		equal(t, "sent", r.result(r.SQE().Send(fd, r.text(text), 0).SendSetAddr(self, size)), len(text))
	}

	msg := keep(t, &unix.Msghdr{Namelen: 32, Controllen: 32})
	b := r.bufferRing(4, recvmsgHeaderSize+32+32+4)
	r.SQE().RecvmsgMultishot(fd, msg, group, 0)
	for _, want := range []string{"one", "too "} {
		c := r.next()
		must(t, c.Err())
		id, _ := c.BufferID()
		out, ok := ParseRecvmsg(b.Buffer(id)[:c.Res], msg)
		equal(t, "parsed", ok, true)
		equal(t, "payload", string(out.Payload), want)
		equal(t, "truncated", out.Flags&unix.MSG_TRUNC != 0, want == "too ")
		equal(t, "sender", string(out.Name), unsafe.String((*byte)(unsafe.Pointer(self)), size))
		control, err := unix.ParseSocketControlMessage(out.Control)
		must(t, err)
		equal(t, "control message", control[0].Header.Type, unix.IP_TTL)
	}
	_, ok := ParseRecvmsg(b.Buffer(0)[:40], msg)
	equal(t, "parsed a short buffer", ok, false)
}

func TestReportUsage(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := tcpPair(t)
	needs(t, "reports of copying", testenv.WithLockedMemory(t, func() error {
		sent := r.run(r.SQE().SendZC(server, r.text("text"), 0).ReportUsage())
		if sent.Err() != nil && sent.More() {
			r.next()
		}
		return sent.Err()
	}))
	read(t, client)
	done := r.next()
	must(t, done.Err())
	equal(t, "loopback copied", done.Copied(), true)
}

func TestSocketCommands(t *testing.T) {
	r := newTestRing(t, Options{})
	server, client := tcpPair(t)
	command := func(s *SQE) int {
		t.Helper()
		c := r.run(s)
		if errors.Is(c.Err(), unix.EOPNOTSUPP) {
			t.Skip("this kernel lacks this command of sockets")
		}
		must(t, c.Err())
		return int(c.Res)
	}
	write(t, client, "text")
	r.result(r.SQE().PollAdd(server, unix.POLLIN))
	equal(t, "bytes to read", command(r.SQE().UringCmd(server, SocketInq)), 4)

	command(r.SQE().CmdSock(server, SocketSetsockopt, unix.SOL_SOCKET, unix.SO_RCVLOWAT, r.text("\x07\x00\x00\x00")))
	value := r.buffer(8)
	n := command(r.SQE().CmdSock(server, SocketGetsockopt, unix.SOL_SOCKET, unix.SO_RCVLOWAT, value))
	equal(t, "option", string(value[:n]), "\x07\x00\x00\x00")

	for peer, owner := range map[bool]int{false: server, true: client} {
		var got unix.RawSockaddrAny
		size := uint32(unix.SizeofSockaddrAny)
		command(r.SQE().CmdGetsockname(server, &got, &size, peer))
		want, wantSize := localAddress(t, owner)
		equal(t, "address", got, *want)
		equal(t, "length", size, wantSize)
	}
}
