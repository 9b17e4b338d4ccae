package conn

import (
	"errors"
	"io"
	"math"

	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A connection's output is the transfer.Sink of its bodies. This file turns their pieces into sends.

func (o *output) TakesFiles() bool { return !o.conn.tls.sealsOutput() }

// Room, under TLS, estimates the socket's free space in whole records, so that at most one record of
// ciphertext stays buffered for a client that stalls.
func (o *output) Room() int {
	if o.TakesFiles() {
		return max(o.sendWindow(), 1)
	}
	room := min(o.conn.loop.Engine.Room(o.conn.socket), sealBatch)
	return max(room/tlswire.RecordSize, 1) * tlswire.RecordSize
}

func (o *output) Ready(t *transfer.Transfer) {
	// A head that waits for a body is still sent if the file fails.
	if err := t.Err(); err != nil && (!o.headWaits || !errors.Is(err, transfer.ErrFile)) {
		o.bodyFailed(err)
	} else if o.inFlight && o.purpose == sendingSealed {
		t.Advance(0) // A TLS reply is being sent, and the peer may never read it.
	}
	o.conn.advance()
}

// InTransit returns how many bytes of the metered body are sent but not acknowledged. It is a little
// high under TLS and on a Unix socket, where the kernel counts more than the body's bytes.
func (o *output) InTransit() int64 {
	taken := o.meterEnd
	if o.hasBody() && o.body().Metered() {
		taken -= o.body().Remaining()
	}
	return max(taken-o.acknowledged(), 0)
}

// acknowledged returns the position in the output that the peer has reached.
func (o *output) acknowledged() int64 {
	return o.sent - int64(o.conn.loop.Engine.Unacknowledged(o.conn.socket)+o.unsentCiphertext())
}

func (o *output) Abort() {
	o.conn.reset()
	o.conn.advance()
}

// pullBody takes pieces from the first body until one needs a send or the body must wait.
// It reports whether the output has changed.
func (o *output) pullBody() (changed bool) {
	for b := o.body(); ; changed = true {
		piece, err := b.Next(math.MaxInt)
		switch {
		case err == io.EOF: //nolint:errorlint // It is never wrapped.
			o.finishBody()
		case err != nil:
			o.bodyFailed(err)
		case piece.Flush:
			o.flushSocket()
		case piece.Length == 0:
			return changed
		case piece.Way == transfer.Inline && b.at == len(o.bytes) && o.done == len(o.bodies)-1:
			o.addBytes(piece.Bytes)
			o.prepaid += int64(piece.Length)
			b.at = len(o.bytes)
			b.Advance(piece.Length)
			if b.Remaining() == 0 || !o.batchIsFull() {
				continue
			}
		default:
			o.sendPiece(&piece)
		}
		return true
	}
}

// sendPiece sends a piece without waiting for room in the socket. Waiting would let a stalled client
// pin the piece's buffer.
func (o *output) sendPiece(piece *transfer.Piece) {
	if layer := o.conn.tls; layer.sealsOutput() {
		t := o.body().Transfer
		layer.seal(piece.Bytes)
		t.Advance(piece.Length)
		o.blocked = piece.Length < sealBatch // The piece has probably used up the socket's room.
		return
	}
	if piece.Way == transfer.ZeroCopy && o.conn.tls.inKernel() {
		piece.Way = transfer.Copy // The card is given the ciphertext, so there is nothing to lend.
	}
	o.fitQueueTo(piece)
	switch piece.Way {
	case transfer.Sendfile, transfer.Splice:
		op := aio.Op{Kind: aio.SendFile, File: piece.File, Offset: piece.Offset, Length: piece.Length, Lane: piece.Lane, Flags: piece.Flags, Probes: piece.Probes}
		if piece.Way == transfer.Splice {
			op.Kind = aio.Splice
		}
		o.submit(sendingFile, op)
	case transfer.ZeroCopy:
		o.submit(sendingPiece, aio.Op{Kind: aio.SendZeroCopy, Buf: piece.Bytes, Flags: aio.NoWait})
	default:
		o.submit(sendingPiece, aio.Op{Kind: aio.Send, Buf: piece.Bytes, Flags: aio.NoWait})
	}
}

// bodyFailed ends the connection. After a file error, the peer still receives what the socket has
// accepted.
func (o *output) bodyFailed(err error) {
	if errors.Is(err, transfer.ErrFile) {
		o.conn.end()
	} else {
		o.conn.reset()
	}
}
