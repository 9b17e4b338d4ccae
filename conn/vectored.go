package conn

import (
	"math"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/transfer"
)

// With the VectoredSend feature, the bytes before a short body wait for its first piece, and both go
// out in one send. A long body would save one send among many, so its head does not wait.

// maxHead is the most bytes that wait for a body.
const maxHead = 4 << 10

// sendWithBody reports whether head, the unsent bytes before the first body, has been sent with a
// piece of that body or is waiting for one.
func (o *output) sendWithBody(head []byte) bool {
	o.headWaits = false
	if o.conn.tls != nil || o.blocked || len(head) > maxHead || !o.hasBody() || !o.body().IsShortSpan() || o.ticket.MayBeSlowed() {
		return false
	}
	piece, err := o.body().Next(math.MaxInt)
	switch {
	case err != nil: // Next gives the error again after the head is sent.
		return false
	case piece.Length == 0:
		o.headWaits = true
	case piece.Bytes == nil || piece.Way == transfer.ZeroCopy:
		o.body().Advance(0) // This piece needs an operation of its own.
		return false
	default:
		o.fitQueueTo(&piece)
		o.submit(sendingPiece, aio.Op{Kind: aio.Send, Head: head, Buf: piece.Bytes, Flags: aio.NoWait})
	}
	return true
}

// headDone accounts for the head of a finished send, and leaves in op.N the bytes of its piece.
func (o *output) headDone(op *aio.Op) {
	n := min(op.N, len(op.Head))
	o.advanceBytes(n)
	op.N -= n
}
