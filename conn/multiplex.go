package conn

import (
	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/connapi"
)

// multiplexedOutput is a Conn as a connapi.Output.
type multiplexedOutput Conn

func (p *protocolView) Multiplex(streams connapi.Streams) connapi.Output {
	p.streams, p.duplex = streams, true
	return (*multiplexedOutput)(p)
}

func (m *multiplexedOutput) Resume() { (*Conn)(m).notify() }

func (m *multiplexedOutput) Unsent() int {
	return len(m.out.bytes) - m.out.taken + m.out.unsentCiphertext()
}

func (m *multiplexedOutput) Room() int {
	return max(min(m.loop.Engine.Room(m.socket), sealBatch)-m.Unsent(), 0)
}

func (m *multiplexedOutput) Acknowledged() int64 { return m.out.acknowledged() }

func (m *multiplexedOutput) CountBody(n int) { m.out.prepaid += int64(n) }

func (m *multiplexedOutput) WriteThrough(p []byte, more int) {
	c, o := (*Conn)(m), &m.out
	switch {
	case !o.takesOutput():
	case !c.tls.sealsOutput():
		if size := len(p) + more; len(o.bytes)+size > cap(o.bytes) {
			o.moveBytes(size)
		}
		_, _ = c.Write(p)
	default:
		earlier := o.bytes[o.taken:]
		o.sealed = c.loop.Buffers.Grow(o.sealed, tlswire.SealedSize(len(earlier)+len(p)+more))
		o.written += int64(len(p))
		o.advanceBytes(len(earlier))
		o.countSent(len(p))
		if len(earlier) > 0 && !c.tls.encrypt(earlier) || !c.tls.encrypt(p) {
			c.Close() // To end the connection here would close the stream that is writing.
		}
	}
}
