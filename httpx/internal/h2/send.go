package h2

import (
	"errors"
	"math/bits"
	"time"

	"github.com/ringserve/ringserve/internal/transfer"
)

const (
	// batchSize is how much unsent output stops heads and small bodies. While the loop is
	// short of memory one record does, so that clients that never read hold little each.
	batchSize = 64 << 10

	// smallBody is the largest body that is written without asking the socket for its room.
	smallBody = 16 << 10

	// slowCopy is how long a read of the page cache keeps its room, if other streams wait for it.
	slowCopy = 50 * time.Millisecond
)

// sender shares a connection's window and its socket between the streams.
//
// A large body is read only when the last one's frames have been sent, and only as much as the
// socket will take. So little waits ahead of an urgent response, and no read is wasted.
type sender struct {
	window        int64 // How much more DATA the client will take on all streams.
	initialWindow int64 // A new stream's window.

	largeEnd int64 // Where the last frame of a large body ends in the output.
	room     int   // The socket's room, when it was last asked.
	reserved int   // How much of room and window is kept for reads that are under way.

	lastData time.Duration // When any stream last sent DATA.
	dataEnd  int64         // Where that ends in the output.
}

// full reports whether heads and small bodies must wait.
func (s *session) full() bool {
	unsent := s.output.Unsent()
	return unsent >= batchSize || unsent >= recordSize && s.loop.Buffers.Tight()
}

// mayRead reports whether a large body may take its next piece.
func (s *session) mayRead() bool {
	sent := s.conn.Written() - int64(s.output.Unsent())
	return s.largeEnd-sent < recordSize && (s.reserved == 0 || s.room-s.reserved >= recordSize)
}

// runStreams lets each ready stream proceed, the most urgent first. A stream that has sent a batch moves
// to the back, so those of one urgency take turns. One that got only what another left over keeps its place.
func (s *session) runStreams() {
	s.retrySeats()
	for again := true; again && s.stage == running; again = s.seatPassed {
		s.seatPassed = false
		var urgencies uint8
		for st := range s.streams.All {
			if st.ready {
				urgencies |= 1 << st.urgency
			}
		}
		for ; urgencies != 0; urgencies &= urgencies - 1 {
			s.runUrgency(urgency(bits.TrailingZeros8(urgencies)))
		}
	}
}

func (s *session) runUrgency(u urgency) {
	left := s.streams.Len()
	for st := range s.streams.All {
		if st.ready && st.urgency == u {
			st.proceed()
		}
		left--
		if left == 0 { // Any others have just moved to the back.
			return
		}
	}
}

func (st *stream) startBody(body *transfer.Transfer, whole bool) {
	st.body, st.bodyIsWhole, st.bodyIsLarge = body, whole, body.Metered() || body.Remaining() > smallBody
	body.Start(st)
	st.updateCharge()
}

func (st *stream) closeBody() {
	st.reserve(0)
	st.body.Close()
	st.body = nil
}

// sendBody writes what there is of the transfer, and reports whether that was all.
func (st *stream) sendBody() (done bool) {
	s, body := st.session, st.body
	for first := true; body.Remaining() > 0; first = false {
		if err := body.Err(); err != nil {
			st.bodyFailed(err)
			return false
		}
		limit := st.allowance(first)
		if limit <= 0 {
			return false
		}
		piece, err := body.Next(limit)
		st.reserve(body.Copying())
		switch {
		case err != nil:
			st.bodyFailed(err)
			return false
		case piece.Length == 0:
			st.ready = false
			return false
		}
		st.writePiece(&piece)
		body.Advance(piece.Length)
		if st.sent%batchSize < int64(piece.Length) { // The piece has completed a batch.
			s.streams.Push(&st.link, st)
		}
	}
	st.closeBody()
	return true
}

// allowance returns how many bytes the stream may send now. If none, the transfer gives up what it can read again.
func (st *stream) allowance(first bool) int {
	s := st.session
	window := min(st.window, s.window)
	hasRoom := st.reserved > 0 || !st.bodyIsLarge && !s.full()
	if st.bodyIsLarge && st.reserved == 0 {
		window = min(window, s.window-int64(s.reserved))
		hasRoom = s.mayRead() && (first || !s.full())
	}
	switch {
	case window <= 0:
		st.body.Pause()
		st.ready = st.window > 0 // A WINDOW_UPDATE for the connection marks no stream.
	case !hasRoom:
		st.body.Advance(0)
	default:
		return int(window)
	}
	st.reserve(0)
	return 0
}

// reserve keeps room and window for a read of n bytes that is under way, in place of any earlier one.
func (st *stream) reserve(n int) {
	s := st.session
	if n > 0 && st.reserved == 0 {
		st.reservedAt = s.loop.Now
		s.wakeBy(s.loop.Now + slowCopy)
	}
	s.reserved += n - st.reserved
	st.reserved = n
}

func (st *stream) bodyFailed(err error) {
	if errors.Is(err, transfer.ErrCut) {
		st.reset(cancel)
	} else {
		st.reset(internalError)
	}
}

// writePiece frames a piece. If the piece's buffer is the transfer's own, each header after the first
// overwrites the end of the previous frame, which has been written by then. So those frames are not copied.
func (st *stream) writePiece(piece *transfer.Piece) {
	s, data := st.session, piece.Bytes
	st.endSent = st.bodyIsWhole && int64(len(data)) == st.body.Remaining()
	s.output.CountBody(len(data))
	for start := 0; start < len(data); start += dataSize {
		end, flags := min(start+dataSize, len(data)), frameFlags(0)
		if end == len(data) && st.endSent {
			flags = flagEndStream
		}
		if start == 0 || piece.Way == transfer.Inline {
			s.writeFrame(frameData, flags, st.id, data[start:end])
			continue
		}
		frame, rest := data[start-headerSize:end], len(data)-end
		appendHeader(frame[:0], frameData, flags, st.id, end-start)
		s.output.WriteThrough(frame, rest+(rest/dataSize+1)*headerSize)
	}

	n := int64(len(data))
	st.sent += n
	st.window -= n
	s.window -= n
	s.budget.countData(len(data), st.window == 0 || s.window == 0)
	st.outputEnd, st.lastProgress, s.lastData = s.conn.Written(), s.loop.Now, s.loop.Now
	s.dataEnd = st.outputEnd
	if st.bodyIsLarge {
		s.largeEnd = st.outputEnd
	}
}

// Ready implements transfer.Sink. It runs the other streams only if this one has changed something for them.
func (st *stream) Ready(*transfer.Transfer) {
	s := st.session
	written, reserved, streams := s.conn.Written(), s.reserved, s.streams.Len()
	st.ready = true
	st.proceed()
	if s.conn.Written() != written || s.reserved < reserved || s.streams.Len() != streams {
		s.output.Resume()
	}
}

func (*stream) TakesFiles() bool { return false }

// Room is a whole number of frames, each of which fills a record.
func (st *stream) Room() int {
	s := st.session
	if s.reserved == 0 {
		s.room = s.output.Room()
	}
	return max((s.room-s.reserved)/recordSize, 1) * dataSize
}

// InTransit implements transfer.Socket. It is high if other streams' frames lie between this one's.
func (st *stream) InTransit() int64 { return st.bytesAfter(st.session.output.Acknowledged()) }

// Abort implements transfer.Socket.
func (st *stream) Abort() {
	s := st.session
	st.reset(cancel)
	s.output.Resume()
}

// bytesAfter returns the most bytes of the body that can lie after a position in the connection's output.
func (st *stream) bytesAfter(position int64) int64 {
	return min(max(st.outputEnd-position, 0), st.sent)
}
