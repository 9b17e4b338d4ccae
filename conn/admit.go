package conn

import (
	"fmt"
	"time"

	"github.com/ringserve/ringserve/conn/internal/fair"
)

const (
	// largeTransfer is the least that needs a slot.
	largeTransfer = 1 << 20

	// seatPatience is how long a connection waits for another of its client's to
	// end: a resume can arrive before the news that the old one was dropped.
	seatPatience = 500 * time.Millisecond

	// A transfer that waits for a slot gets this much each beat, so that its client
	// does not give up. Segments are reviewed at the same pace.
	trickle = 512
	beat    = time.Second

	// promptBytes is how much of what its handler writes goes at once: any head.
	promptBytes = 8 << 10
)

// A Reason is why a client is refused.
type Reason uint8

const (
	Denied       Reason = iota + 1 // By Allow or Deny.
	Banned                         // For exceeding MaxSegments, or by the operator.
	TooManyConns                   // Beyond ClientConns.
	OverQuota
)

var reasonNames = [...]string{Denied: "denied", Banned: "banned", TooManyConns: "connections", OverQuota: "quota"}

var (
	reasons     = map[fair.Verdict]Reason{fair.Banned: Banned, fair.TooManyConns: TooManyConns, fair.OverQuota: OverQuota}
	reasonTexts = map[Reason]string{
		Denied:       "this address is not allowed",
		Banned:       "this client is banned for fetching too many parts of one file at once",
		TooManyConns: "this client has too many connections",
		OverQuota:    "this client has used up its download quota",
	}
)

// A Refusal is the error of Admit and AdmitFile. The handler should say so, and close.
type Refusal struct {
	Reason Reason
	Until  time.Time // Zero if that is not known.

	byOperator bool
	quota      int64 // Set with OverQuota.
}

func (r *Refusal) Error() string {
	switch {
	case r.byOperator:
		return "this address is banned by the server's operator"
	case r.quota > 0:
		return reasonTexts[r.Reason] + " of " + sizeText(r.quota)
	}
	return reasonTexts[r.Reason]
}

// sizeText gives a number of bytes in binary units, to four digits.
func sizeText(size int64) string {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	value := float64(size)
	for ; value >= 1024; value /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.4g %s", value, units[0])
}

// A membership is a connection's part in Sharing, if that has anything to count.
type membership struct {
	fair.Member
	conn  *Conn
	waker Waker
	timer timer

	seatBy time.Duration // When it stops waiting for a seat; zero if it has not begun to.

	transferring bool
	segment      bool
	transferEnd  int64 // A position in the output.
	headEnd      int64 // Likewise.
	trickle      int64

	credit int64
	asking bool
}

func (c *Conn) joinClients() {
	l := c.loop
	if !l.limits.Counts() {
		return
	}
	m := l.members.Get()
	m.conn, m.waker, m.Waker, m.timer.Value = c, c.Waker(), &m.waker, m
	c.member = m
	l.server.clients.Join(&m.Member, l.server.config.Sharing.clientOf(c.client))
}

func (c *Conn) leaveClients() {
	l, m := c.loop, c.member
	if m == nil {
		return
	}
	m.endTransfer()
	l.timers.Stop(&m.timer)
	l.server.clients.Leave(&m.Member, l.now)
	m.seatBy, m.credit, m.asking = 0, 0, false
	c.member = nil
	l.members.Put(m)
}

// Admit says whether the client may be served, before each request. It returns nil,
// a *Refusal, or ErrPending: the handler then returns from Serve, and asks again
// when it is next called. A quota covers only files, so only AdmitFile refuses for it.
func (c *Conn) Admit() error {
	l, m := c.loop, c.member
	if refusal := c.addressRefusal(); refusal.Reason != 0 {
		return l.refuse(refusal)
	}
	var verdict fair.Verdict
	var until time.Duration
	if m != nil {
		verdict, until = l.server.clients.Admit(&m.Member, l.now)
	}
	if verdict == fair.Welcome {
		c.unadmittedLink.Leave()
		return nil
	}
	if verdict == fair.TooManyConns {
		if m.seatBy == 0 {
			m.seatBy = l.now + seatPatience
			l.timers.Set(&m.timer, m.seatBy)
		}
		if l.now < m.seatBy {
			return ErrPending
		}
	}
	return l.refusal(verdict, until)
}

