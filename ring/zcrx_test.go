package ring

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

func TestRecvZC(t *testing.T) {
	r := newTestRing(t, Options{Flags: deferred | SetupCQE32})
	r.needsOp(OpRecvZC)
	var q *Ifq
	err := testenv.WithLockedMemory(t, func() (err error) {
		q, err = r.RegisterIfq(IfqOptions{Pages: 2})
		return err
	})
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EOPNOTSUPP) {
		t.Skipf("zero-copy receiving needs CAP_NET_ADMIN and a kernel that is built with it: %v", err)
	}
	needs(t, "zero-copy receiving without a card", err)

	server, client := tcpPair(t)
	r.SQE().RecvZC(server, q, 0)
	// There are more messages than pages, so recycling must work.
	for _, text := range []string{"one", "two", "three", "four", "five"} {
		write(t, client, text)
		c := r.next32()
		must(t, c.Err())
		equal(t, "data", string(q.Data(c)), text)
		equal(t, "recycled", q.Recycle(c), true)
		must(t, q.Flush())
	}
	must(t, unix.Shutdown(client, unix.SHUT_WR))
	c := r.next32()
	equal(t, "ended with the stream", c.Res == 0 && !c.More(), true)
}
