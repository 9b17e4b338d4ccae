package h2

import (
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

const (
	// These keep a burst of streams, or of huge heads, from staying in memory.
	maxSpareStreams = 1024
	maxSpareHead    = 4 << 10
)

// A stream is one request and its response.
type stream struct {
	link    fifo.Link[*stream]
	task    loop.Task
	ownSeat fair.Seat
	opening files.Opening

	head     []byte // The memory of request.
	request  parse.Request
	response respond.Exchange
	upload   upload

	streamState
}

// streamState is the part of a stream that starts at zero for each request.
type streamState struct {
	session *session
	id      uint32
	phase   phase
	urgency urgency
	charge  int // See updateCharge.

	ready    bool // It may be able to go on.
	hadEvent bool // The exchange's latest step did not wait.

	seat       *fair.Seat // The connection's, or ownSeat.
	awaitsSeat bool

	window       int64              // How much more DATA the client will take.
	body         *transfer.Transfer // The whole body, or the latest part of a handler's.
	bodyIsWhole  bool
	bodyIsLarge  bool
	endSent      bool
	sent         int64 // Bytes of the body.
	outputEnd    int64 // Where its last frame ends in the connection's output.
	reserved     int   // See sender.reserved.
	reservedAt   time.Duration
	lastProgress time.Duration
}

// A phase is a stream's state. Every transition is made in this file.
type phase uint8

const (
	unused phase = iota

	// In responding, the exchange is open.
	responding

	// In lingering, the response is complete and the request is not. A reset at once would make some
	// clients drop the response, so the rest of the request is discarded for a while.
	lingering

	// In abandoned, the stream has been reset and its look-up has not ended. It still counts
	// against maxStreams, so that resets cannot start look-ups without limit.
	abandoned
)

func (s *session) newStream(id uint32) *stream {
	d := s.driver
	st, transfers := d.spareStreams.Get(), d.responder.Transfers()
	if st.head == nil {
		st.task.Init(s.loop, st)
		st.ownSeat.Init(transfers.Limiter, &st.task)
	}
	st.opening.Init(transfers.Files, &st.task)
	st.streamState = streamState{
		session: s, id: id, phase: responding, ready: true, seat: s.api.Seat(), window: s.initialWindow, lastProgress: s.loop.Now,
	}
	s.streams.Push(&st.link, st)
	s.checkStreamsSoon()
	d.openStreams++
	return st
}

// Woken is called for the stream's seat, look-up and handler.
func (st *stream) Woken() {
	if st.phase != unused {
		st.ready = true
		st.session.output.Resume()
	}
}

// proceed does all that the stream can do now. If it waits only for room, it stays ready.
func (st *stream) proceed() {
	switch st.phase {
	case responding:
		st.respond()
	case lingering:
		st.ready = false
		if st.upload.ended {
			st.release()
		}
	case abandoned:
		st.ready = false
		if !st.opening.Pending() {
			st.release()
		}
	case unused:
	}
}

func (st *stream) respond() {
	st.feedUpload()
	for st.phase == responding {
		if st.body != nil && !st.sendBody() {
			return
		}
		// The end of a whole body is followed by Done, which needs no room.
		if !st.endSent && st.session.full() {
			return
		}
		if !st.step() {
			st.ready = false
			st.opening.Forget()
			return
		}
	}
}

// step handles the exchange's next event, and reports whether there may be another.
func (st *stream) step() bool {
	s, x := st.session, &st.response
	event, hadEvent := x.Step(), st.hadEvent
	st.hadEvent = event != respond.Waiting
	switch event {
	case respond.Waiting:
		// The step may have started a handler. A handler may also have added output, and used its
		// wake-up, while its earlier output waited for room. Only a further step takes that.
		return st.feedUpload() || hadEvent
	case respond.Interim:
		st.writeInterim(x.Head())
	case respond.Head:
		st.sendHead(x.Head())
	case respond.Data:
		if !st.endSent {
			body := s.driver.responder.Transfers().New(st.seat, int64(len(x.Data())))
			body.SetText(x.Data())
			st.startBody(body, false)
		}
	case respond.Done:
		st.finish()
	case respond.Broken:
		st.reset(internalError)
	}
	return true
}

func (st *stream) sendHead(head *message.Head) {
	x := &st.response
	if !x.MayReadBody() {
		st.discardUpload()
	}
	st.endSent = st.request.Method == parse.Head || head.Length == 0 || head.Length == message.NoContent
	st.writeHead(head, st.endSent)
	if body := x.TakeBody(); body != nil {
		st.opening.Forget()
		st.startBody(body, true)
	}
}

// finish is called when the response is complete.
func (st *stream) finish() {
	s := st.session
	if !st.endSent {
		s.writeFrame(frameData, flagEndStream, st.id, nil)
	}
	s.budget.add(responseRefund)
	st.closeExchange(0)
	st.phase, st.lastProgress = lingering, s.loop.Now
	st.proceed()
	if st.phase == lingering {
		st.opening.Cancel()
		s.wakeBy(s.loop.Now + lingerTime)
	}
}

// reset ends the stream, and tells the client why. A handler may outlast both sides' ends, and a closed stream takes no frame.
func (st *stream) reset(code errorCode) {
	if !st.endSent || !st.upload.ended {
		st.session.writeReset(st.id, code)
	}
	st.abandon()
}

// abandon ends a stream that either side has reset.
func (st *stream) abandon() {
	if st.phase == responding && st.opening.Pending() {
		st.closeExchange(0)
		st.phase = abandoned
	} else {
		st.release()
	}
}

// closeExchange logs the request, and frees its limits. The last lost bytes of its body never reached the client.
func (st *stream) closeExchange(lost int64) {
	if st.body != nil {
		st.body.Lose(lost)
		st.closeBody()
	}
	st.discardUpload()
	st.response.Close(st.sent - lost)
	st.leaveSeat()
}

// release frees all that the stream holds, and keeps its memory for another request.
func (st *stream) release() {
	s := st.session
	if st.phase == responding {
		var lost int64
		if s.stage == closed {
			lost = st.bytesAfter(s.conn.Sent())
		}
		st.closeExchange(lost)
	}
	st.opening.Cancel()
	st.task.Invalidate()
	st.link.Leave()
	st.setCharge(0)
	st.phase, st.session = unused, nil

	d := s.driver
	d.openStreams--
	if cap(st.head) <= maxSpareHead && d.spareStreams.Len() < maxSpareStreams {
		d.spareStreams.Put(st)
	}
	if s.streams.Len() == 0 {
		s.becomeIdle()
	}
}
