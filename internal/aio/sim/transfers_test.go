package sim_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/transfer"
)

// The transfers run on a bare loop, without conn or a socket.
func TestAHundredTransfersShareOneSink(t *testing.T) {
	tr := downloadTree(t)
	eachSeed(t, 5, func(r *run) {
		root, err := files.OpenRoot(tr.root, files.SymlinksBeneath)
		must(t, err)
		defer root.Close()
		before := descriptors(t)

		s := newSharedSink(r, tr, root)
		for range 100 {
			s.add()
		}
		if pick(r, false, true) {
			s.after(r.upTo(300*time.Millisecond), s.block)
		}
		s.loop.Run(s.loop.Engine.Now(), s)
		s.checkLimits()
		s.checkNothingIsHeld()
		s.loop.Engine.Close()
		s.disk.Close()

		if after := descriptors(t); after > before {
			r.Fail("%d descriptors are still open", after-before)
		}
		for _, violation := range r.Violations() {
			t.Error(violation)
		}
	})
}

// A sharedSink is a transfer.Sink that checks every byte, and the loop.Work of its loop.
type sharedSink struct {
	*run
	tree *tree
	root *files.Root

	loop    loop.Loop
	files   *files.Table
	disk    *disk.Scheduler
	clients *fair.Table
	limits  control.Limits
	manager *transfer.Manager
	way     transfer.Way
	seats   [5]fair.Seat
	noTask  loop.Task // For the seats, which wait for nothing.

	all        []*body
	byTransfer map[*transfer.Transfer]*body
	unfinished int // Bodies that are not closed.
	takesFiles bool
	blocked    bool
	lastTaken  time.Duration
	idle       bool
}

type callback func()

func (f callback) Expire() { f() }
func (f callback) Woken()  { f() }

func newSharedSink(r *run, tr *tree, root *files.Root) *sharedSink {
	s := &sharedSink{run: r, tree: tr, root: root, byTransfer: map[*transfer.Transfer]*body{}, takesFiles: pick(r, false, true)}
	r.drawConfig(tr) // Only its faults and its disk apply.
	s.limits = control.Limits{
		Rate: pick[int64](r, 0, 0, 20*MiB), ClientRate: pick[int64](r, 0, 0, 4*MiB), Slots: pick(r, 0, 1, 3),
		Quota: pick[int64](r, 0, 2*MiB, 1<<40), QuotaPeriod: 100 * time.Hour,
	}
	s.way = pick(r, transfer.Automatic, transfer.Automatic, transfer.Automatic, transfer.Sendfile, transfer.Copy, transfer.Direct)

	var err error
	s.loop.Count, s.loop.Log = 1, slog.New(slog.DiscardHandler)
	s.loop.Engine, err = r.NewEngine(aio.Config{Loops: 1, Writes: true})
	must(r.t, err)
	s.disk, err = disk.New(disk.Config{Pool: pick[int64](r, 2*MiB, 8*MiB), Depth: pick(r, 0, 1)})
	must(r.t, err)
	s.disk.SetMemory(r.Disk.Memory)
	s.files = files.NewTable(&s.loop, files.Limits{Large: pick(r, 2, 100), Lookups: pick(r, 1, 16)})
	s.clients = fair.NewTable(s.limits)
	limiter := fair.NewLimiter(&s.loop, s.clients, &fair.Policy{PrefixV4: 32}, s.limits)
	s.manager = transfer.NewManager(&s.loop, s.files, limiter, transfer.Config{Way: s.way, ChunkSize: pick(r, 2*MiB, 20_000), Disk: s.disk})
	s.noTask.Init(&s.loop, callback(func() {}))
	for i := range s.seats {
		s.seats[i].Init(limiter, &s.noTask)
		s.seats[i].Take(address(i).Addr())
	}
	r.Idle = func() {
		s.idle = true
		s.loop.Engine.Wake()
	}
	return s
}

// after runs do on the loop.
func (s *sharedSink) after(d time.Duration, do func()) {
	s.loop.Timers.Set(&loop.Timer{Value: callback(do)}, s.loop.Now+d)
}

func (s *sharedSink) StartWork() bool {
	s.manager.GiveTurns()
	s.files.StartLookups()
	return s.manager.AwaitsTurn()
}

