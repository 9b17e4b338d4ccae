package conn

import "github.com/ringserve/ringserve/conn/internal/fair"

// allowance returns how many of want bytes may be sent now. If none, the
// connection is woken when some may. A queued transfer only trickles, after its head.
func (c *Conn) allowance(want int64, isSpan bool) int64 {
	l, m := c.loop, c.member
	if m == nil {
		return want
	}
	if m.Queued() {
		if prompt := m.headEnd - c.out.sent; prompt > 0 && !isSpan {
			want = min(want, prompt)
		} else {
			want = min(want, m.trickle)
		}
	}
	if !l.limits.Paces() {
		m.asking = false // The rate may just have been lifted.
		return want
	}
	if want == 0 {
		return 0
	}
	if m.asking {
		if m.credit = m.Credit(); m.credit > 0 {
			m.asking, c.clock.progressed = false, l.now
		}
	} else if m.credit == 0 {
		if m.asking = !l.server.clients.Ask(&m.Member, want, l.now); m.asking {
			l.pacer.start()
		} else {
			m.credit = want
		}
	}
	return min(want, m.credit)
}

// spend records that n bytes were sent.
func (m *membership) spend(n int, ofSpan bool) {
	if m == nil {
		return
	}
	m.credit = max(m.credit-int64(n), 0)
	if ofSpan || m.conn.out.sent > m.headEnd {
		m.trickle = max(m.trickle-int64(n), 0)
	}
}

// holdsBack reports whether the connection waits for a limit, and not for its client.
func (m *membership) holdsBack() bool {
	return m.asking || m.Queued() && m.trickle == 0 || m.conn.loop.now < m.seatBy
}

// A pacer keeps the table's ticks going while connections wait for bandwidth.
// Every loop that has had to wait runs one, and the first to a tick does the work.
type pacer struct {
	loop  *loop
	timer timer
}

func (p *pacer) start() {
	if _, running := p.timer.When(); !running {
		p.timer.Value = p
		p.expire()
	}
}

func (p *pacer) expire() {
	if l := p.loop; l.server.clients.Pace(l.now) {
		l.timers.Set(&p.timer, l.now+fair.Tick)
	}
}
