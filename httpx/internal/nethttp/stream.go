package nethttp

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

// batchSize is the most of a transfer that is copied for the caller's goroutine at a time.
// The copy keeps a stalled client from holding a pool buffer.
const batchSize = 128 << 10

var spareData = sync.Pool{New: func() any { return new([]byte) }}

// A Loop is the streams that run on one loop. It implements the Requests and Cut of connapi.LoopUser.
type Loop struct {
	responder *respond.Responder
	streams   fifo.Queue[*stream]
	draining  atomic.Bool
}

// Drain makes further requests get 503. Any goroutine may call it.
func (h *Handler) Drain() {
	for _, l := range h.loops {
		l.draining.Store(true)
	}
}

func (l *Loop) Requests() int { return l.streams.Len() }

func (l *Loop) Cut() {
	for s := range l.streams.All {
		close(s.cut)
		s.release(s.delivered)
	}
}

// A batch is the part of a response that the loop has produced since the last one.
type batch struct {
	interim []*message.Head
	head    *message.Head
	data    []byte
	end     respond.Event // Waiting, Done or Broken.
}

// A stream is one request on a loop. It is a respond.Peer, and the transfer.Sink of its body.
// Each stream counts as one of its client's connections.
type stream struct {
	owner   *Loop
	http    *http.Request
	body    *requestBody
	request parse.Request
	refusal int
	remote  netip.AddrPort

	// These connect the loop and the caller's goroutine. The batch belongs to the goroutine
	// from when it is sent until lent is false again.
	batch   batch
	batches chan *batch
	lent    atomic.Bool
	cut     chan struct{}
	waker   loop.Waker
	data    *[]byte

	// The rest belongs to the loop.
	link      fifo.Link[*stream]
	task      loop.Task
	seat      fair.Seat
	opening   files.Opening
	exchange  respond.Exchange
	transfer  *transfer.Transfer
	delivered int64
}

func newStream(owner *Loop, r *http.Request, body *requestBody) *stream {
	s := &stream{owner: owner, http: r, body: body, batches: make(chan *batch, 1), cut: make(chan struct{}), data: spareData.Get().(*[]byte)}
	s.batch.data = (*s.data)[:0]
	s.refusal = s.request.Convert(r)
	if remote, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		s.remote = netip.AddrPortFrom(remote.Addr().Unmap().WithZone(""), remote.Port())
	} else if address, err := netip.ParseAddr(r.RemoteAddr); err == nil { // Some middleware drops the port.
		s.remote = netip.AddrPortFrom(address.Unmap().WithZone(""), 0)
	}
	return s
}

// start reports whether the loop has taken the request. If so, close must follow.
func (s *stream) start() (started bool) {
	m := s.owner.responder.Transfers()
	m.Loop.Call(func() {
		if s.owner.draining.Load() {
			return
		}
		started = true
		s.owner.streams.Push(&s.link, s)
		s.task.Init(m.Loop, s)
		s.waker = s.task.Waker()
		s.opening.Init(m.Files, &s.task)
		s.seat.Init(m.Limiter, &s.task)
		s.seat.Take(s.remote.Addr())
		s.exchange.Begin(s.owner.responder, s, &s.request, s.refusal)
		s.Woken()
	})
	return started
}

// returnBatch lets the loop fill the next one.
func (s *stream) returnBatch() {
	s.batch = batch{data: s.batch.data[:0]}
	s.lent.Store(false)
	s.waker.Wake()
}

// close is told how many bytes of the body net/http has taken.
func (s *stream) close(sent int64) {
	s.owner.responder.Transfers().Loop.Call(func() {
		if s.link.Queued() {
			s.release(sent)
		}
	})
	*s.data = s.batch.data
	spareData.Put(s.data)
}

func (s *stream) release(sent int64) {
	s.link.Leave()
	s.task.Invalidate()
	if s.transfer != nil {
		s.transfer.Lose(s.delivered - sent)
		s.transfer.Close()
	}
	s.exchange.Close(sent)
	s.opening.Cancel()
	s.seat.Leave()
}

// Woken fills a batch, and sends it if it holds anything.
func (s *stream) Woken() {
	if !s.link.Queued() || s.lent.Load() {
		return
	}
	b := &s.batch
	for b.end == respond.Waiting && s.step() {
	}
	s.opening.Forget()
	if b.head != nil || len(b.interim)+len(b.data) > 0 || b.end != respond.Waiting {
		s.delivered += int64(len(b.data))
		s.lent.Store(true)
		s.batches <- b
	}
}

// step adds to the batch, and reports whether there may be more at once.
func (s *stream) step() bool {
	b := &s.batch
	if s.transfer != nil {
		return s.takePiece()
	}
	switch event := s.exchange.Step(); event {
	case respond.Waiting:
		return false
	case respond.Interim:
		b.interim = append(b.interim, s.exchange.Head())
	case respond.Head:
		b.head, s.transfer = s.exchange.Head(), s.exchange.TakeBody()
		if s.transfer != nil {
			s.transfer.Start(s)
		}
	case respond.Data:
		b.data = append(b.data, s.exchange.Data()...)
	case respond.Done, respond.Broken:
		b.end = event
	}
	return true
}

func (s *stream) takePiece() bool {
	b := &s.batch
	if s.Room() == 0 {
		return false
	}
	piece, err := s.transfer.Next(s.Room())
	switch {
	case err == io.EOF: //nolint:errorlint // It is never wrapped.
		b.end = respond.Done
	case err != nil:
		b.end = respond.Broken
	case piece.Length > 0:
		b.data = append(b.data, piece.Bytes...)
		s.transfer.Advance(piece.Length)
		return true
	}
	return false
}

func (s *stream) Ready(t *transfer.Transfer) {
	if s.lent.Load() {
		t.Advance(0) // The goroutine may wait long for its client.
	}
	s.Woken()
}

func (*stream) TakesFiles() bool { return false }

func (s *stream) Room() int { return batchSize - len(s.batch.data) }

func (s *stream) Admit() error { return s.seat.Admit() }

func (s *stream) Seat() *fair.Seat { return &s.seat }

func (s *stream) Opening() *files.Opening { return &s.opening }

func (s *stream) RemoteAddr() netip.AddrPort { return s.remote }

func (s *stream) SetClient(address netip.Addr) {
	s.seat.Leave()
	s.seat.Take(address)
}

func (s *stream) IsTLS() bool { return s.http.TLS != nil }

// BodyIsMalformed is false, since net/http checks the body's framing.
func (*stream) BodyIsMalformed() bool { return false }

func (s *stream) DescribeJob(job *bridge.Job) {
	job.Context, job.TLS, job.Body, job.Wake = context.WithoutCancel(s.http.Context()), s.http.TLS, s.body, s.waker.Wake
}