// Finished waits until nothing is left to happen. It gives up if only timers keep the loop going.
func (s *sharedSink) Finished() bool { return s.idle || s.loop.Now > s.lastTaken+5*time.Minute }

func (s *sharedSink) TakesFiles() bool { return s.takesFiles }

func (s *sharedSink) Room() int { return pick(s.run, 1000, 64*KiB, MiB) }

func (s *sharedSink) Ready(t *transfer.Transfer) {
	if b := s.byTransfer[t]; b != nil {
		b.pull()
	} else {
		s.Fail("Ready was called for a transfer that is cancelled or closed")
	}
}

// block makes the sink take nothing for half a minute.
func (s *sharedSink) block() {
	pullAll := func() {
		for _, b := range s.all {
			b.pull()
		}
	}
	s.blocked = true
	pullAll()
	s.after(20*time.Second, func() {
		s.checkBlockedSinkHoldsLittle()
		reads := s.Disk.Reads
		s.after(10*time.Second, func() {
			if s.Disk.Reads != reads {
				s.Fail("a blocked sink cost %d disk reads", s.Disk.Reads-reads)
			}
			s.blocked = false
			pullAll()
		})
	})
}

// A blocked sink may keep a pool buffer only if no read waits for one, and the page cache does not have its bytes.
func (s *sharedSink) checkBlockedSinkHoldsLittle() {
	for _, device := range s.disk.Snapshot().Devices {
		if device.Reading+device.Waiting > 0 {
			s.Fail("with a blocked sink, the disk's queue is %+v", device)
		}
	}
	if s.way == transfer.Automatic && s.Disk.NoDirect && s.manager.Chunks() > 0 {
		s.Fail("a blocked sink holds %d chunks that are in the page cache", s.manager.Chunks())
	}
	smallFiles := 0
	for _, b := range s.all {
		if b.transfer != nil && len(s.tree.content[b.name]) <= 16*KiB {
			smallFiles++
		}
	}
	if lent := s.loop.Buffers.Lent(); lent > smallFiles {
		s.Fail("a blocked sink holds %d buffers, and has %d small files", lent, smallFiles)
	}
}

func (s *sharedSink) checkLimits() {
	var total int64
	taken := map[[4]byte]int64{}
	for _, b := range s.all {
		taken[b.seat.Address().As4()] += int64(b.taken)
		total += int64(b.taken)
	}
	allowed := func(rate int64) int64 { return int64(float64(rate)*(s.lastTaken.Seconds()+0.1)) + 64*KiB }
	if rate := s.limits.Rate; rate > 0 && total > allowed(rate) {
		s.Fail("%d bytes were sent in %v, at a rate of %d", total, s.lastTaken, rate)
	}
	if rate, most := s.limits.ClientRate, slices.Max(slices.Collect(maps.Values(taken))); rate > 0 && most > allowed(rate) {
		s.Fail("a client got %d bytes in %v, at a rate of %d", most, s.lastTaken, rate)
	}
	if s.limits.Quota == 0 {
		return
	}
	for _, record := range s.clients.Records(s.loop.Now) {
		taken[record.Client.As4()] -= record.Used
	}
	for client, difference := range taken {
		if difference != 0 {
			s.Fail("client %v got %d bytes more than its quota was charged", client, difference)
		}
	}
}

func (s *sharedSink) checkNothingIsHeld() {
	_, hasTimer := s.loop.Timers.Next()
	if hasTimer {
		s.Fail("a timer is still set")
	}
	for what, count := range map[string]int{
		"unfinished bodies": s.unfinished, "transfers": s.manager.Open(), "chunks": s.manager.Chunks(),
		"meters": len(s.manager.Describe(nil)), "buffers": s.loop.Buffers.Lent(), "files": s.files.Held(),
		"operations": s.loop.InFlight(), "bytes of the pool": int(s.disk.Snapshot().PoolUsed),
	} {
		if count != 0 {
			s.Fail("at the end there are %d %s", count, what)
		}
	}
	for i := range s.limits.Slots {
		var seat fair.Seat
		var ticket fair.Ticket
		seat.Init(s.manager.Limiter, &s.noTask)
		seat.Take(address(len(s.seats) + i).Addr())
		ticket.Init(&seat, &s.noTask)
		must(s.t, ticket.Begin(fair.Claim{Length: fair.LargeTransfer}))
		if ticket.Queued() {
			s.Fail("a slot was never freed")
		}
	}
}

