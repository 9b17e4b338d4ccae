package conn

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// A purpose says what a connection's outgoing operation is for, and so what to do with its result.
type purpose uint8

const (
	sendingBytes  purpose = iota // A send from output.bytes.
	sendingSealed                // A send from output.sealedSending.
	sendingPiece                 // A send from a buffer of the first body.
	sendingFile                  // A sendfile or splice from the first body's file.
	awaitingRoom
	awaitingConnect
	sendingAlert // A wait for room, for the alert of kernel TLS.
	runningHandshake
	closingSocket
)

// startSend starts the next outgoing operation, if there is output and none is in flight.
func (o *output) startSend() {
	for c := o.conn; !o.inFlight && o.pending() && c.phase < joining; {
		end, flags := len(o.bytes), aio.Flags(0)
		if o.hasBody() {
			end = o.body().at
		}
		// Kernel TLS would hold the bytes back for as long as the body waits.
		if o.hasBody() && o.body().Remaining() > 0 && !c.tls.inKernel() {
			flags = aio.More
		}
		switch {
		case o.sealedSending != nil || o.sealed != nil:
			o.sendSealed(0)
		case o.alerting:
			o.submit(sendingAlert, aio.Op{Kind: aio.Writable})
		case o.taken < end:
			if head := o.bytes[o.taken:end]; !c.loop.vectored || !o.sendWithBody(head) {
				o.sendBytes(head, flags)
			}
			return
		case o.blocked:
			o.pushKernelRecords()
			o.submit(awaitingRoom, aio.Op{Kind: aio.Writable})
		case !o.pullBody():
			return
		case o.releaseIfSent():
			c.task.Waker().Wake() // No completion is coming that would call the handler.
		}
	}
}

func (o *output) sendBytes(bytes []byte, flags aio.Flags) {
	bytes = bytes[:o.allowance(int64(len(bytes)))]
	switch c := o.conn; {
	case len(bytes) == 0:
	case !c.tls.sealsOutput():
		o.submit(sendingBytes, aio.Op{Kind: aio.Send, Buf: bytes, Flags: flags})
	default:
		bytes = bytes[:min(len(bytes), batchSize)]
		c.tls.seal(bytes)
		if c.phase < joining {
			o.advanceBytes(len(bytes))
			o.sendSealed(flags)
		}
	}
}

func (o *output) advanceBytes(n int) {
	o.taken += n
	o.countSent(n)
}

// countSent applies the rate and the counters to those of n bytes that came from no transfer.
func (o *output) countSent(n int) {
	paid := min(int64(n), o.prepaid)
	o.prepaid -= paid
	o.ticket.Spend(n - int(paid))
	o.conn.loop.transfers.CountInline(n - int(paid))
}

func (o *output) sendSealed(flags aio.Flags) {
	if o.sealedSending == nil {
		o.sealedSending, o.sealed = o.sealed, nil
	}
	o.submit(sendingSealed, aio.Op{Kind: aio.Send, Buf: o.sealedSending[o.sealedTaken:], Flags: flags})
}

// advanceSealed records that n bytes of ciphertext were sent. It moves a small remainder out of a
// large buffer, since the client may stall.
func (o *output) advanceSealed(n int) {
	buffers := &o.conn.loop.Buffers
	o.sealedTaken += n
	if len(o.sealedSending)-o.sealedTaken < cap(o.sealedSending)/4 {
		rest := buffers.Append(nil, o.sealedSending[o.sealedTaken:])
		buffers.Put(o.sealedSending)
		o.sealedSending, o.sealedTaken = rest, 0
	}
}

func (o *output) unsentCiphertext() int { return len(o.sealed) + len(o.sealedSending) - o.sealedTaken }

func (o *output) submit(why purpose, op aio.Op) {
	if o.inFlight {
		panic("conn: a second outgoing operation")
	}
	if op.Kind == aio.Send && op.Flags&aio.More == 0 {
		o.uncork()
	}
	op.Owner, op.Socket = o, o.conn.socket
	o.op, o.purpose, o.inFlight = op, why, true
	o.conn.loop.Submit(&o.op)
}

// Complete handles the result of the outgoing operation.
func (o *output) Complete(op *aio.Op) {
	c := o.conn
	o.inFlight = false
	c.loop.Buffers.Put(o.replaced)
	o.replaced = nil
	switch o.purpose {
	case closingSocket:
		c.vacate()
		return
	case runningHandshake:
		c.tls.stepDone(op)
	default:
		o.sendDone(op)
	}
	op.Buf, op.Head, op.Lane, op.Func = nil, nil, nil, nil
	c.tls.handOverIfSent()
	if c.phase < joining && o.hasBody() && o.body().Remaining() == 0 {
		o.pullBody() // This ends the body now, so that the handler is called in this turn.
	}
	o.releaseIfSent()
	c.advance()
}

// releaseIfSent frees the buffers of an output that is all sent, and reports whether it is.
func (o *output) releaseIfSent() bool {
	if o.conn.phase >= joining || o.pending() {
		return false
	}
	o.release()
	o.conn.needsServe = true
	return true
}

func (o *output) sendDone(op *aio.Op) {
	c := o.conn
	if op.N > 0 {
		c.clock.lastProgress = c.loop.Now
	}
	if o.purpose != sendingSealed {
		o.sent += int64(op.N)
	}
	switch {
	case c.phase == joining:
	case o.purpose == sendingFile || o.purpose == sendingPiece:
		o.pieceDone(op)
	case op.Err != 0:
		c.fail()
	case o.purpose == awaitingConnect:
		c.connecting.finish(c.loop.Engine.ConnectError(c.socket))
	case o.purpose == awaitingRoom:
		o.blocked = false
		o.endFlush()
	case o.purpose == sendingAlert:
		c.tls.continueAlert()
	case o.purpose == sendingSealed:
		o.advanceSealed(op.N)
	default:
		o.advanceBytes(op.N)
	}
	if op.N > 0 && c.tls.inKernel() {
		c.tls.countKernelSend(op.N)
	}
}

// pieceDone tells the first body how much of its piece the socket accepted.
func (o *output) pieceDone(op *aio.Op) {
	if len(op.Head) > 0 {
		o.headDone(op)
	}
	b := o.body()
	switch {
	case op.Err == unix.EAGAIN:
		o.blocked = true
		b.Advance(0)
	case op.Kind == aio.SendZeroCopy && (op.Err == unix.EOPNOTSUPP || op.Err == unix.ENOMEM || op.Err == unix.ENOBUFS):
		b.AvoidZeroCopy() // This is a Unix socket, or no more memory may be locked.
	case op.Err == unix.EBADMSG && o.conn.tls.inKernel():
		o.conn.fail() // Kernel TLS reports a broken socket in this way.
	case o.purpose == sendingFile && !isSocketError(op.Err):
		o.blocked = op.N > 0 && op.N < op.Length
		o.pushAfterSpan(op.N)
		b.AdvanceFile(op.N, op.Err, op.Took)
	case op.Err != 0:
		o.conn.fail()
	default:
		o.blocked = op.N < len(op.Buf)
		b.Advance(op.N)
	}
}

// isSocketError reports whether an error of sendfile can only have come from the socket.
func isSocketError(errno unix.Errno) bool {
	switch errno {
	case unix.EPIPE, unix.ECONNRESET, unix.ETIMEDOUT, unix.ENOTCONN, unix.EHOSTUNREACH, unix.ENETUNREACH:
		return true
	}
	return false
}
