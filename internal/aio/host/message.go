package host

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A Message is the argument of sendmsg for a Send that has a Head.
type Message struct {
	header unix.Msghdr
	parts  [2]unix.Iovec
}

// Fill describes op's Head and Buf. The result points into m.
func (m *Message) Fill(op *aio.Op) *unix.Msghdr {
	m.parts = [2]unix.Iovec{vectorOf(op.Head), vectorOf(op.Buf)}
	m.header = unix.Msghdr{Iov: &m.parts[0], Iovlen: uint64(len(m.parts))}
	return &m.header
}

func vectorOf(buf []byte) unix.Iovec {
	return unix.Iovec{Base: unsafe.SliceData(buf), Len: uint64(len(buf))}
}