// A body is one of the sink's transfers, from its look-up to its Close.
type body struct {
	sink    *sharedSink
	seat    *fair.Seat
	name    string
	task    loop.Task
	opening files.Opening

	transfer  *transfer.Transfer
	began     time.Duration
	want      []byte
	taken     int
	holding   bool // It has a piece, as the kernel does during a send.
	cancelled bool
	closed    bool
}

func (s *sharedSink) add() {
	b := &body{sink: s, seat: &s.seats[s.Rand.IntN(len(s.seats))], name: pick(s.run, slices.Sorted(maps.Keys(s.tree.content))...)}
	s.all = append(s.all, b)
	s.unfinished++
	b.task.Init(&s.loop, callback(b.open))
	start := s.upTo(50 * time.Millisecond)
	s.after(start, func() {
		b.opening.Init(s.files, &b.task)
		b.open()
	})
	if pick(s.run, false, false, true) {
		s.after(start+s.upTo(pick(s.run, 2*time.Millisecond, 50*time.Millisecond, time.Second)), b.cancel)
	}
}

func (b *body) open() {
	s := b.sink
	if b.closed {
		return
	}
	file, err := b.opening.Open(s.root, []byte(b.name))
	b.opening.Forget()
	switch {
	case errors.Is(err, loop.ErrPending):
	case err == nil:
		b.start(file)
	default:
		if s.Faults.NoFiles == 0 {
			s.Fail("opening %s: %v", b.name, err)
		}
		b.close()
	}
}

func (b *body) start(file *files.File) {
	s, content := b.sink, b.sink.tree.content[b.name]
	defer file.Close()
	source := &partSource{sink: s}
	for range pick(s.run, 1, 1, 1, 3) {
		p := part{text: content[:s.Rand.IntN(min(len(content), 100)+1)], length: len(content)}
		if pick(s.run, false, true) {
			p.offset = s.Rand.IntN(len(content) + 1)
			p.length = s.Rand.IntN(len(content) - p.offset + 1)
		}
		source.parts = append(source.parts, p)
		b.want = append(append(b.want, p.text...), content[p.offset:][:p.length]...)
	}
	t := s.manager.New(b.seat, int64(len(b.want)))
	b.transfer, b.began, source.file = t, s.loop.Now, file.Retain()
	if len(source.parts) == 1 {
		source.setPart(t)
		source.Close()
	} else {
		t.SetSource(source)
	}
	if err := t.Admit(file, false); err != nil {
		if s.limits.Quota != 2*MiB {
			s.Fail("a transfer was refused: %v", err)
		}
		b.close()
		return
	}
	if pick(s.run, false, true) {
		t.StartMeter(b)
	}
	s.byTransfer[t] = b
	t.Start(s)
	b.pull()
}

func (b *body) Label() control.Label { return control.Label{} }

// pull takes pieces until the transfer must wait, or the sink holds one.
func (b *body) pull() {
	s, t := b.sink, b.transfer
	for t != nil && !b.closed && !b.cancelled && !b.holding {
		if s.blocked {
			t.Advance(0)
			return
		}
		limit := pick(s.run, 1+s.Rand.IntN(100), 1+s.Rand.IntN(50_000), 16*KiB, 4*MiB, 4*MiB)
		piece, err := t.Next(limit)
		switch {
		case err != nil:
			b.ended(err)
		case piece.Flush:
			if again, _ := t.Next(0); again.Flush { // A rate can lower any limit to zero.
				s.Fail("a Flush was given twice")
			}
		case piece.Length == 0:
			return
		case piece.Length > limit || piece.Bytes == nil && !s.takesFiles:
			s.Fail("with a limit of %d, a piece has %d bytes, %d of them in memory", limit, piece.Length, len(piece.Bytes))
			b.close()
		case pick(s.run, false, true):
			b.take(piece)
		default:
			b.holding = true
			s.after(s.upTo(pick(s.run, time.Millisecond, time.Millisecond, 150*time.Millisecond)), func() { b.release(piece) })
		}
	}
}