// addressRefusal applies Allow, Deny and the operator's bans. Its Reason is zero if they let the client in.
func (c *Conn) addressRefusal() Refusal {
	l := c.loop
	if c.client.IsValid() && l.server.config.Sharing.denies(c.client) {
		return Refusal{Reason: Denied}
	}
	if until, banned := l.bans.find(c.client, l.wall); banned {
		return Refusal{Reason: Banned, Until: until, byOperator: true}
	}
	return Refusal{}
}

// AdmitFile says whether the client may have the next length bytes of output, which
// come from f and may be a range of it. It returns nil or a *Refusal. The bytes are
// charged to the client's quota, and wait for a slot if they need one. If they come
// from many files, f is their folder, or nil.
func (c *Conn) AdmitFile(f *File, length int64, isRange bool) error {
	err := c.member.beginTransfer(f, length, isRange)
	if err == nil && (f == nil || f.folder || f.descriptor != nil) {
		c.startMeter(length)
	}
	return err
}

func (m *membership) beginTransfer(f *File, length int64, isRange bool) error {
	if m == nil {
		return nil
	}
	c, l := m.conn, m.conn.loop
	m.endTransfer()
	transfer := fair.Transfer{Length: length, Large: length >= largeTransfer}
	if isRange && f != nil && (f.folder || f.descriptor != nil) {
		transfer.File, transfer.Segment = [2]uint64{f.device, f.inode}, true
	}
	verdict, until := l.server.clients.Begin(&m.Member, transfer, l.now)
	if verdict == fair.Welcome {
		m.transferring, m.segment, m.transferEnd, m.trickle = true, transfer.Segment, c.out.written+length, trickle
		m.headEnd = c.out.written + promptBytes
		m.keepBeat()
	}
	return l.refusal(verdict, until)
}

func (l *loop) refusal(verdict fair.Verdict, until time.Duration) error {
	if verdict == fair.Welcome {
		return nil
	}
	refusal := Refusal{Reason: reasons[verdict]}
	if verdict == fair.OverQuota {
		refusal.quota = l.limits.Quota
	}
	if until > 0 {
		refusal.Until = l.wall.Add(until - l.now)
	}
	return l.refuse(refusal)
}

func (l *loop) refuse(refusal Refusal) error {
	l.work.refused[refusal.Reason]++
	return &refusal
}

func (m *membership) keepBeat() {
	if l := m.conn.loop; m.transferring && (m.Queued() || m.segment && l.limits.MaxSegments > 0) {
		l.timers.Set(&m.timer, l.now+beat)
	}
}

func (m *membership) expire() {
	l := m.conn.loop
	l.server.clients.Review(&m.Member, l.now)
	m.trickle = trickle
	m.keepBeat()
	m.conn.notify()
}

// follow ends a transfer that is sent, and cuts one whose client has been banned.
func (m *membership) follow() {
	switch c := m.conn; {
	case !m.transferring:
		if m.Expelled() {
			c.screen()
		}
	case c.out.sent >= m.transferEnd:
		m.endTransfer()
	case m.Expelled():
		c.loop.server.log.Warn("cut a download of a client that is banned for too many segments", "client", c.client)
		c.reset()
	}
}

func (m *membership) endTransfer() {
	if c := m.conn; m.transferring {
		m.transferring = false
		// What is still in the output will be sent, unless the connection is ending.
		reached := c.out.written
		if c.phase == joining {
			reached = c.Sent()
		}
		c.loop.server.clients.End(&m.Member, max(m.transferEnd-reached, 0), c.loop.now)
	}
}
