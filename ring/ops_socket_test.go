package ring

import (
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
		"plain": func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendZC(fd, buf, 0) },
		"fixed": func(r testRing, fd int, buf []byte) *SQE { return r.SQE().SendZCFixed(fd, buf, 0, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{})
			r.needsOp(OpSendZC)
			server, client := tcpPair(t)
			buf := r.text("a zero copy")
			r.registerBuffers(r.buffer(8), buf)

			var sent CQE
			must(t, testenv.WithLockedMemory(t, func() error {
				prepare(r, server, buf[2:6]).UserData(1)
				sent = r.next()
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