func (b *body) release(piece transfer.Piece) {
	b.holding = false
	if b.cancelled {
		b.check(piece)
		b.close()
	} else {
		b.take(piece)
		b.pull()
	}
}

func (b *body) check(piece transfer.Piece) {
	data := piece.Bytes
	if data == nil {
		data = make([]byte, min(piece.Length, 64)) // The start of a span shows that its file and offset are right.
		_, _ = unix.Pread(piece.File, data, piece.Offset)
	}
	if piece.Length > len(b.want)-b.taken || !bytes.HasPrefix(b.want[b.taken:], data) {
		b.sink.Fail("%s has wrong bytes after %d", b.name, b.taken)
	}
}

func (b *body) take(piece transfer.Piece) {
	s := b.sink
	b.check(piece)
	n := pick(s.run, 0, s.Rand.IntN(piece.Length+1), piece.Length, piece.Length, piece.Length, piece.Length)
	switch {
	case piece.Bytes != nil || n == 0:
		b.transfer.Advance(n)
	case piece.Flags&aio.IfResident != 0 && pick(s.run, false, true):
		n = 0
		b.transfer.AdvanceFile(0, unix.ENODATA, 0)
	default:
		b.transfer.AdvanceFile(n, 0, pick(s.run, 0, 0, time.Second))
	}
	b.taken += n
	s.lastTaken = s.loop.Now
	if s.limits.Slots > 0 && b.usesSlot() && s.slotsInUse() > s.limits.Slots {
		s.Fail("%d large transfers run in %d slots", s.slotsInUse(), s.limits.Slots)
	}
}

// usesSlot reports whether a large transfer has had more than the trickle of one that is queued.
func (b *body) usesSlot() bool {
	trickle := 512 * int(2+(b.sink.loop.Now-b.began)/time.Second)
	return !b.closed && !b.cancelled && len(b.want) >= fair.LargeTransfer && b.taken > trickle
}

func (s *sharedSink) slotsInUse() (count int) {
	for _, b := range s.all {
		if b.usesSlot() {
			count++
		}
	}
	return count
}

func (b *body) ended(err error) {
	s := b.sink
	whole := errors.Is(err, io.EOF) && b.taken == len(b.want)
	if !whole && (!errors.Is(err, transfer.ErrFile) || !s.Damaged(s.tree.path(b.name))) {
		s.Fail("%s ended after %d of %d bytes: %v", b.name, b.taken, len(b.want), err)
	}
	b.close()
}

// cancel closes the body now, or cancels it and closes it later, as a lingering connection does.
func (b *body) cancel() {
	s := b.sink
	switch {
	case b.closed:
	case b.transfer == nil, !b.holding && pick(s.run, false, true):
		b.close()
	default:
		b.cancelled = true
		delete(s.byTransfer, b.transfer)
		b.transfer.Cancel()
		if !b.holding {
			s.after(pick(s.run, 0, 40*time.Second), b.close)
		}
	}
}

func (b *body) close() {
	b.opening.Cancel()
	if b.transfer != nil {
		delete(b.sink.byTransfer, b.transfer)
		b.transfer.Close()
	}
	b.transfer, b.closed, b.want = nil, true, nil
	b.sink.unfinished--
}

type part struct {
	text           []byte
	offset, length int
}

// A partSource is a transfer.Source that sometimes makes its transfer wait.
type partSource struct {
	sink  *sharedSink
	file  *files.File
	parts []part
}

func (p *partSource) Refill(t *transfer.Transfer) error {
	switch {
	case len(p.parts) == 0:
		return io.EOF
	case pick(p.sink.run, false, true):
		p.sink.after(time.Millisecond, t.Task().Waker().Wake)
		return loop.ErrPending
	}
	p.setPart(t)
	return nil
}

func (p *partSource) setPart(t *transfer.Transfer) {
	t.SetText(p.parts[0].text)
	t.SetSpan(p.file, int64(p.parts[0].offset), int64(p.parts[0].length))
	p.parts = p.parts[1:]
}

func (*partSource) WaitedUntil() time.Duration { return 0 }

func (p *partSource) Close() { p.file.Close() }
