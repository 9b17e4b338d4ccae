package transfer

import (
	"errors"
	"io"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

// A transfer fails with one of these, or with an error of its Source.
var (
	// ErrFile means that the file shrank or could not be read. The cause has been logged.
	ErrFile = errors.New("the file shrank or could not be read")

	// ErrCut means that the client was banned, or that the operator cut the transfer.
	ErrCut = errors.New("the transfer was cut")
)

// A Sink takes a transfer's pieces.
type Sink interface {
	// Ready says that Next may give more than it did, or that Err is no longer nil. The
	// sink calls Next before it returns, if it has room. Ready may come for no reason.
	Ready(*Transfer)

	// TakesFiles reports whether a piece may be a span of a file. A plain socket takes
	// those; TLS and framed protocols need bytes.
	TakesFiles() bool

	// Room estimates how many bytes the sink can pass on now, and is at least 1. For a sink that
	// takes files, that is how many it would transmit at once. It is asked only just before a
	// read, a copy or a long span, so it may cost a system call.
	Room() int
}

// A Source supplies a body that has several parts, such as ranges or an archive.
type Source interface {
	// Refill is called when the last part has been taken. It calls SetText, SetSpan or both,
	// or returns io.EOF. If it must wait it returns loop.ErrPending, and runs t's Task later.
	Refill(t *Transfer) error

	// WaitedUntil is as for a Transfer.
	WaitedUntil() time.Duration

	// Close is called once, when the transfer is cancelled or closed.
	Close()
}

// A Piece is the next part of a body: bytes in memory, or a span of a file. It stays
// valid until the sink calls Advance, which it must do before it calls Next again.
type Piece struct {
	Way    Way
	Length int    // Zero if there is nothing yet.
	Bytes  []byte // Nil for a span. Unless Way is Inline, the sink may overwrite those that it takes.

	// For a span: the arguments of an aio.SendFile or aio.Splice.
	File   int
	Offset int64
	Lane   *aio.Lane
	Flags  aio.Flags
	Probes aio.ProbeBudget

	// Cached is how many bytes, from this piece on, are expected straight from the page
	// cache and at the client's own speed. It is zero if the disk or a limit sets the pace.
	Cached int64

	// Flush, with no Length, asks a sink that takes files to call Next again only when it
	// has transmitted all earlier pieces. See holdsLastByte.
	Flush bool
}

// A Transfer is one body on its way to a sink. Its maker gives it content, and hands it
// to a sink. The sink calls Start, then Next and Advance, and in the end Close.
type Transfer struct {
	manager *Manager
	task    loop.Task
	seat    *fair.Seat
	sink    Sink   // Nil before Start and after Cancel.
	source  Source // It may be nil.
	meter   *Meter // It may be nil.

	ticket    *fair.Ticket
	ownTicket fair.Ticket

	length, taken int64
	lost          int64 // Taken by the sink, and never delivered.
	err           error

	// The current part is its text, and then either a small file or a span of a large one.
	text    []byte
	small   *files.File
	content []byte // What is left to send of small.
	span    span

	turnLink     fifo.Link[*Transfer]
	hasTurn      bool
	leading      bool
	followers    fifo.Queue[*Transfer]
	lent         Piece // What Next last gave, until Advance.
	awaitsSource bool
	paused       bool // See Pause.
	waitedUntil  time.Duration
}

// New returns a transfer of length bytes for the client of a seat, which must outlast it.
// Its client's rate applies. For the other limits, see Admit.
func (m *Manager) New(seat *fair.Seat, length int64) *Transfer {
	t := m.spareTransfers.Get()
	if t.manager == nil {
		t.manager = m
		t.task.Init(m.Loop, (*transferWakeable)(t))
	}
	t.seat, t.length, t.ticket = seat, length, &t.ownTicket
	t.ownTicket.Init(seat, &t.task)
	m.open++
	return t
}

// SetRuleRate puts the transfer under a rule's rate. It must come before Admit.
func (t *Transfer) SetRuleRate(rate fair.RuleRate) { t.ownTicket.SetRuleRate(rate) }

// Admit charges the transfer to its client's quota, and queues it for a slot if it needs
// one. It returns nil or a *fair.Refusal. The body comes from f, or from a range of it.
// If it comes from many files, f is their folder or nil.
func (t *Transfer) Admit(f *files.File, isRange bool) error {
	return t.ticket.Begin(ClaimOf(f, t.length, isRange))
}

// AdmitDownload is Admit that also counts the client's repeats of f, or of an archive of the folder f.
// The whole file or archive has size bytes. The client is also charged for unsent bytes, which are read besides the body.
func (t *Transfer) AdmitDownload(f *files.File, size, unsent int64, isRange bool) error {
	if !t.ticket.HasLimits() {
		return nil
	}
	claim := ClaimOf(f, t.length+unsent, isRange)
	claim.Version.Size = size
	if f != nil {
		claim.Version.Device, claim.Version.Inode, claim.Version.Modified = f.Device(), f.Inode(), f.ModTime().UnixNano()
	}
	return t.ticket.Begin(claim)
}

// ClaimOf returns the claim that Admit makes. Ranges of a small file do not count as segments.
func ClaimOf(f *files.File, length int64, isRange bool) fair.Claim {
	claim := fair.Claim{Length: length}
	if isRange && f != nil && (f.IsDir() || f.Descriptor() != nil) {
		claim.File, claim.Segment = [2]uint64{f.Device(), f.Inode()}, true
	}
	return claim
}

// UseTicket replaces Admit, for a transfer that is part of a larger claim. The ticket
// stays the caller's, who calls Next again when the ticket's task is run.
func (t *Transfer) UseTicket(ticket *fair.Ticket) { t.ticket = ticket }

// SetSource makes the transfer ask source for each further part.
func (t *Transfer) SetSource(source Source) { t.source = source }

// SetText sets the text of the current part. It must not change until the next Refill, or Close.
func (t *Transfer) SetText(text []byte) { t.text = text }

// SetSpan sets what follows the text: length bytes of f from offset, which must lie
// within its size. The caller may close f at once.
func (t *Transfer) SetSpan(f *files.File, offset, length int64) {
	switch {
	case offset < 0 || length < 0 || length > f.Size()-offset:
		panic("transfer: a span beyond the file")
	case length == 0:
	case f.Descriptor() == nil:
		t.small, t.content = f.Retain(), f.Content()[offset:][:length]
	default:
		t.span = span{file: f.Descriptor().Retain(), start: offset, offset: offset, length: length}
		t.span.isFragment = disk.IsFragment(length, f.Size())
		t.span.bypass = t.span.isFragment && t.span.file.BypassForFragment()
	}
}

// Task is for a Source that waits. Running it makes the sink call Next.
func (t *Transfer) Task() *loop.Task { return &t.task }

// Start names the sink, before its first call of Next.
func (t *Transfer) Start(sink Sink) { t.sink = sink }

// TakeAll returns the whole body if it is part of one small file and no limit holds it back, and
// otherwise nil. It replaces Start, Next and Advance for a sink that copies the bytes before Close.
func (t *Transfer) TakeAll() []byte {
	if int64(len(t.content)) != t.length || t.ticket.MayBeSlowed() {
		return nil
	}
	t.taken = t.length
	t.manager.sent[Inline] += uint64(t.length)
	return t.content
}

// IsShortSpan reports whether the body is one short span, none of it taken, that no limit holds
// back. A sink may then keep the bytes that precede the body, to send them with its first piece.
func (t *Transfer) IsShortSpan() bool {
	return t.err == nil && t.span.length == t.length && t.span.isShort() && !t.ticket.MayBeSlowed()
}

// Remaining returns how many bytes the sink has still to take.
func (t *Transfer) Remaining() int64 { return t.length - t.taken }

// Err returns why the transfer has failed, or nil.
func (t *Transfer) Err() error { return t.err }

// Next returns a piece of at most limit bytes, or io.EOF after the last. If the piece is empty
// the transfer must wait, and will call the sink's Ready.
func (t *Transfer) Next(limit int) (Piece, error) {
	t.paused = false
	for t.err == nil && len(t.text) == 0 && len(t.content) == 0 && (t.span.length == 0 || t.span.unsent) {
		if t.span.unsent && !t.readUnsent() {
			t.updateMeter()
			return Piece{}, t.err
		}
		if t.source == nil {
			return Piece{}, io.EOF
		}
		t.hasTurn = false
		err := t.source.Refill(t)
		t.awaitsSource = err == loop.ErrPending //nolint:errorlint // It is never wrapped.
		switch {
		case t.awaitsSource:
			t.updateMeter()
			return Piece{}, nil
		case err == io.EOF: //nolint:errorlint // It is never wrapped.
			t.closeSource()
		default:
			t.err = err
		}
	}
	if t.err != nil {
		return Piece{}, t.err
	}

	limit = int(min(int64(limit), t.ticket.Allow(t.Remaining())))
	switch {
	case limit == 0:
		t.lent = Piece{} // It may be a Flush, which needs no Advance.
	case len(t.text) > 0:
		t.lent = bytesPiece(Inline, t.text, limit)
	case len(t.content) > 0:
		t.lent = bytesPiece(Inline, t.content, limit)
	default:
		t.lent = t.nextOfSpan(limit)
		t.observe(t.lent)
	}
	t.updateMeter()
	return t.lent, t.err
}

func bytesPiece(way Way, bytes []byte, limit int) Piece {
	bytes = bytes[:min(len(bytes), limit)]
	return Piece{Way: way, Length: len(bytes), Bytes: bytes}
}

// Advance says that the sink has taken the first n bytes of the piece. Taking less than
// all of it means that the sink is full, and the transfer then frees what it can read again.
// A sink that is full may also call Advance(0) without a piece, to the same effect.
func (t *Transfer) Advance(n int) {
	way, full := t.lent.Way, n == 0 || n < t.lent.Length
	t.lent = Piece{}
	t.stopLeading()
	t.taken += int64(n)
	t.manager.sent[way] += uint64(n)
	t.ticket.Spend(n)
	switch {
	case len(t.text) > 0:
		t.text = t.text[n:]
	case len(t.content) > 0:
		t.content = t.content[n:]
		if len(t.content) == 0 {
			t.releaseSmall()
		}
	case t.span.length > 0:
		t.advanceSpan(way, n, full)
	}
	t.updateMeter()
}

// Pause is Advance(0) for a sink whose client has said that it wants no more for now. Until the next
// call of Next, the transfer asks for no read, and it soon gives back all pool buffers.
func (t *Transfer) Pause() {
	t.paused = true
	t.Advance(0)
}

// Copying returns the size of the read of the page cache that Next is waiting for, or zero.
// That read is dropped unless the sink has room for it when it ends.
func (t *Transfer) Copying() int {
	if r := t.span.read; r != nil && r.inFlight && !t.span.unsent {
		return len(r.op.Buf)
	}
	return 0
}

// WaitedUntil returns the latest time at which the transfer was held back by a queue or
// a limit of the server's. Its client is not idle until then. A disk that has stopped answering does not count.
func (t *Transfer) WaitedUntil() time.Duration {
	until := max(t.waitedUntil, t.ticket.WaitedUntil())
	if t.source != nil {
		until = max(until, t.source.WaitedUntil())
	}
	if t.span.stream != nil && t.span.stream.awaitsWorkingDisk() {
		until = t.manager.Loop.Now
	}
	return until
}

// transferWakeable is a Transfer as the owner of its task.
type transferWakeable Transfer

func (w *transferWakeable) Woken() {
	t := (*Transfer)(w)
	if t.sink == nil {
		return
	}
	if t.err == nil && t.ownTicket.Banned() {
		t.manager.Loop.Log.Warn("cut a download of a client that is banned for too many segments", "client", t.seat.Address())
		t.err = ErrCut
	}
	t.ticket.CollectGrant()
	if t.span.stream != nil {
		t.span.stream.startReads()
	}
	t.updateMeter()
	t.sink.Ready(t)
}

// Lose records that the last n bytes that the sink took will never reach the client.
// They are given back to the quota.
func (t *Transfer) Lose(n int64) { t.lost = min(n, t.taken) }

// Cancel frees the transfer's limits, stops its reads and stops calling its sink. It is for
// a sink that cannot Close yet, because the kernel is still using a piece.
func (t *Transfer) Cancel() {
	t.sink = nil
	t.task.Invalidate()
	t.turnLink.Leave()
	t.stopLeading()
	t.ownTicket.End(t.Remaining() + t.lost)
	t.closeSource()
	t.stopReading()
	if t.meter != nil {
		t.meter.Stop()
	}
}

// Close releases everything. No piece may be in use. It never waits for a read in flight.
func (t *Transfer) Close() {
	t.Cancel()
	t.releaseSmall()
	t.endSpan()
	m := t.manager
	t.seat, t.ticket, t.text, t.err = nil, nil, nil, nil
	t.taken, t.lost, t.waitedUntil = 0, 0, 0
	t.lent, t.hasTurn, t.awaitsSource, t.paused = Piece{}, false, false, false
	m.open--
	m.spareTransfers.Put(t)
}

func (t *Transfer) closeSource() {
	if t.source != nil {
		t.source.Close()
		t.source = nil
	}
}

func (t *Transfer) releaseSmall() {
	if t.small != nil {
		t.small.Close()
		t.small, t.content = nil, nil
	}
}
